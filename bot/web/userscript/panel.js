// Draws the panel. Whatever comes from a post is given to the page as text, never as HTML.

const PANEL_ID = "askedbefore";
// By the class that the site gives its body.
const COLOUR_SCHEMES = { "theme-dark": "dark", "theme-system": "light dark" };

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const link = (href, text, className = "") =>
  make("a", { href, className, target: "_blank", rel: "noopener" }, text);
const mark = (text, kind = "") => make("span", { className: `mark ${kind}` }, text);
// A model is never certain, so rounding must not say that it is.
const percent = (chance) => (chance < 0.01 ? "<1%" : `${Math.round(100 * Math.min(chance, 0.99))}%`);

function judgement({ label, relation, chance, triggers }) {
  // The models know nothing of triggers, so their chance would mislead.
  if (triggers.length && relation !== "duplicate") return "trigger phrase";
  if (chance === null) return label;
  // As on the bot's pages: the likeliest of four relations may still be less likely than not.
  return relation === "isolated" && chance < 0.5 ? "possibly related" : `${label} ${percent(chance)}`;
}

const credit = ({ author, license }) => make("p", { className: "credit" }, author && `${author} · `, license);

// Only the chosen target has room for the passage.
function helping(answer, isChosen) {
  const name = `${answer.accepted ? "The accepted answer" : "An answer"} of ${new Date(1000 * answer.created_at).getUTCFullYear()}, score ${answer.score}`;
  const quoted = isChosen && answer.passage ? [make("q", {}, answer.passage), credit(answer)] : [];
  return make("div", { className: "answer" }, make("p", {}, link(answer.url, name)), ...quoted);
}

class Panel {
  // `actions` has the functions that its controls call.
  constructor(actions) {
    this.actions = actions;
    this.heading = make("button", { className: "heading", onclick: actions.fold });
    this.message = make("p", { className: "message" });
    this.message.setAttribute("role", "status");
    this.list = make("ol");
    this.field = make("input", { type: "search", maxLength: 300, placeholder: "Search for the original  ( / )" });
    this.field.setAttribute("aria-label", "Search for the original");
    const button = (key, label, action) => make("button", { onclick: action }, make("kbd", {}, key), ` ${label}`);
    this.body = make(
      "div",
      { className: "body" },
      this.list,
      make("form", { onsubmit: (event) => (event.preventDefault(), actions.search(this.field.value)) }, this.field),
      make(
        "div",
        { className: "buttons" },
        button("x", "Close as duplicate…", actions.close),
        actions.wrong && button("w", "Wrong", actions.wrong),
        actions.undo && button("z", "Undo", actions.undo),
      ),
    );
    // From outside the panel its field doesn't look like one, so the site would take these keys.
    for (const type of ["keydown", "keypress", "keyup"]) {
      this.field.addEventListener(type, (event) => {
        event.stopPropagation();
        if (type === "keydown" && event.key === "Escape") actions.leaveSearch();
      });
    }
    this.frame = make("aside", {}, this.heading, this.body, this.message);
    this.frame.setAttribute("aria-label", "askedbefore");
    const theme = Object.keys(COLOUR_SCHEMES).find((name) => document.body.classList.contains(name));
    this.frame.style.colorScheme = COLOUR_SCHEMES[theme] ?? "light";
    this.host = make("div", { id: PANEL_ID, hidden: true });
    this.host.attachShadow({ mode: "open" }).append(make("style", {}, STYLE), this.frame);
    document.body.append(this.host);
  }

  draw({ title, rows, chosen, folded }) {
    this.host.hidden = false;
    this.heading.replaceChildren(make("b", {}, "askedbefore"), ` ${title}`);
    this.heading.setAttribute("aria-expanded", !folded);
    this.body.hidden = folded;
    this.list.replaceChildren(...rows.map((row, place) => this.row(row, place, row === chosen)));
    this.list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  row(row, place, isChosen) {
    const key = make("button", { className: "key", onclick: () => this.actions.choose(place) }, `${place + 1}`);
    key.setAttribute("aria-label", `Choose ${place + 1}`);
    const item = make(
      "li",
      { className: row.verdict ?? "" },
      key,
      make(
        "div",
        {},
        link(row.url, row.title, "title"),
        make(
          "p",
          {},
          row.label && mark(judgement(row), row.relation),
          ...(row.lists ?? []).map((name) => mark(name, "list")),
          ...(row.triggers ?? []).map((phrase) => mark(`contains “${phrase}”`)),
          ...(row.not_for ?? []).map((phrase) => mark(`not for “${phrase}”`)),
          row.exact && mark("exact words"),
          row.closed_against && mark("the site's original"),
          row.proposed && mark("proposed in a comment"),
          row.answered === false && mark("unanswered"),
          row.closures > 0 && mark(`${row.closures} closed against it`),
          row.newer && mark("newer than the question"),
          (row.target_id ?? row.id) !== row.id && mark("a duplicate: its original is the target"),
          row.closed && mark("closed"),
          row.verdict && mark(`judged ${row.verdict}`),
        ),
        credit(row),
        ...(row.notes ?? []).map((note) => make("p", { className: "note" }, make("b", {}, "Curators' note: "), note)),
        row.reasons && make("p", { className: "reasons" }, row.reasons.join(" ")),
        row.reasons_against?.length > 0 && make("p", { className: "against" }, row.reasons_against.join(" ")),
        row.answer && helping(row.answer, isChosen),
        row.answer_url && make("p", { className: "answer" }, link(row.answer_url, "Found by an answer")),
      ),
    );
    item.setAttribute("aria-current", isChosen);
    return item;
  }

  say(text, ...more) {
    this.message.replaceChildren(text, ...more);
  }

  // In place of the whole panel, until it is clicked away or some seconds have passed.
  sayBriefly(text, ...more) {
    this.host.hidden = false;
    this.heading.hidden = this.body.hidden = true;
    this.say(make("b", {}, "askedbefore: "), text, ...more);
    this.frame.onclick = () => (this.host.hidden = true);
    setTimeout(this.frame.onclick, 8000);
  }
}
