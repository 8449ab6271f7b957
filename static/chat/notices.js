// Short words for the customer that are no part of the conversation.

export function announce(text) {
  document.getElementById("announcer").replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
}

export function complain(problem) {
  document.getElementById("refusal").textContent = problem.message ?? problem;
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
