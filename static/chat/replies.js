// Finished replies: their announcement, copying and feedback.

import { request } from "./connection.js";
import { hold } from "./holding.js";
import { announce, complain, onSubmit } from "./notices.js";

const [chat, messages, dialog, comment] = ["chat", "messages", "feedback", "comment"].map((id) => document.getElementById(id));
const COPIED_MS = 1500;

const idOf = (message) => Number(message.id.slice(1));
const finished = () => [...messages.querySelectorAll(":scope > [data-state]:not([data-state=streaming])")];

let announcedUpTo = Math.max(0, ...finished().map(idOf));
function announceFinished() {
  const fresh = finished().filter((reply) => idOf(reply) > announcedUpTo);
  if (!fresh.length) return;
  announcedUpTo = idOf(fresh.at(-1));
  const parts = fresh.flatMap((reply) => [...reply.querySelectorAll(".author, .text, .notice span")]);
  announce(parts.map((part) => part.innerText).join("\n"));
}
new MutationObserver(announceFinished).observe(messages, { childList: true });
new MutationObserver(announceFinished).observe(messages, { subtree: true, attributeFilter: ["data-state"] });

async function copy(button, reply) {
  await navigator.clipboard.writeText(reply.querySelector(".text").innerText);
  announce(chat.dataset.copied);
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), COPIED_MS);
}

const [other, buttons] = [document.getElementById("other-comment"), dialog.querySelector(".buttons")];
// The reply that the dialog is about, and the fingerprint of the comment that it has shown.
let rated = null;

// Resolves to the stored comment and its fingerprint.
async function save(fields) {
  const answer = await request(`${chat.dataset.url}feedback/`, fields);
  return answer ? JSON.parse(answer) : { comment: "", seen: "" };
}

// The thumb counts at once; the comment is optional.
async function rate(button, reply) {
  const rating = button.ariaPressed === "true" ? "" : button.dataset.rating;
  const stored = await save({ reply: idOf(reply), rating });
  for (const thumb of reply.querySelectorAll("[data-rating]")) thumb.ariaPressed = thumb.dataset.rating === rating;
  if (!rating) return;
  rated = { reply: idOf(reply), seen: stored.seen };
  comment.value = stored.comment;
  other.textContent = "";
  dialog.showModal();
}

onSubmit(dialog, async () => {
  try {
    await save({ ...rated, comment: comment.value });
  } catch (problem) {
    const stored = await save({ reply: rated.reply });
    if (stored.seen !== rated.seen) {
      hold(buttons);
      other.textContent = stored.comment && `“${stored.comment}”`;
      rated.seen = stored.seen;
    }
    throw problem;
  }
  announce(chat.dataset.thanks);
});

messages.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const reply = target.closest(".message");
  if (button?.matches("[data-copy]")) copy(button, reply).catch(() => complain(chat.dataset.failed));
  if (button?.matches("[data-rating]")) rate(button, reply).catch(complain);
});
