// Follows a growing reply while the reader is at the bottom, and loads earlier messages in place.

import { request } from "./connection.js";
import { complain } from "./notices.js";

const [chat, scroller, content, latest] = ["chat", "scroller", "content", "latest"].map((id) => document.getElementById(id));
const NEAR_END = 32;

let following = true;
let lastTop = 0;

const distanceToEnd = () => scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;
const selecting = () => !getSelection().isCollapsed && content.contains(getSelection().anchorNode);

// Only a move upwards lets go: the end also moves away when the reply grows.
function noteMove() {
  if (scroller.scrollTop < lastTop && distanceToEnd() > 2) following = false;
  else if (scroller.scrollTop > lastTop && distanceToEnd() < NEAR_END) following = true;
  lastTop = scroller.scrollTop;
}

function follow() {
  noteMove();
  const started = Boolean(content.querySelector(".message"));
  if (following && started && !selecting()) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  latest.hidden = !started || distanceToEnd() < NEAR_END;
}

export function jumpToEnd() {
  if (selecting()) getSelection().removeAllRanges();
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  following = latest.hidden = true;
}

scroller.addEventListener("scroll", () => {
  noteMove();
  latest.hidden = following || distanceToEnd() < NEAR_END || !content.querySelector(".message");
});
latest.addEventListener("click", () => {
  jumpToEnd();
  scroller.focus();
});
const sizes = new ResizeObserver(follow);
sizes.observe(content);
sizes.observe(scroller);

content.addEventListener("click", async ({ target: button }) => {
  if (!button.matches(".earlier") || button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    const html = await request(`${chat.dataset.url}earlier/?before=${button.dataset.before}`);
    const anchor = button.nextElementSibling;
    const top = anchor.getBoundingClientRect().top;
    button.outerHTML = html;
    scroller.scrollTop += anchor.getBoundingClientRect().top - top;
    anchor.tabIndex = -1;
    anchor.focus({ preventScroll: true });
  } catch (problem) {
    button.ariaBusy = null;
    complain(problem);
  }
});
