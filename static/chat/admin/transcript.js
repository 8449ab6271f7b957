// Opens a transcript at the right message, and keeps it up to date.

import "../times.js";

const transcript = document.getElementById("transcript");
const line = document.getElementById("transcript-line");
const { live, startAt } = transcript.dataset;
const RETRY_MS = 5000;

const focus = document.getElementById(`e${startAt}`);
if (focus) {
  focus.dataset.focus = "";
  // With the question above it.
  const first = focus.previousElementSibling ?? focus;
  if (focus.getBoundingClientRect().bottom > innerHeight) first.scrollIntoView();
}

let source = null;
let timer = 0;
let applied = Promise.resolve();

function say(state, words) {
  line.dataset.line = state;
  line.textContent = words;
}

async function apply(text) {
  const before = line.getBoundingClientRect().top;
  await htmx.swap({ sourceElement: transcript, target: transcript, swap: "none", text });
  // Follow the end only for a reader who was looking at it.
  if (before < innerHeight && line.getBoundingClientRect().top > before) line.scrollIntoView({ block: "nearest" });
}

function disconnect() {
  clearTimeout(timer);
  source?.close();
}

// A browser allows six streams to a site, so a tab in the background gives its own up, and catches up later.
function connect() {
  disconnect();
  if (document.hidden) return;
  source = new EventSource(live);
  source.onopen = () => say("live", "Live");
  source.onmessage = ({ data }) => (applied = applied.then(() => apply(data)).catch(console.error));
  source.onerror = () => {
    disconnect();
    say("lost", "Not live. Trying again…");
    timer = setTimeout(connect, RETRY_MS);
  };
  source.addEventListener("signed-out", () => {
    disconnect();
    location.reload();
  });
}

if (live) {
  document.addEventListener("visibilitychange", connect);
  connect();
}
