// The page's line to the server: a WebSocket, or an event stream plus POST when no socket opens.
// It tells the rest of the page through events on #chat: chat:online, chat:offline and chat:receipt.

const chat = document.getElementById("chat");
const { url, socket: socketPath, page, csrf } = chat.dataset;
const { lang } = document.documentElement;
const SIGNED_OUT = 4401;
const TOO_MANY = 4429;
const SOCKET_PATIENCE_MS = 3000;

// A hidden tab keeps following. Reconnecting is done here, because the address carries the resume point.
htmx.config.ws = htmx.config.sse = { pauseOnBackground: false, reconnect: false };

let line = null;
let socket = null;
let socketHasWorked = false;
let failures = 0;
let timer = 0;

const tell = (name, detail) => chat.dispatchEvent(new CustomEvent(`chat:${name}`, { detail }));

// The id up to which this page has every message in its final form.
function cursor() {
  const live = chat.querySelector("#messages > [data-state=streaming]");
  const last = live ?? chat.querySelector("#messages > .message:last-child");
  return last ? Number(last.id.slice(1)) - (live ? 1 : 0) : 0;
}

function disconnect() {
  clearTimeout(timer);
  const old = line;
  line = socket = null;
  // Through htmx, which closes the element's connection.
  if (old) htmx.swap({ sourceElement: chat, target: old, swap: "delete", text: "" });
}

function connect(bySocket) {
  disconnect();
  const element = (line = document.createElement("div"));
  const query = `?page=${page}&after=${cursor()}&lang=${lang}`;
  element.hidden = true;
  element.setAttribute(bySocket ? "hx-ws:connect" : "hx-sse:connect", bySocket ? socketPath + query : `${url}live/${query}`);
  const on = (name, handle) => element.addEventListener(name, (event) => element === line && handle(event.detail, event));
  let opened = false;

  const open = ({ connection }) => {
    clearTimeout(timer);
    opened = true;
    socket = connection.socket ?? null;
    socketHasWorked ||= bySocket;
    // Not at once: a connection that opens and then fails must still back off.
    timer = setTimeout(() => (failures = 0), 2000);
    tell("online");
  };
  const lost = ({ code } = {}) => {
    if (code === SIGNED_OUT) return signInAgain();
    // The stream works where sockets are blocked, and its status tells why a socket was refused.
    if (bySocket && !opened) return connect(false);
    disconnect();
    if (code !== TOO_MANY) tell("offline");
    const wait = code === TOO_MANY ? 15000 : Math.min(250 * 2 ** failures++, 5000) * (0.75 + Math.random() / 2);
    timer = setTimeout(() => connect(bySocket || socketHasWorked || !opened), wait);
  };

  on("htmx:ws:after:connection", open);
  on("htmx:sse:after:connection", open);
  on("htmx:ws:close", lost);
  on("htmx:finally:request", () => opened || lost());
  on("htmx:sse:close", lost);
  on("signed-out", signInAgain);
  on("htmx:before:response", ({ ctx }, event) => {
    if (ctx.response.status === 200) return;
    event.preventDefault();
    if (ctx.response.status === 401 || ctx.response.status === 404) signInAgain();
  });
  on("htmx:ws:before:message:incoming", ({ message }, event) => {
    if (!message.data.startsWith("{")) return;
    event.preventDefault();
    receive(JSON.parse(message.data));
  });

  chat.append(element);
  htmx.process(element);
  if (bySocket) timer = setTimeout(lost, SOCKET_PATIENCE_MS);
}

function signInAgain() {
  disconnect();
  location.reload();
}

function receive(receipt) {
  tell("receipt", receipt);
  if (receipt.error?.code === "signed_out") signInAgain();
}

// Resolves to false if the server could not be reached. The outcome comes as chat:receipt.
export async function act(fields) {
  const body = JSON.stringify(fields);
  if (socket?.readyState === WebSocket.OPEN) {
    socket.send(body);
    return true;
  }
  try {
    const headers = { "Content-Type": "application/json", "X-CSRFToken": csrf };
    const response = await fetch(`${url}act/?lang=${lang}`, { method: "POST", headers, body });
    receive({ client_id: fields.client_id, ...(await response.json()) });
    return true;
  } catch {
    return false;
  }
}

// A GET, or with fields a POST. Resolves to the body, or rejects with words for the customer.
export async function request(address, fields) {
  const post = fields && { method: "POST", headers: { "X-CSRFToken": csrf }, body: new URLSearchParams(fields) };
  const response = await fetch(address, post).catch(() => null);
  if (response?.ok) return response.text();
  if (response?.status === 401) signInAgain();
  const refusal = await response?.json().catch(() => null);
  throw new Error(refusal?.error?.message ?? chat.dataset.failed);
}

// The server stops a reply that nobody will read, so it needs to know how this tab goes away.
function report(state) {
  navigator.sendBeacon(`${url}tab/`, new URLSearchParams({ state, page, csrfmiddlewaretoken: csrf }));
}

let reportedHidden = false;
document.addEventListener("visibilitychange", () => {
  // Leaving the page hides it too, but then this timer never fires.
  setTimeout(() => {
    if (document.hidden === reportedHidden || (document.hidden && !chat.querySelector("[data-state=streaming]"))) return;
    reportedHidden = document.hidden;
    report(document.hidden ? "hidden" : "visible");
  }, 50);
});
// The page is never cached, so `persisted` alone would take Back for a closed tab. Only a navigation swaps.
let navigating = false;
addEventListener("pageswap", () => (navigating = true));
addEventListener("pagehide", (event) => {
  disconnect();
  if (!event.persisted && !navigating) report("unloaded");
  navigating = false;
});
addEventListener("pageshow", (event) => event.persisted && connect(true));
addEventListener("online", () => connect(true));

connect(true);
