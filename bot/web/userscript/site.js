// Everything that depends on how the site builds its pages.

const QUESTION = ".question[data-questionid]";
const STAGED = /^\/staging-ground\/(\d+)\/?$/;
const TITLES = ["#question-header h1", ".question h1:not(.s-prose *)", "main h1"];
const BODY = ".question .js-post-body, .question .s-prose";
const CLOSE_LINK = ".js-post-menu .js-close-question-link";
const DIALOG = "#popup-close-question";
const DUPLICATE_REASON = "#closeReasonId-Duplicate";
const DUPLICATE_FIELD = "#duplicate-search, .js-duplicate-search-field";
// While one of these shows, the keys are the site's: digits choose a close reason, for example.
const SITES_TURN = `${DIALOG}, .popup, .s-modal[aria-hidden="false"], .keyboard-console`;
const VOTED = "askedbefore-voted";
const PAGE_PATIENCE_MS = 10_000;

function questionOnPage() {
  const staged = STAGED.exec(location.pathname)?.[1];
  const id = staged ?? document.querySelector(QUESTION)?.dataset.questionid;
  const address = document.querySelector("link[rel=canonical]")?.href ?? location.href;
  return id && {
    id: Number(id),
    isStaged: Boolean(staged),
    host: new URL(address).hostname.replace(/^beta\./, ""),
    tags: tagsOnPage(),
  };
}

const tagsOnPage = () => [...new Set([...document.querySelectorAll(`${QUESTION} .post-tag`)].map((tag) => tag.textContent.trim()))];

// The site's API may not have a question that is still on the Staging Ground, so the page is read.
function draftOnPage() {
  const title = TITLES.map((one) => document.querySelector(one)).find(Boolean)?.textContent.trim();
  const body = document.querySelector(BODY)?.cloneNode(true);
  if (!title || !body) return null;
  // A notice may name a target, and is not the asker's text.
  for (const notice of body.querySelectorAll(".js-post-notice, .s-notice")) notice.remove();
  return { title, body: body.innerHTML, html: true, tags: tagsOnPage().slice(0, 5) };
}

const isShown = (element) => element.getClientRects().length > 0;
const shown = (selector) => [...document.querySelectorAll(selector)].find(isShown);

// Resolves to what `find` returns, or to nothing if that takes too long.
function whenThere(find) {
  return new Promise((resolve) => {
    const finish = (found) => {
      observer.disconnect();
      clearTimeout(timer);
      resolve(found);
    };
    const look = () => find() && finish(find());
    const observer = new MutationObserver(look);
    const timer = setTimeout(finish, PAGE_PATIENCE_MS);
    observer.observe(document.body, { childList: true, subtree: true, attributes: true });
    look();
  });
}

// On a closed question the same link begins a vote to reopen. Its mark has had two spellings.
const reopens = (link) =>
  (link.dataset.isClosed ?? link.dataset.isclosed) === "true" || /reopen/i.test(link.textContent);

// It never touches the dialog's button, which casts the vote.
async function fillCloseDialog(address) {
  if (!shown(DIALOG)) {
    const link = document.querySelector(`${QUESTION} ${CLOSE_LINK}`);
    if (!link) throw new Error("The script can't find the close dialog. This page may offer you no close vote.");
    if (reopens(link)) throw new Error("This question is closed already.");
    link.click();
  }
  const dialog = await whenThere(() => shown(DIALOG));
  if (!dialog) throw new Error("The close dialog did not open.");
  // The site puts the dialog in the page first, and then gives it its handlers.
  await Promise.resolve();
  const reason = dialog.querySelector(DUPLICATE_REASON);
  const field = dialog.querySelector(DUPLICATE_FIELD);
  if (!reason || !field) throw new Error("The dialog offers no duplicate vote. Have you voted already?");
  reason.click();
  field.focus();
  field.value = address;
  // It searches as text is typed, and may be listening for either.
  field.dispatchEvent(new Event("input", { bubbles: true }));
  field.dispatchEvent(new KeyboardEvent("keyup", { bubbles: true }));
}

// A press of the dialog's button is not yet a vote, since the site may refuse it. Only the site's
// reply tells, and only a script in the page itself can see that.
function watchVotes(onVote, onRetraction) {
  function inThePage(eventName) {
    const send = XMLHttpRequest.prototype.send;
    XMLHttpRequest.prototype.send = function (body) {
      const report = () => {
        const [, question, act] = this.responseURL.match(/\/flags\/questions\/(\d+)\/close\/(add|retract)/) ?? [];
        if (this.readyState !== this.DONE || this.status !== 200 || !question) return;
        const form = new URLSearchParams(body);
        const reply = this.responseType === "json" ? this.response : JSON.parse(this.responseText);
        if (reply.Success && (act === "retract" || form.get("closeReasonId") === "Duplicate")) {
          const detail = `${question} ${act === "add" ? form.get("duplicateOfQuestionId") : act}`;
          document.dispatchEvent(new CustomEvent(eventName, { detail }));
        }
      };
      // This comes before the `load` on which the site may reload the page.
      this.addEventListener("readystatechange", report);
      return send.apply(this, arguments);
    };
  }
  document.addEventListener(VOTED, ({ detail }) => {
    const ids = /^(\d+) (\d+|retract)$/.exec(detail);
    if (ids?.[2] === "retract") onRetraction(Number(ids[1]));
    else if (ids) onVote(Number(ids[1]), Number(ids[2]));
  });
  const script = document.createElement("script");
  script.textContent = `(${inThePage})(${JSON.stringify(VOTED)});`;
  document.documentElement.append(script);
  script.remove();
}
