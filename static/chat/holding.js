// A click is aimed a moment before it lands. Buttons whose meaning has just changed take none for that long.

const HOLD_MS = 1500;
const timers = new WeakMap();

export function hold(group, afterwards) {
  clearTimeout(timers.get(group));
  group.ariaDisabled = true;
  const release = () => {
    group.ariaDisabled = null;
    afterwards?.();
  };
  timers.set(group, setTimeout(release, HOLD_MS));
}

// Not `disabled`, which would take the focus away. Enter in a form is a click on its button too.
addEventListener(
  "click",
  (event) => {
    if (!event.target.closest("[aria-disabled=true] button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
