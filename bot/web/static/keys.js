// Each key presses the button or link that names it, so everything also works by mouse.

// A second key pressed while the page is being replaced would act on a question or target unseen.
let leaving = false;
let timer;
function leave() {
  leaving = true;
  // Loading may be stopped, and then the page stays.
  clearTimeout(timer);
  timer = setTimeout(() => { leaving = false; }, 10_000);
}

// A form that was sent takes effect however long its reply takes, and even if loading is stopped.
// So nothing else acts until the reply, or a reload, shows what came of it.
const notice = Object.assign(document.createElement("p"), { className: "banner sending", popover: "manual", role: "status" });
const isSending = () => notice.isConnected;
function sending() {
  document.querySelector("main").append(notice);
  notice.showPopover(); // Above any dialog.
  notice.textContent = "Sending… If you stop the page, reload it to see what came of this.";
}

addEventListener("pageshow", () => {
  leaving = false;
  notice.remove();
});
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.submitter?.formMethod === "dialog") return;
  if (leaving || isSending()) event.preventDefault();
  else if (event.target.matches("[method=post]:not([data-only-reads])")) sending();
  else leave();
});
addEventListener("click", (event) => {
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  // Not the `download` attribute, with which a refusal would be saved instead of shown.
  if (event.target.closest("a[href]:not([target], [data-downloads])") && !opensElsewhere) leave();
});

addEventListener("keydown", (event) => {
  if (leaving || isSending() || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // The focus lingers for a moment in a dialog that has just closed.
  const dialog = event.target.closest("dialog");
  if (dialog ? dialog.open : event.target.closest("input, textarea, select")) return;
  // By Shift alone, so that Caps Lock can't turn a stray f into a flag.
  const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const row = event.target.closest("[data-row]");
  const named = `[data-key="${CSS.escape(key)}"]`;
  const control = row?.querySelector(named) ?? document.querySelector(`${named}:not([data-row] *)`);
  if (chooseRow(row, { j: 1, k: -1 }[key])) event.preventDefault();
  else if (control) {
    event.preventDefault();
    control.click();
  }
});

// Where a page has rows, j and k choose one, whose own keys then act. Past either end they turn the page.
function chooseRow(current, step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const next = step && rows[rows.indexOf(current) + step];
  next?.querySelector("a").focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
  return Boolean(next);
}

for (const button of document.querySelectorAll("[data-opens]")) {
  const dialog = document.getElementById(button.dataset.opens);
  button.addEventListener("click", () => dialog.open || dialog.showModal());
}

// One that the server sent open, as after a refusal, would not be modal.
for (const dialog of document.querySelectorAll("dialog[open]")) {
  dialog.close();
  dialog.showModal();
}

for (const button of document.querySelectorAll("[data-shows]")) {
  const section = document.getElementById(button.dataset.shows);
  button.addEventListener("click", () => {
    section.focus({ preventScroll: true });
    section.scrollIntoView({ block: "nearest" });
  });
}

for (const button of document.querySelectorAll("[data-expands]")) {
  button.addEventListener("click", () => {
    button.ariaPressed = document.body.classList.toggle("expanded");
  });
}

for (const field of document.querySelectorAll("dialog textarea")) {
  field.addEventListener("keydown", (event) => {
    const posts = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat;
    if (posts) field.form.requestSubmit();
  });
}

for (const link of document.querySelectorAll("[data-copies]")) {
  link.addEventListener("click", () => {
    const address = link.dataset.copies;
    navigator.clipboard.writeText(address).catch(() => prompt("Copy the target's address:", address));
  });
}

for (const select of document.querySelectorAll("[data-submits-on-change] select")) {
  // On a closed menu, each arrow or letter is a change. Those wait for Enter.
  let stepping = false;
  select.addEventListener("keydown", (event) => {
    stepping = event.key !== " " && !event.altKey;
    if (event.key !== "Enter") return;
    event.preventDefault();
    select.form.requestSubmit();
  });
  for (const name of ["keyup", "pointerdown", "blur"]) {
    select.addEventListener(name, () => { stepping = false; });
  }
  select.addEventListener("change", () => stepping || select.form.requestSubmit());
}

// A page with several forms is still about one site.
const siteMenus = document.querySelectorAll("select[name=site]");
for (const menu of siteMenus) {
  menu.addEventListener("change", () => siteMenus.forEach((other) => { other.value = menu.value; }));
}
