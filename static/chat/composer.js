// The text box, its draft, and the buttons that ask the server for something.

import { act } from "./connection.js";
import { complain } from "./notices.js";
import { send, stop, unconfirmedChat } from "./outbox.js";
import { hasPhotos, restorePhotos, takePhotos } from "./photos.js";
import { jumpToEnd } from "./scrolling.js";
import { keep, recall } from "./storage.js";

const chat = document.getElementById("chat");
const composer = document.getElementById("composer");
const box = composer.elements.text;
// Safari ends the composition first, and then sends its Enter with this code.
const COMPOSING = 229;

// By address, not by id: a new chat gets another id on every load.
const draftKey = () => `draft:${location.pathname}`;

function edited() {
  keep(draftKey(), box.value);
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

function write(text) {
  box.value = text;
  edited();
}

// On a phone, focus would raise the keyboard over the reply.
function focusBox() {
  if (matchMedia("(pointer: fine)").matches) box.focus();
}

// Takes the draft along.
function moveTo(address) {
  keep(draftKey(), null);
  history.replaceState(null, "", address);
  edited();
}

function ask(message) {
  complain("");
  edited();
  send(message);
  jumpToEnd();
  focusBox();
}

let waitingForPhotos = false;
composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (waitingForPhotos) return;
  waitingForPhotos = true;
  try {
    // The text stays in the box, and so in the draft, until the outbox has it.
    const photos = hasPhotos() ? await takePhotos() : [];
    const text = box.value.trim();
    if ([...text].length > Number(chat.dataset.maxLength)) {
      restorePhotos(photos);
      complain(chat.dataset.tooLong);
    } else if (text || photos.length) {
      box.value = "";
      ask({ text, photos });
    }
  } catch (problem) {
    complain(problem);
  } finally {
    waitingForPhotos = false;
  }
});

box.addEventListener("input", edited);
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === COMPOSING) return;
  event.preventDefault();
  composer.requestSubmit();
});

chat.addEventListener("click", async ({ target }) => {
  const { action, ask: question } = target.closest("button")?.dataset ?? {};
  if (question) ask({ text: question, photos: [], suggested: true });
  if (!action) return;
  complain("");
  // The button is about to go, and would take the focus with it.
  focusBox();
  if (action === "stop") stop();
  else if (!(await act({ action }))) complain(chat.dataset.failed);
});

chat.addEventListener("chat:accepted", () => moveTo(chat.dataset.url));
chat.addEventListener("chat:refused", ({ detail: { error, message } }) => {
  complain(error);
  // Only the customer's own words go back in the box.
  if (!message || message.suggested) return;
  write([message.text, box.value].filter(Boolean).join("\n\n"));
  restorePhotos(message.photos);
});

// The customer may have typed before this script ran.
write((recall(draftKey()) ?? "") + box.value);
focusBox();
// Sent from here, a message that did arrive would be answered twice.
if (unconfirmedChat) {
  moveTo(unconfirmedChat);
  location.reload();
}
