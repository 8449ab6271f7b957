// Applies a staff page's event stream, and says in `status` whether the page is live.

import { expectBeat, keepLine, reach } from "../liveness.js";

// With `peekMs`, a tab in the background fetches one frame that often.
export function follow(address, status, { around = (swap) => swap(), peekMs } = {}) {
  let source = null;
  let applied = Promise.resolve();

  function say(isLive) {
    const state = isLive ? "live" : "lost";
    if (status.dataset.line === state) return;
    status.dataset.line = state;
    status.textContent = isLive ? "Live" : "Not live. Trying again…";
  }

  function open() {
    if (document.hidden && !peekMs) return line.disconnect();
    const url = new URL(address, location);
    url.searchParams.set("page", line.name);
    source = new EventSource(url);
    source.onmessage = ({ data: text }) => {
      if (line.heard(text)) return;
      const swap = () => htmx.swap({ sourceElement: status, target: status, swap: "none", text });
      applied = applied.then(() => around(swap)).catch(console.error);
      rest();
    };
    source.onerror = line.lost;
    source.addEventListener("signed-out", () => {
      line.disconnect();
      location.reload();
    });
  }

  // A browser allows six streams to a site, so a tab in the background gives its own up, and catches up later.
  const rest = () => document.hidden && line.disconnect(peekMs);
  const line = keepLine({ open, close: () => source?.close(), say });
  document.addEventListener("visibilitychange", rest);
  line.connect();
}

// Resolves to null if the server could not be reached. What has a client_id is safe to send a second time.
export function post(address, csrf, fields) {
  const options = { method: "POST", headers: { "X-CSRFToken": csrf }, body: new URLSearchParams(fields) };
  expectBeat();
  return reach(address, options, Boolean(fields.client_id));
}
