// The page's part in a handoff.

import { act } from "./connection.js";
import { announce, complain } from "./notices.js";

const chat = document.getElementById("chat");
const messages = document.getElementById("messages");
const handoff = document.getElementById("handoff");
const box = document.getElementById("composer").elements.text;
const usualPlaceholder = box.placeholder;
let reported = null;

// Spares the customer an email about what they have read.
async function reportSeen() {
  const latest = [...messages.querySelectorAll(".staff")].at(-1)?.id;
  if (!latest || latest === reported || document.hidden) return;
  reported = latest;
  if (!(await act({ action: "seen" }))) reported = null;
}

new MutationObserver(reportSeen).observe(messages, { childList: true });
document.addEventListener("visibilitychange", reportSeen);
chat.addEventListener("chat:online", reportSeen);

const currentStatus = () => handoff.firstElementChild?.dataset.status;
let status = currentStatus();

function fitComposer() {
  box.placeholder = status === "with_staff" ? handoff.dataset.placeholder : usualPlaceholder;
}

new MutationObserver(() => {
  const before = status;
  status = currentStatus();
  // A request stores a new chat, so a reload must come back to it.
  if (status) chat.dispatchEvent(new CustomEvent("chat:accepted"));
  if (status === before) return;
  fitComposer();
  // Whatever stopped the assistant does not stop a message to a person.
  if (status === "waiting" || status === "with_staff") complain("");
  if (!status && before === "waiting") announce(handoff.dataset.withdrawn);
}).observe(handoff, { childList: true, subtree: true, attributeFilter: ["data-status"] });
fitComposer();

// Asking again changes nothing on the server, so the page has to answer. A double click is one request.
document.getElementById("person").addEventListener("click", ({ detail: clicks }) => {
  const answer = handoff.querySelector(".already");
  if (answer && clicks < 2) answer.hidden = false;
});
