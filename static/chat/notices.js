// Short words for the customer that are no part of the conversation.

// The refusals that leave the customer without the assistant. After any other, they can mend it and send again.
const NO_ASSISTANT = [
  "switched_off", "shop_budget", "customer_budget", "too_many_messages", "too_many_replies", "too_many_waiting", "restarting",
];

export function announce(text) {
  document.getElementById("announcer").replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
}

export function complain(problem) {
  document.getElementById("refusal").textContent = problem.message ?? problem;
  document.getElementById("see-orders").hidden = !NO_ASSISTANT.includes(problem.code);
}

// On the click, not on the touch: after that, the click would land on the page behind.
function closeFromBeside(dialog) {
  let beganBeside = false;
  let hasInput = false;
  dialog.addEventListener("pointerdown", ({ clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    beganBeside = x < left || x > right || y < top || y > bottom;
  });
  // A tap that was meant to put the keyboard away must not discard what was typed.
  dialog.addEventListener("input", () => (hasInput = true));
  dialog.addEventListener("close", () => (hasInput = false));
  dialog.addEventListener("click", ({ target }) => target === dialog && beganBeside && !hasInput && dialog.close());
}

// A dialog stays open, and says why, when what it submits fails.
export function onSubmit(dialog, submit) {
  const error = dialog.querySelector(".error");
  closeFromBeside(dialog);
  dialog.querySelector("[data-close]").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => (error.textContent = ""));
  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(event.submitter?.value).then(
      () => dialog.close(),
      (problem) => (error.textContent = problem.message),
    );
  });
}
