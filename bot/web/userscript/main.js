// What the keys do. The site's own shortcuts, and their second keys, leave only W to Z free.

const BEST_SHOWN = 5;
const MOST_ROWS = 9; // One for each digit.
// A verdict is only for a target that has been on screen long enough to be seen.
const SETTLING_MS = 1000;
const NONE_CHOSEN = "Choose a target first, by its number.";

const isOriginal = (one) => one.verdict === "duplicate" || one.closed_against;
// The likeliest of four relations may still be less likely than not. The models know no triggers.
const isUnrelated = (one) => one.relation === "isolated" && (one.chance ?? 1) >= 0.5 && !one.triggers?.length;

class Session {
  constructor(site, question, panel) {
    Object.assign(this, { site, question, panel, targets: [], results: null, folded: false, rejected: [] });
  }

  async load() {
    const reply = await this.suggestions();
    this.seen = reply.seen;
    const best = reply.targets.filter((one) => one.probabilities !== null && !isUnrelated(one)).slice(0, BEST_SHOWN);
    const unread = (one) => ({ ...one, title: `Question ${one.id}`, reasons: ["The bot has not read it yet."] });
    const isLikely = (one) => best.includes(one) || one.proposed || one.triggers.length || isOriginal(one);
    const likely = [...reply.targets.filter(isLikely), ...reply.unjudged.map(unread)];
    const rejected = reply.targets.filter((one) => one.verdict && !isLikely(one));
    this.title = likely.length ? "Likely originals" : "No likely original";
    this.targets = [...new Set([...(likely.length ? likely : reply.targets.slice(0, BEST_SHOWN)), ...rejected])];
    this.targets.splice(MOST_ROWS);
    this.folded = !likely.length;
    this.showSuggestions();
    this.panel.say(reply.problem ? `It could not be matched: ${reply.problem}.` : (reply.remark ?? ""));
  }

  suggestions() {
    return ask("GET", `/sites/${this.site}/questions/${this.question}/suggestions`);
  }

  get rows() {
    return this.results ?? this.targets;
  }

  showSuggestions() {
    this.results = null;
    this.offer(this.targets.find(isOriginal) ?? this.targets.find((one) => !one.verdict && !isUnrelated(one)));
  }

  offer(row) {
    this.chosen = row;
    this.offeredAt = Date.now();
    this.draw();
  }

  draw() {
    const title = this.results ? "Search results" : this.title;
    this.panel.draw({ title, rows: this.rows, chosen: this.chosen, folded: this.folded });
  }

  fold() {
    this.folded = !this.folded;
    this.offer(this.chosen);
  }

  choose(place) {
    if (!this.rows[place]) return;
    this.chosen = this.rows[place];
    this.draw();
  }

  async close() {
    if (!this.chosen) throw new Error(NONE_CHOSEN);
    await fillCloseDialog(this.chosen.target_url ?? this.chosen.url);
    this.panel.say("Check the target in the dialog. The vote is yours to cast.");
  }

  async voted(target) {
    // The vote replaces any "wrong" on that pair, so undoing that would now undo the vote's verdict.
    this.rejected = this.rejected.filter(({ row }) => row.id !== target);
    for (const row of [...this.targets, ...(this.results ?? [])]) {
      if (row.id === target) row.verdict = "duplicate";
    }
    this.draw();
    this.panel.say((await sendVotes())?.message ?? "Recorded your vote as a verdict.");
  }

  async retracted() {
    const failure = await sendVotes();
    if (!failure) await this.load();
    this.panel.say(failure?.message ?? "Your vote no longer counts as a verdict.");
  }

  async wrong() {
    const row = this.chosen;
    const isSeen = Date.now() - this.offeredAt >= SETTLING_MS;
    this.offeredAt = Date.now(); // Or a key that is pressed again and again would get through.
    if (!row) throw new Error(NONE_CHOSEN);
    if (!isSeen || row.verdict === "wrong") return;
    if (this.results) throw new Error("Only a suggestion can be wrong. Press Esc to go back to them.");
    this.panel.say("Sending…");
    await sendVotes(); // They came first.
    try {
      await ask("PUT", pairPath(this.site, this.question, row.id), { verdict: "wrong", seen: this.seen });
    } catch (error) {
      if (error.code === "changed") await this.load();
      throw error;
    }
    this.rejected.push({ row, before: row.verdict });
    row.verdict = "wrong";
    this.showSuggestions();
    this.panel.say("Recorded that target as wrong.");
  }

  async undo() {
    if (!this.rejected.length) throw new Error("There is no “wrong” of yours to undo on this page.");
    const { row, before } = this.rejected.at(-1);
    this.panel.say("Sending…");
    // After a reply that was lost, a second try must not undo the verdict before it too.
    await ask("DELETE", `${pairPath(this.site, this.question, row.id)}?verdict=wrong`).catch((error) => {
      if (error.code !== "not_found") throw error;
    });
    this.rejected.pop();
    const target = this.targets.find((one) => one.id === row.id);
    if (target) target.verdict = before;
    this.results = null;
    this.offer(target);
    this.panel.say("Undid that verdict.");
  }

  beginSearch() {
    if (this.folded) this.fold();
    this.panel.field.focus();
    this.panel.field.select();
  }

