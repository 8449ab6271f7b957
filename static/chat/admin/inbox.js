// Keeps the inbox up to date, and the number who wait in the tab's title.

import { follow } from "./live.js";

const line = document.getElementById("inbox-line");
const { title } = document;
const PEEK_MS = 15000;

const waiting = () => Number(document.getElementById("waiting").dataset.count);
const retitle = () => (document.title = waiting() ? `(${waiting()}) ${title}` : title);

async function counting(swap) {
  const before = waiting();
  await swap();
  retitle();
  if (waiting() !== before) document.getElementById("arrivals").textContent = `${waiting()} waiting`;
}

retitle();
follow(line.dataset.live, line, { around: counting, peekMs: PEEK_MS });
