// A double click sends a form once. The second request would find the first one's work, and warn of it.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[type=submit]")) event.preventDefault();
});
