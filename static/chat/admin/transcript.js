// Opens a transcript at the right message, and keeps it up to date.

import "../times.js";
import { follow } from "./live.js";

const transcript = document.getElementById("transcript");
const line = document.getElementById("transcript-line");
const { live, startAt } = transcript.dataset;
const address = live && new URL(live, location);

const focus = document.getElementById(`e${startAt}`);
if (focus) {
  focus.dataset.focus = "";
  // With the question above it.
  const first = focus.previousElementSibling ?? focus;
  if (focus.getBoundingClientRect().bottom > innerHeight) first.scrollIntoView();
}

async function keepingUp(swap) {
  const before = line.getBoundingClientRect().top;
  await swap();
  // The next connection then morphs these messages, which keeps a selection, instead of replacing them.
  const last = document.getElementById("entries").lastElementChild;
  if (last) address.searchParams.set("last", last.id.slice(1));
  // Follow the end only for a reader who was looking at it.
  if (before < innerHeight && line.getBoundingClientRect().top > before) line.scrollIntoView({ block: "nearest" });
}

if (address) follow(address, line, { around: keepingUp });
