// No form acts until its page has been on screen, untouched, for a moment. A key or a click that
// was meant for the page before would otherwise act on something unseen.
// Not a module: it must be listening before the first button is drawn.
{
  const MILLISECONDS = 1000;
  const ACTING = "main form[method=post]:not([data-only-reads])";
  let settled = false;
  let timer;

  const mark = (value) => {
    settled = value;
    for (const button of document.querySelectorAll(`${ACTING} button:not([formmethod=dialog])`)) {
      button.setAttribute("aria-disabled", !settled);
    }
  };
  const startOver = () => {
    clearTimeout(timer);
    mark(false);
    if (document.readyState !== "loading" && !document.hidden) {
      timer = setTimeout(mark, MILLISECONDS, true);
    }
  };

  addEventListener("DOMContentLoaded", startOver);
  addEventListener("visibilitychange", startOver);
  addEventListener("pageshow", (event) => event.persisted && startOver());
  addEventListener("submit", (event) => {
    if (settled || !event.target.matches(ACTING) || event.submitter?.formMethod === "dialog") return;
    event.preventDefault();
    // Or a key that is pressed again and again would get through in the end.
    startOver();
  });
}
