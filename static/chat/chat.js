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

// Joins the text nodes that frames append, so that a later morph leaves a selection in them alone.
chat.addEventListener("htmx:after:settle", ({ target }) => target.closest?.(".text") && target.normalize());
