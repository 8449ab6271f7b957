// What this tab keeps for its customer across a reload or a fresh sign-in.

const PREFIX = "orderline:";
const own = `${PREFIX}${document.getElementById("chat").dataset.owner}:`;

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
document.getElementById("sign-out")?.addEventListener("submit", () => forget(() => true));
