// The page's part in a handoff.

import { act } from "./connection.js";

const chat = document.getElementById("chat");
const messages = document.getElementById("messages");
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

// A request stores a new chat, so a reload must come back to it.
new MutationObserver(() => {
  if (document.querySelector("#handoff > *")) chat.dispatchEvent(new CustomEvent("chat:accepted"));
}).observe(document.getElementById("handoff"), { childList: true });
