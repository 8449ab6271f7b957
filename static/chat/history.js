// The list of conversations: search, rename, remove, and this one's title.

import { request } from "./connection.js";
import { hold } from "./holding.js";
import { complain, onSubmit } from "./notices.js";

const [chat, title, list, search, nothing, dialog, newTitle, newChat] = [
  "chat", "title", "history", "search", "no-history", "options", "new-title", "new-chat",
].map((id) => document.getElementById(id));
const TYPING_PAUSE_MS = 200;

const ownLink = () => list.querySelector(`a[href="${chat.dataset.url}"]`);
const markOwn = () => ownLink()?.setAttribute("aria-current", "page");

let lastLoad = 0;
// With `more`, the row of that button gives way to the next rows.
async function load(more) {
  const thisLoad = ++lastLoad;
  const offset = more ? list.querySelectorAll("li:not([hidden]) a").length : 0;
  const html = await request(`${search.dataset.url}?${new URLSearchParams({ q: search.value, offset })}`);
  if (thisLoad !== lastLoad) return;
  if (more) {
    const last = more.previousElementSibling;
    list.querySelector("li[hidden]")?.remove();
    more.outerHTML = html;
    last.nextElementSibling?.querySelector("a").focus();
  } else list.innerHTML = html;
  nothing.textContent = search.value.trim() ? nothing.dataset.searched : nothing.dataset.empty;
  markOwn();
}

let typing = 0;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => load().catch(complain), TYPING_PAUSE_MS);
});

let shownTitle = title.textContent;
new MutationObserver(() => {
  if (title.textContent === shownTitle) return;
  shownTitle = title.textContent;
  document.title = `${shownTitle} · ${chat.dataset.shop}`;
  const link = ownLink();
  if (!link) return load().catch(complain);
  link.firstElementChild.textContent = shownTitle;
  link.parentElement.hidden = false;
}).observe(title, { childList: true, subtree: true, characterData: true });

// A message brings a removed conversation back.
chat.addEventListener("chat:receipt", ({ detail: { client_id: sent, error } }) => {
  const row = ownLink()?.parentElement;
  if (!sent || error || !row || search.value) return;
  if (row !== list.firstElementChild) list.prepend(row);
  row.hidden = !ownLink().firstElementChild.textContent;
});

let chosen = null;
// The title that the dialog has shown. The list's may change behind it.
let seen = "";
list.addEventListener("click", ({ target }) => {
  const row = target.closest("button")?.parentElement;
  if (!row) return;
  if (row.matches(".more")) return load(row).catch(complain);
  chosen = row.querySelector("a");
  newTitle.value = seen = chosen.firstElementChild.textContent;
  dialog.showModal();
  newTitle.select();
});

async function rename() {
  const address = `${chosen.pathname}rename/`;
  const problem = await request(address, { title: newTitle.value, seen }).then(() => null, (error) => error);
  const stored = JSON.parse(await request(address)).title;
  chosen.firstElementChild.textContent = stored;
  if (!problem) return;
  // A refusal that quotes a newer title has shown it.
  if (stored !== seen && problem.message.includes(stored)) {
    hold(dialog.querySelector(".buttons"));
    seen = stored;
  }
  throw problem;
}

onSubmit(dialog, async (action) => {
  if (action !== "remove") return rename();
  await request(`${chosen.pathname}remove/`, {});
  if (chosen.pathname === chat.dataset.url) return location.replace(newChat.href);
  dialog.close();
  chosen.parentElement.remove();
  newChat.focus();
});

markOwn();
