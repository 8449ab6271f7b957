// The case page's buttons and drafts. What they change comes back over the page's streams.

import { keep, recall } from "../storage.js";
import { follow, post } from "./live.js";

const [page, overview, reply, note] = ["case", "overview", "reply", "note"].map((id) => document.getElementById(id));
const { act: address, live, csrf } = page.dataset;
const FAILED = "That did not work. Check your connection and try again.";
const busy = new Set();

// Resolves to whether it was done. If not, `place` says why.
async function act(place, fields) {
  if (busy.has(place)) return false;
  busy.add(place);
  for (const refusal of page.querySelectorAll(".refusal")) refusal.textContent = "";
  const response = await post(address, csrf, fields);
  busy.delete(place);
  if (response?.ok) return true;
  if (response?.status === 401) location.reload();
  const refusal = await response?.json().catch(() => null);
  place.querySelector(".refusal").textContent = refusal?.error?.message ?? FAILED;
  return false;
}

const toEnd = () => document.getElementById("transcript-line")?.scrollIntoView({ block: "nearest" });

function compose(form, whenSent) {
  const box = form.elements.text;
  const key = `${form.id}:${address}`;
  // The id goes with the words: sent again they make one message, and changed they make another.
  let draft = recall(key);
  function edited() {
    draft = box.value ? { text: box.value, client_id: crypto.getRandomValues(new Uint32Array(3)).join("-") } : null;
    keep(key, draft);
  }
  const typedEarly = box.value;
  box.value = (draft?.text ?? "") + typedEarly;
  if (typedEarly) edited();

  box.addEventListener("input", edited);
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const sent = draft;
    if (!sent || !(await act(form, { action: form.id, ...sent }))) return;
    // Whatever was typed meanwhile stays.
    if (box.value.startsWith(sent.text)) box.value = box.value.slice(sent.text.length);
    edited();
    // Never out of the other box: the rest of a note would go into a reply.
    if (form.contains(document.activeElement)) box.focus({ preventScroll: true });
    whenSent?.();
  });
}

overview.addEventListener("click", async ({ target, detail: clicks }) => {
  const fields = { ...target.closest("[data-action]")?.dataset };
  // The second click of a double one could land on the button that comes next.
  if (!fields.action || clicks > 1 || !(await act(overview, fields))) return;
  // The button is about to go, and would take the focus with it, unless that has moved on.
  if (document.activeElement.matches("textarea")) return;
  if (fields.action === "resolve") overview.parentElement.focus({ preventScroll: true });
  else reply.elements.text.focus();
});

if (reply) {
  compose(reply, toEnd);
  compose(note);
}
// Where the panel stands above the transcript, it is read first.
if (matchMedia("(min-width: 60rem)").matches && !document.querySelector("[data-focus]")) toEnd();
follow(live, document.getElementById("case-line"));
