// The page's line to the server: a WebSocket, or an event stream plus POST when no socket opens.
// It tells the rest of the page through events on #chat: chat:online, chat:offline and chat:receipt.

import { expectBeat, keepLine, reach } from "./liveness.js";

const chat = document.getElementById("chat");
const { url, socket: socketPath, csrf } = chat.dataset;
const { lang } = document.documentElement;
const SIGNED_OUT = 4401;
const TOO_MANY = 4429;
const ROOM_AGAIN_MS = 15000;

// A hidden tab keeps following. Reconnecting is done here, because the address carries the resume point.
htmx.config.ws = htmx.config.sse = { pauseOnBackground: false, reconnect: false };

const line = keepLine({ open, close, say });
const page = line.name;
// The element through which htmx holds the connection.
let holder = null;
let socket = null;
let socketHasWorked = false;
let bySocket = true;
let opened = false;
// One for each action on the socket that has no receipt yet. Receipts come in order.
const unanswered = [];

const tell = (name, detail) => chat.dispatchEvent(new CustomEvent(`chat:${name}`, { detail }));

// The id up to which this page has every message in its final form.
function cursor() {
  const live = chat.querySelector("#messages > [data-state=streaming]");
  const last = live ?? chat.querySelector("#messages > .message:last-child");
  return last ? Number(last.id.slice(1)) - (live ? 1 : 0) : 0;
}

function say(isLive) {
  // Until one opens, the two take turns. The stream works where sockets are blocked.
  if (!opened) bySocket = !bySocket;
  chat.dataset.line = isLive ? "live" : "lost";
  tell(isLive ? "online" : "offline");
}

function close() {
  const old = holder;
  holder = socket = null;
  for (const resolve of unanswered.splice(0)) resolve(false);
  if (!old) return;
  // Through htmx, which closes the element's connection.
  htmx.trigger(old, "htmx:abort");
  htmx.swap({ sourceElement: chat, target: old, swap: "delete", text: "" });
}

function open() {
  const element = (holder = document.createElement("div"));
  const query = `?page=${page}&after=${cursor()}&lang=${lang}`;
  element.hidden = true;
  if (bySocket) element.setAttribute("hx-ws:connect", socketPath + query);
  else element.setAttribute("hx-sse:connect", `${url}live/${query}`);
  const on = (name, handle) => {
    element.addEventListener(name, (event) => element === holder && handle(event.detail, event));
  };
  opened = false;

  const connected = ({ connection }) => {
    opened = true;
    socket = connection.socket ?? null;
    bySocket = socketHasWorked ||= bySocket;
  };
  const incoming = ({ message: { data } }, event) => {
    const isReceipt = data.startsWith("{");
    if (line.heard(data) || isReceipt) event.preventDefault();
    if (!isReceipt) return;
    unanswered.shift()?.(true);
    receive(JSON.parse(data));
  };

  on("htmx:ws:after:connection", connected);
  on("htmx:sse:after:connection", connected);
  on("htmx:ws:before:message:incoming", incoming);
  on("htmx:sse:before:message", incoming);
  on("htmx:ws:close", ({ code }) => {
    if (code === SIGNED_OUT) return signInAgain();
    if (code === TOO_MANY) return line.disconnect(ROOM_AGAIN_MS);
    if (opened) return line.lost();
    // The stream's status tells why a socket was refused.
    bySocket = false;
    line.connect();
  });
  on("htmx:finally:request", () => opened || line.lost());
  on("htmx:sse:close", line.lost);
  on("signed-out", signInAgain);
  on("htmx:before:response", ({ ctx }, event) => {
    if (ctx.response.status === 200) return;
    event.preventDefault();
    if (ctx.response.status === 401 || ctx.response.status === 404) signInAgain();
  });

  chat.append(element);
  htmx.process(element);
}

function signInAgain() {
  line.disconnect();
  location.reload();
}

function receive(receipt) {
  tell("receipt", receipt);
  if (receipt.error?.code === "signed_out") signInAgain();
}

// Resolves to whether the server answered. The outcome comes as chat:receipt.
export async function act(fields) {
  const body = JSON.stringify(fields);
  expectBeat();
  if (socket?.readyState === WebSocket.OPEN) {
    socket.send(body);
    return new Promise((resolve) => unanswered.push(resolve));
  }
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrf };
  const response = await reach(`${url}act/?lang=${lang}`, { method: "POST", headers, body });
  const receipt = await response?.json().catch(() => null);
  if (receipt) receive({ client_id: fields.client_id, ...receipt });
  return Boolean(receipt);
}

// A GET, or with fields a POST. Resolves to the body, or rejects with words for the customer.
export async function request(address, fields) {
  const post = fields && { method: "POST", headers: { "X-CSRFToken": csrf }, body: new URLSearchParams(fields) };
  const response = await reach(address, post, !post);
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
  if (!event.persisted && !navigating) report("unloaded");
  navigating = false;
});

line.connect();
