// The chat page's entry point.

import "./composer.js";
import "./handoff.js";
import "./history.js";
import "./replies.js";
import "./times.js";

const chat = document.getElementById("chat");
const offline = document.getElementById("offline");

chat.addEventListener("chat:online", () => (offline.hidden = true));
chat.addEventListener("chat:offline", () => (offline.hidden = false));
// The line is up, but the message cannot be stored yet, and the outbox keeps trying.
chat.addEventListener("chat:receipt", ({ detail: { client_id, error } }) => {
  if (client_id) offline.hidden = error?.code !== "unavailable";
});

// Joins the text nodes that frames append, so that a later morph leaves a selection in them alone.
chat.addEventListener("htmx:after:settle", ({ target }) => target.closest?.(".text") && target.normalize());
