// The case page's buttons and drafts. What they change comes back over the page's streams.

import { hold } from "../holding.js";
import { keep, recall } from "../storage.js";
import { follow, post } from "./live.js";
import { known } from "./seen.js";

const [page, overview, reply, note] = ["case", "overview", "reply", "note"].map((id) => document.getElementById(id));
const { act: address, live, csrf } = page.dataset;
const FAILED = "That did not work. Check your connection and try again.";
const busy = new Set();

// Resolves to whether it was done. If not, `place` says why, and `whenRefused` gets the refusal.
async function act(place, fields, whenRefused) {
  if (busy.has(place)) return false;
  busy.add(place);
  for (const refusal of page.querySelectorAll(".refusal")) refusal.textContent = "";
  const response = await post(address, csrf, fields);
  busy.delete(place);
  if (response?.ok) return true;
  if (response?.status === 401) location.reload();
  const refusal = await response?.json().catch(() => null);
  place.querySelector(".refusal").textContent = refusal?.error?.message ?? FAILED;
  if (refusal?.error) whenRefused(refusal.error);
  return false;
}

const toEnd = () => document.getElementById("transcript-line")?.scrollIntoView({ block: "nearest" });

function compose(form, whenSent) {
  const box = form.elements.text;
  const question = form.querySelector(".question");
  const key = `${form.id}:${address}`;
  // The id goes with the words: sent again they make one message, and changed they make another.
  let draft = recall(key);
  function edited() {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
    // Who types does not watch the panel, so a draft keeps the standing under which it was begun.
    draft = box.value ? { text: box.value, client_id: id, seen: draft?.seen ?? known.seen } : null;
    keep(key, draft);
    dropQuestion();
  }
  const typedEarly = box.value;
  box.value = (draft?.text ?? "") + typedEarly;
  if (typedEarly) edited();

  box.addEventListener("input", edited);
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing) form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send({});
  });
  form.elements.edit.addEventListener("click", () => {
    dropQuestion();
    box.focus();
  });

  function dropQuestion() {
    if (!question.hidden) form.querySelector(".refusal").textContent = "";
    question.hidden = true;
  }

  function ask({ choice, answer, preview }, answers) {
    question.hidden = !choice;
    if (!choice) return;
    question.querySelector("blockquote").textContent = preview;
    form.elements.agree.textContent = choice;
    form.elements.agree.onclick = () => send({ ...answers, ...answer });
    hold(question);
    question.scrollIntoView({ block: "nearest" });
  }

  async function send(answers) {
    const sent = draft;
    // A question about words that have been edited since is not asked.
    const refused = (refusal) => ask(draft === sent ? refusal : {}, answers);
    if (!sent || !(await act(form, { action: form.id, ...sent, ...answers }, refused))) return;
    const hadFocus = form.contains(document.activeElement);
    // Whatever was typed meanwhile stays.
    if (box.value.startsWith(sent.text)) box.value = box.value.slice(sent.text.length);
    edited();
    // Never out of the other box: the rest of a note would go into a reply.
    if (hadFocus) box.focus({ preventScroll: true });
    whenSent?.();
  }
}

overview.addEventListener("click", async ({ target }) => {
  const action = target.closest("[data-action]")?.dataset.action;
  if (!action || !(await act(overview, { action, ...known }, ({ code }) => code === "unread" && toEnd()))) return;
  // The button is about to go, and would take the focus with it, unless that has moved on.
  if (document.activeElement.matches("textarea")) return;
  if (action === "resolve") overview.parentElement.focus({ preventScroll: true });
  else reply.elements.text.focus();
});

if (reply) {
  compose(reply, toEnd);
  compose(note);
}
// Where the panel stands above the transcript, it is read first.
if (matchMedia("(min-width: 60rem)").matches && !document.querySelector("[data-focus]")) toEnd();
follow(live, document.getElementById("case-line"));