  async search(words) {
    if (!words.trim()) return this.leaveSearch();
    this.panel.say("Searching…");
    const { items } = await ask("GET", `/sites/${this.site}/search?${new URLSearchParams({ q: words })}`);
    // A duplicate of this question would lead back to it.
    const others = items.filter((one) => ![one.id, one.target_id].includes(this.question));
    this.results = others.slice(0, MOST_ROWS);
    // Words always find something, however unrelated. Only an address or an id says what is meant.
    const named = /^\s*(?:\S*\/q(?:uestions)?\/)?(\d+)(?:[/?#]\S*)?\s*$/.exec(words)?.[1];
    this.offer(this.results.find((one) => one.id === Number(named)));
    const inexact = this.results.every((one) => one.exact === false) ? "None has all those words. " : "";
    this.panel.say(this.results.length ? `${inexact}A number chooses the target. Esc goes back.` : "Nothing was found.");
    if (this.results.length) this.panel.field.blur();
  }

  leaveSearch() {
    this.panel.field.blur();
    if (this.results) this.showSuggestions();
    this.panel.say("");
  }
}

// On the Staging Ground. The bot stores nothing of a draft, so it takes no verdict on one.
class DraftSession extends Session {
  async suggestions() {
    const draft = await whenThere(draftOnPage);
    if (!draft) throw new Error("The script can't find the question's text on this page, so nothing was checked.");
    const reply = await ask("POST", `/sites/${this.site}/check`, draft);
    // If it has been published since, the bot may find the question itself.
    const targets = reply.targets.filter((one) => one.id !== this.question);
    return { ...reply, targets, remark: `Checked “${draft.title}” as a draft.` };
  }

  async close() {
    if (!this.chosen) throw new Error(NONE_CHOSEN);
    await super.close().catch(async () => {
      const address = this.chosen.target_url ?? this.chosen.url;
      const copied = await navigator.clipboard.writeText(address).then(() => ", which is copied", () => "");
      throw new Error(`The script can't find the close dialog here. Use the page's own Duplicate action, with ${address}${copied}.`);
    });
  }
}

function listenForKeys(session, actions) {
  addEventListener("keydown", (event) => {
    const [target] = event.composedPath();
    const isTyping = target.isContentEditable || target.matches?.("input, textarea, select");
    if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.defaultPrevented || shown(SITES_TURN)) return;
    const key = event.key.toLowerCase();
    if (key === "escape" && session.results) actions.leaveSearch();
    const action = /^[1-9]$/.test(key)
      ? () => actions.choose(key - 1)
      : { x: actions.close, w: actions.wrong, z: actions.undo, "/": actions.beginSearch }[key];
    if (!action) return;
    event.preventDefault();
    // Nothing acts on a target that is out of sight.
    if (session.folded && key !== "/") actions.fold();
    else action();
  });
}

function sayWhatFailed(panel, error) {
  if (error.code === "unknown_site") return;
  const cure = link(`${GIVEN.address}/tokens`, "Install it again.");
  if (error.code === "bad_token") panel.sayBriefly("The script's token no longer works. ", cure);
  else panel.sayBriefly(error.message);
}

async function start() {
  if (location.href.startsWith(`${GIVEN.address}/tokens`)) {
    // A browser may let a script be installed and never run it, so that page looks for this mark.
    await keepWhatWasGiven();
    document.documentElement.dataset.userscript = "running";
    return;
  }
  const question = questionOnPage();
  if (!question || document.getElementById(PANEL_ID)) return;
  let isWaiting = false;
  // One that asks the bot or the site must end before the next begins.
  const waiting = (name) => async (...values) => {
    if (isWaiting) return;
    isWaiting = true;
    await session[name](...values).catch((error) => panel.say(error.message));
    isWaiting = false;
  };
  const actions = Object.fromEntries([
    ...["close", "search", ...(question.isStaged ? [] : ["wrong", "undo"])].map((name) => [name, waiting(name)]),
    ...["choose", "fold", "beginSearch", "leaveSearch"].map((name) => [name, (value) => session[name](value)]),
  ]);
  const panel = new Panel(actions);
  await keepWhatWasGiven();
  if (!(await GM.getValue("token"))) {
    return panel.sayBriefly("The script has no token. ", link(`${GIVEN.address}/tokens`, "Install it from the bot."));
  }
  const site = await watchedSite(question.host);
  const isOutside = site?.tags.length && question.tags.length && !site.tags.some((tag) => question.tags.includes(tag));
  if (!site || isOutside) return;
  const session = new (question.isStaged ? DraftSession : Session)(site.name, question.id, panel);
  let isLoaded = false;
  if (!question.isStaged) watchVotes(
    async (id, target) => {
      await keepVote(site.name, id, target);
      if (isLoaded && id === question.id) session.voted(target);
    },
    async (id) => {
      await keepRetraction(site.name, id);
      if (isLoaded && id === question.id) session.retracted().catch((error) => panel.say(error.message));
    },
  );
  const unsent = await sendVotes();
  try {
    await session.load();
  } catch (error) {
    return sayWhatFailed(panel, error);
  }
  isLoaded = true;
  if (unsent) panel.say(unsent.message);
  listenForKeys(session, actions);
}

start();
