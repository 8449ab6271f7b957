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

// A dialog stays open, and says why, when what it submits fails.
export function onSubmit(dialog, submit) {
  const error = dialog.querySelector(".error");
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
