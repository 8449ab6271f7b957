const chooser = document.querySelector("input[type=file]");
const bar = document.querySelector("progress");

function noteFile() {
  const [file] = chooser.files;
  // The server would cut a larger request off, with no page to say why.
  const tooLarge = file?.size > Number(chooser.dataset.maxBytes);
  chooser.setCustomValidity(tooLarge ? chooser.dataset.tooLarge : "");
  chooser.form.elements.saved_at.value = file ? file.lastModified / 1000 : "";
}

async function follow() {
  // A server that is restarting answers again soon.
  const response = await fetch("?progress").catch(() => null);
  if (response && response.status < 500) {
    const { working, stage, percent } = response.ok && !response.redirected ? await response.json() : {};
    if (!working) return location.reload();
    document.querySelector("#stage").textContent = stage;
    if (percent) bar.value = percent;
    else bar.removeAttribute("value");
  }
  setTimeout(follow, 500);
}

if (chooser) {
  chooser.addEventListener("change", noteFile);
  noteFile(); // Back may have restored a choice.
}
if (bar) follow();
