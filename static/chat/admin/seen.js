// What the agent has had time to see of a live case. The server acts only if that is still how things stand.

import { hold } from "../holding.js";

const [state, entries, reply] = ["case-state", "entries", "reply"].map((id) => document.getElementById(id));
const standing = () => document.getElementById("standing").dataset.seen;
const idOf = (entry) => Number(entry.id.slice(1));

// The fingerprint of the case's standing, and the id of the newest message that has been on the screen.
export const known = { seen: standing(), read: 0 };

const settle = () => hold(state, () => (known.seen = standing()));
const offersResolve = () => state.querySelector("[data-action=resolve]");

let drawn = standing();
new MutationObserver(() => {
  if (standing() !== drawn) settle();
  drawn = standing();
}).observe(state, { childList: true, subtree: true, attributes: true });

function cameIntoView(changes) {
  const newest = Math.max(known.read, ...changes.filter((one) => one.isIntersecting).map((one) => idOf(one.target)));
  const fromCustomer = [...entries.querySelectorAll("[data-role=customer]")].map(idOf);
  if (offersResolve() && fromCustomer.some((id) => id > known.read && id <= newest)) settle();
  known.read = newest;
}

let screen = null;
function watch() {
  // On a wide screen the reply box lies over the foot of the window, and it grows with its draft.
  const covered = reply && getComputedStyle(reply).position === "sticky" ? reply.offsetHeight : 0;
  screen?.disconnect();
  screen = new IntersectionObserver(cameIntoView, { rootMargin: `0px 0px -${covered}px` });
  for (const entry of entries.children) screen.observe(entry);
}
new MutationObserver(watch).observe(entries, { childList: true });
if (reply) new ResizeObserver(watch).observe(reply);
if (offersResolve()) settle();
