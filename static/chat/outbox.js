// Messages that the server has not confirmed. They show at once, survive a reload and are sent again
// until they are confirmed; their client_id makes that harmless.

import { act } from "./connection.js";
import { showPhotos } from "./photos.js";
import { keep, recall } from "./storage.js";

const chat = document.getElementById("chat");
const unsent = document.getElementById("unsent");
const storageKey = `outbox:${chat.dataset.url}`;
const RESEND_MS = 4000;
const waiting = new Map(recall(storageKey) ?? []);

// A new chat gets another id on every load, so the tab notes which one has messages waiting.
const NEW_CHAT = "unconfirmed";
const isNew = () => location.pathname !== chat.dataset.url;
export const unconfirmedChat = isNew() && recall(NEW_CHAT);

function save() {
  keep(storageKey, waiting.size ? [...waiting] : null);
  if (isNew() || recall(NEW_CHAT) === chat.dataset.url) keep(NEW_CHAT, isNew() && waiting.size ? chat.dataset.url : null);
}

const bubbleOf = (id, parent) => parent.querySelector(`[data-client-id="${CSS.escape(id)}"]`);

function show(id, { text, photos }) {
  const bubble = Object.assign(document.createElement("article"), { className: "message customer" });
  bubble.dataset.clientId = id;
  if (photos.length) showPhotos(bubble, photos);
  if (text) bubble.append(Object.assign(document.createElement("p"), { dir: "auto", textContent: text }));
  unsent.append(bubble);
}

function removeStored() {
  for (const bubble of [...unsent.children]) {
    if (bubbleOf(bubble.dataset.clientId, document.getElementById("messages"))) bubble.remove();
  }
}

// One at a time, so that messages arrive in the order in which they were written.
let resend = 0;
let flushes = 0;
let stopping = null;
async function flush() {
  clearTimeout(resend);
  const thisFlush = ++flushes;
  // Stop goes first, or it would drop the turn of a message that was written after it.
  const fields = stopping ?? nextMessage();
  if (!fields) return;
  const stopped = (await act(fields)) && fields === stopping;
  if (stopped) stopping = null;
  if (thisFlush === flushes) resend = setTimeout(flush, stopped ? 0 : RESEND_MS);
}

function nextMessage() {
  const [[id, message] = []] = waiting;
  return message && { text: message.text, photo_ids: message.photos.map((photo) => photo.id), client_id: id };
}

// Sent again like a message. It names its reply, so that it can stop no later one.
export function stop() {
  stopping = { action: "stop", reply: chat.querySelector("[data-state=streaming]").id.slice(1) };
  flush();
}

export function send(message) {
  const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
  waiting.set(id, message);
  save();
  show(id, message);
  if (waiting.size === 1) flush();
}

chat.addEventListener("chat:receipt", ({ detail: { client_id: id, error } }) => {
  const message = waiting.get(id);
  // It is sent again after the restart or outage, or after signing in.
  if (["restarting", "unavailable", "signed_out"].includes(error?.code) && message) return;
  if (error) chat.dispatchEvent(new CustomEvent("chat:refused", { detail: { error, message } }));
  if (!message) return;
  if (error) bubbleOf(id, unsent)?.remove();
  else chat.dispatchEvent(new CustomEvent("chat:accepted"));
  waiting.delete(id);
  save();
  flush();
});
chat.addEventListener("chat:online", flush);
new MutationObserver(removeStored).observe(document.getElementById("messages"), { childList: true });

waiting.forEach((message, id) => show(id, message));
removeStored();
