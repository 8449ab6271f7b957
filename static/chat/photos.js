// Photos waiting in the composer. Each is uploaded when it is chosen, and the message carries only ids.

import { keep, recall } from "./storage.js";

const [chat, tray, attach, chooser, template, refusal] = ["chat", "tray", "attach", "photo-files", "tray-tile", "refusal"].map(
  (id) => document.getElementById(id),
);
const settings = tray.dataset;
const PREVIEW_PIXELS = 160;
const STALL_MS = 30000;

// Each has its `tile`, its `request` while it uploads and its `photo` afterwards.
const entries = new Set();
// One at a time, so that the first photo is ready soon on a slow line.
let uploads = Promise.resolve();
let storageKey = `photos:${location.pathname}`;

const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const uploaded = () => [...entries].flatMap(({ photo }) => photo ?? []);

function changed() {
  tray.hidden = !entries.size;
  // A new chat gets its own address with its first message.
  keep(storageKey, null);
  storageKey = `photos:${location.pathname}`;
  keep(storageKey, entries.size && uploaded());
}

function addTile(name) {
  const entry = { tile: template.content.firstElementChild.cloneNode(true) };
  const button = entry.tile.querySelector("button");
  button.ariaLabel = `${settings.remove} ${name}`.trim();
  button.onclick = () => discard(entry);
  entries.add(entry);
  tray.append(entry.tile);
  changed();
  return entry;
}

function removeTile(entry) {
  if (entry.tile.contains(document.activeElement)) attach.focus();
  entry.tile.remove();
  entries.delete(entry);
  changed();
}

function discard(entry) {
  removeTile(entry);
  entry.request?.abort();
  if (!entry.photo) return;
  // If this fails, later uploads push the photo out.
  fetch(entry.photo.url, { method: "DELETE", headers: { "X-CSRFToken": chat.dataset.csrf } }).catch(() => {});
}

function showUploaded(entry, { id, url }) {
  entry.photo = { id, url };
  entry.tile.querySelector("progress").remove();
  const image = create("img", { src: url, alt: settings.photo });
  const preview = entry.tile.querySelector("canvas");
  image.onload = () => preview.remove();
  preview.after(image);
  changed();
}

// On a canvas, because the page's policy allows no blob: image. Most browsers cannot decode HEIC.
async function drawPreview(canvas, file) {
  const bitmap = await createImageBitmap(file, { resizeWidth: PREVIEW_PIXELS }).catch(() => null);
  if (!bitmap) return;
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

// Not fetch(), which reports no upload progress.
async function upload(entry, file) {
  if (!entries.has(entry)) return;
  const request = (entry.request = Object.assign(new XMLHttpRequest(), { responseType: "json" }));
  const progress = entry.tile.querySelector("progress");
  // On a dead connection the upload would never end, and the message would wait for it.
  const watchForStall = () => setTimeout(() => request.abort(), STALL_MS);
  let stall = watchForStall();
  request.upload.onprogress = ({ loaded, total }) => {
    progress.value = loaded / total;
    clearTimeout(stall);
    stall = watchForStall();
  };
  request.open("POST", settings.upload);
  request.setRequestHeader("X-CSRFToken", chat.dataset.csrf);
  const form = new FormData();
  form.append("photo", file);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(form);
  });
  clearTimeout(stall);
  if (!entries.has(entry)) return;
  if (request.status === 201) return showUploaded(entry, request.response);
  // A proxy answers 413 with a page of its own.
  const reason = request.response?.error?.message ?? (request.status === 413 ? settings.tooLarge : settings.failed);
  entry.error = complain(file, reason);
  removeTile(entry);
}

function complain(file, reason) {
  const message = `${file.name}: ${reason}`;
  refusal.append(refusal.textContent && " ", message);
  return message;
}

function addFiles(files) {
  refusal.textContent = "";
  for (const file of files) {
    if (entries.size >= Number(settings.maxCount)) return complain(file, settings.tooMany);
    if (file.size > Number(settings.maxBytes)) {
      complain(file, settings.tooLarge);
      continue;
    }
    const entry = addTile(file.name);
    drawPreview(entry.tile.querySelector("canvas"), file);
    uploads = uploads.then(() => upload(entry, file));
  }
}

// Whether a message without text is worth sending.
export const hasPhotos = () => entries.size > 0;

// Waits for uploads, empties the tray and gives [{id, url}]. Rejects with a message for the customer.
export async function takePhotos() {
  const wanted = [...entries];
  if (wanted.length) await uploads;
  const failed = wanted.find(({ error }) => error);
  if (failed) throw new Error(failed.error);
  const taken = wanted.filter((entry) => entries.has(entry));
  taken.forEach(removeTile);
  return taken.map(({ photo }) => photo);
}

// Puts the photos of a refused message back.
export function restorePhotos(photos) {
  for (const photo of photos ?? []) showUploaded(addTile(""), photo);
}

// Adds thumbnails to the bubble of a message that is not yet confirmed.
export function showPhotos(bubble, photos) {
  if (!photos?.length) return;
  const row = create("div", { className: "photos" });
  row.append(...photos.map(({ url }) => create("img", { src: url, alt: settings.photo })));
  bubble.prepend(row);
}

attach.addEventListener("click", () => chooser.click());
chooser.addEventListener("change", () => {
  addFiles([...chooser.files]);
  chooser.value = "";
});

document.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Office programs put a picture of the copied text beside the text.
  const isText = types.includes("text/plain") && types.includes("text/html");
  if (!files.length || isText) return;
  event.preventDefault();
  addFiles([...files]);
});

// On the whole page: a drop that misses would replace the chat with the picture.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    chat.classList.toggle("dropping", type === "dragover");
    if (type === "drop") addFiles([...event.dataTransfer.files]);
  });
}

restorePhotos(recall(storageKey));
