// What this tab keeps for its user across a reload or a fresh sign-in.

const PREFIX = "orderline:";
const own = `${PREFIX}${document.querySelector("[data-owner]").dataset.owner}:`;

function forget(unwanted) {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(PREFIX) && unwanted(key)) sessionStorage.removeItem(key);
  }
}

export const recall = (key) => JSON.parse(sessionStorage.getItem(own + key));

export function keep(key, value) {
  if (value) sessionStorage.setItem(own + key, JSON.stringify(value));
  else sessionStorage.removeItem(own + key);
}

forget((key) => !key.startsWith(own));
// Whoever signs out on purpose may be leaving a shared computer.
document.querySelector("#sign-out, #logout-form")?.addEventListener("submit", () => forget(() => true));
