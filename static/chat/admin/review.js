// The review page's keys. Each control names its own in data-key.

const form = document.getElementById("verdict");

addEventListener("keydown", (event) => {
  // A held key must not run through the queue.
  if (event.repeat || event.altKey || event.isComposing) return;
  const modified = event.ctrlKey || event.metaKey;
  const typing = event.target.matches("textarea, input:not([type=radio])");
  if (event.key === "Escape" && typing) return event.target.blur();
  if (event.key === "Enter") {
    if (!form.verdict || (!modified && (typing || event.target.matches("a, button, summary")))) return;
    event.preventDefault();
    return form.requestSubmit();
  }
  const control = !typing && !modified && form.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus({ preventScroll: true });
  control.click();
});
