// Keeps a page's line to the server alive. A connection can lose its packets without ever closing, so the
// server sends beats, each of which says when the next is due, and answers whatever the page sends with one.

const PATIENCE_MS = 3000;
const TICK_MS = 500;
const JUMP_MS = 5000;
const REQUEST_MS = 20000;
const POOL_SIZE = 6;
const POOL_PATIENCE_MS = 1000;

const lines = new EventTarget();
const requests = new Set();

// Each recent silence makes the page wait longer, or a slow network or server could never be reached.
let silences = 0;
const patience = () => PATIENCE_MS * Math.min(1 + silences, 4);

let lastSilence = 0;
function noteSilence() {
  // A page's lines die together.
  if (Math.abs(Date.now() - lastSilence) < POOL_PATIENCE_MS) return;
  lastSilence = Date.now();
  silences++;
  setTimeout(() => silences--, 60000);
  for (const request of requests) request.abort();
  // The browser's idle connections are dead too, and each would swallow a request. An abort closes one.
  for (let count = 0; count < POOL_SIZE; count++) {
    const signal = AbortSignal.timeout(POOL_PATIENCE_MS);
    fetch(import.meta.url, { method: "HEAD", cache: "no-store", signal }).catch(() => {});
  }
}

// `open` starts a connection and `close` ends it. `say` is told whether the page is live.
export function keepLine({ open, close, say }) {
  let beatMs = 0;
  let frameDue = Infinity;
  let beatDue = Infinity;
  let failures = 0;
  let openedAt = Infinity;
  let timer = 0;

  function disconnect(againInMs) {
    clearTimeout(timer);
    frameDue = beatDue = openedAt = Infinity;
    close();
    if (againInMs) timer = setTimeout(connect, againInMs);
  }

  function connect() {
    disconnect();
    beatDue = Date.now() + patience();
    open();
  }

  function lost() {
    // A connection that opens and then fails must still back off.
    if (Date.now() - openedAt > 2000) failures = 0;
    disconnect(Math.min(250 * 2 ** failures++, 5000) * (0.75 + Math.random() / 2));
    say(false);
  }

  // Gives whether the frame was only a beat.
  function heard(frame) {
    const beat = /^<!--beat ([\d.]+)-->$/.exec(frame);
    if (beat) [beatMs, beatDue] = [beat[1] * 1000, Infinity];
    frameDue = Date.now() + beatMs + patience();
    if (openedAt === Infinity) {
      openedAt = Date.now();
      say(true);
    }
    return Boolean(beat);
  }

  // By the wall clock, because timers stand still while a device sleeps.
  let lastTick = Date.now();
  setInterval(() => {
    const now = Date.now();
    if (now > Math.min(frameDue, beatDue)) {
      noteSilence();
      lost();
    } else if (Math.abs(now - lastTick) > JUMP_MS && !document.hidden) connect();
    lastTick = now;
  }, TICK_MS);

  function wake() {
    if (Date.now() > frameDue) noteSilence();
    lastTick = Date.now();
    connect();
  }
  document.addEventListener("visibilitychange", () => document.hidden || wake());
  addEventListener("pageshow", (event) => event.persisted && wake());
  addEventListener("online", wake);
  addEventListener("pagehide", () => disconnect());
  lines.addEventListener("sent", () => {
    if (openedAt !== Infinity) beatDue = Math.min(beatDue, Date.now() + patience());
  });

  // With this name, the server ends the line's last connection when the next one comes.
  return { name: crypto.getRandomValues(new Uint32Array(2)).join("-"), connect, disconnect, lost, heard };
}

// For whatever the server answers with a beat.
export const expectBeat = () => lines.dispatchEvent(new Event("sent"));

// Like fetch(), but resolves to null on failure, and as soon as the page finds its connections dead.
// What is safe to `repeat` then gets one more try, on a new connection.
export async function reach(address, options, repeat = false) {
  const request = new AbortController();
  const timer = setTimeout(() => {
    request.abort();
    noteSilence();
  }, REQUEST_MS);
  requests.add(request);
  const response = await fetch(address, { ...options, signal: request.signal }).catch(() => null);
  requests.delete(request);
  clearTimeout(timer);
  return repeat && request.signal.aborted ? reach(address, options) : response;
}
