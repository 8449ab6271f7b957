// The composer and the transcript's scrolling.

import { act } from "./connection.js";
import { send } from "./outbox.js";

const [chat, composer, refusal, offline, scroller] = ["chat", "composer", "refusal", "offline", "scroller"].map((id) =>
  document.getElementById(id),
);
const box = composer.elements.text;

function ask(text) {
  refusal.textContent = "";
  history.replaceState(null, "", chat.dataset.url);
  send({ text });
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = box.value.trim();
  if ([...text].length > Number(chat.dataset.maxLength)) refusal.textContent = chat.dataset.tooLong;
  else if (text) {
    box.value = "";
    ask(text);
  }
});

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

chat.addEventListener("click", ({ target }) => {
  const { action, ask: question } = target.closest("button")?.dataset ?? {};
  if (action) act({ action });
  if (question) ask(question);
});

chat.addEventListener("chat:refused", ({ detail: { error, message } }) => {
  refusal.textContent = error.message;
  if (message) box.value = [message.text, box.value].filter(Boolean).join("\n\n");
});
chat.addEventListener("chat:online", () => (offline.hidden = true));
chat.addEventListener("chat:offline", () => (offline.hidden = false));

// Joins the text nodes that frames append, so that a later morph leaves a selection in them alone.
chat.addEventListener("htmx:after:settle", ({ target }) => target.closest?.(".text") && target.normalize());

new ResizeObserver(() => (scroller.scrollTop = scroller.scrollHeight)).observe(chat.querySelector("[role=log]"));
