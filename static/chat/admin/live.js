// Applies a staff page's event stream, and says in `line` whether the page is live.

const RETRY_MS = 5000;

// With `peekMs`, a tab in the background fetches one frame that often.
export function follow(address, line, { around = (swap) => swap(), peekMs } = {}) {
  let source = null;
  let timer = 0;
  let applied = Promise.resolve();

  function say(state, words) {
    if (line.dataset.line === state) return;
    line.dataset.line = state;
    line.textContent = words;
  }

  function disconnect(againInMs) {
    clearTimeout(timer);
    source?.close();
    if (againInMs) timer = setTimeout(connect, againInMs);
  }

  function connect() {
    disconnect();
    source = new EventSource(address);
    source.onopen = () => say("live", "Live");
    source.onmessage = ({ data: text }) => {
      const swap = () => htmx.swap({ sourceElement: line, target: line, swap: "none", text });
      applied = applied.then(() => around(swap)).catch(console.error);
      if (document.hidden) disconnect(peekMs);
    };
    source.onerror = () => {
      disconnect(RETRY_MS);
      say("lost", "Not live. Trying again…");
    };
    source.addEventListener("signed-out", () => {
      disconnect();
      location.reload();
    });
  }

  // A browser allows six streams to a site, so a tab in the background gives its own up, and catches up later.
  const adjust = () => (document.hidden ? disconnect(peekMs) : connect());
  document.addEventListener("visibilitychange", adjust);
  adjust();
}
