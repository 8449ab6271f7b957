// Rewrites the server's times for the browser's time zone, in the page's language.

const { lang } = document.documentElement;
// The browser's region, such as en-GB, if it is one of this language.
const locale = navigator.languages.find((tag) => tag.startsWith(lang)) ?? lang;
const format = (options) => new Intl.DateTimeFormat(locale, options).format;
const day = format({ dateStyle: "medium" });
const clock = format({ timeStyle: "short" });
const styles = {
  day,
  full: format({ dateStyle: "medium", timeStyle: "short" }),
  recent: (moment) => (day(moment) === day(new Date()) ? clock(moment) : day(moment)),
};

function localise() {
  for (const time of document.querySelectorAll("time[data-style]")) {
    time.textContent = styles[time.dataset.style](new Date(time.dateTime));
    delete time.dataset.style;
  }
}

new MutationObserver((changes) => changes.every(({ target }) => target.closest(".text")) || localise()).observe(
  document.body,
  { subtree: true, childList: true, attributeFilter: ["data-style"] },
);
localise();
