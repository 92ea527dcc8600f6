// The filter, and the parts of the page that are about every pipeline.
"use strict";

const rowsAtATime = 50;
const sentencesOnTop = 4;
const namesOnTop = 10;

const view = {
  state: null, // the latest state.json
  searched: "", // the filter's text when that was asked for
  expanded: new Set(),
  kept: [], // keys that were lately worked on, which stay listed whatever their status
  rows: rowsAtATime,
  typing: 0,
};

const filterText = () => byId("filter").value.trim().toLowerCase();

const withStatus = (state, status) => state.pipelines.filter((entry) => entry.status === status);

function troubleInWords(state) {
  const counts = ["down", "degraded"].map((status) => [withStatus(state, status).length, status]);
  const notices = state.notices?.length;
  return [...counts.map(([n, status]) => n > 0 && `${number(n)} ${status}`), notices && plural(notices, "warning")].filter(Boolean).join(", ");
}

function render() {
  const { state } = view;
  const [down, degraded, healthy] = ["down", "degraded", "healthy"].map((status) => withStatus(state, status));
  setText(byId("title"), state.title ?? "");
  setText(byId("mode"), state.overrides ? "Overrides are switched on." : "Read-only.");
  show(byId("reload"), state.reload && [state.reload.applied ? "Policies were reloaded at " : "A reload was refused at ", moment(state.reload.at, state.now), "."]);
  // Summaries change every second, which is too often to be read aloud.
  setText(byId("announcement"), troubleInWords(state) || state.summary);
  holdInView(() => {
    show(byId("verdict"), verdict(state, [...down, ...degraded]), state.notices && el("div.notices", state.notices.map(notice)));
    show(byId("tally"), Object.entries({ down, degraded, healthy }).map(([status, list]) =>
      list.length > 0 && el(`span.${status}`, icon(status), `${number(list.length)} ${status}`)));
    renderRows();
  });
  showEffect();
}

// holdInView makes a change, and scrolls so that the button in use stays where
// it was, though its row may have sorted elsewhere. The top of the page stays
// in view unless that would lose an override's button.
function holdInView(change) {
  const button = asking?.button ?? document.activeElement;
  const inView = () => button.getBoundingClientRect().bottom > 0 && button.getBoundingClientRect().top < innerHeight;
  const [held, top, atTop] = [byId("rows").contains(button) && inView(), button.getBoundingClientRect().top, scrollY === 0];
  change();
  if (held && button.isConnected && (!atTop || (button.dataset.action && !inView()))) scrollBy(0, button.getBoundingClientRect().top - top);
}

// overridesOf returns the circuits of a row that are overridden, each with its target.
function overridesOf(entry) {
  return [entry, ...(entry.keys?.worst ?? [])].filter((each) => each.circuit?.override).map(({ key }) => ({ pipeline: entry.name, key }));
}

function verdict(state, troubled) {
  const sentence = (entry) => el(`p.${entry.status}`, icon(entry.status), el("span", el("strong", el("bdi", entry.name)), predicate(entry)));
  const finder = (target) => el("button.link", { type: "button", "data-find": target.key === undefined ? target.pipeline : keyName(target.key) },
    el("bdi", targetName(target)));
  const forced = state.pipelines.flatMap(overridesOf);
  const rest = troubled.length - sentencesOnTop;
  return el(`div.verdict.${troubled[0]?.status ?? "healthy"}`,
    troubled.length === 0 && el("p.healthy", icon("healthy"), el("span", state.summary)),
    troubled.slice(0, sentencesOnTop).map(sentence),
    rest > 0 && el("p.rest", `And ${number(rest)} more in trouble, below.`),
    forced.length > 0 && el("p.aside", icon("forced"), el("span", "Overridden until reset: ",
      forced.slice(0, namesOnTop).map((target, i) => [i > 0 && ", ", finder(target)]),
      forced.length > namesOnTop && ` and ${number(forced.length - namesOnTop)} more, below`)));
}

function notice({ kind, summary, details }) {
  return el("div.notice.degraded", { "data-kind": kind }, icon("degraded"),
    el("div", el("p", `${summary}.`), details && el("ul", details.map((line) => el("li", el("code", line))))));
}

function renderRows() {
  const { state } = view;
  if (!state) return;
  const wanted = filterText();
  const matches = state.pipelines.filter((entry) => entry.name.toLowerCase().includes(wanted) || foundKeys(entry).length > 0);
  // A row that is being read stays, even if its recovery sorts it out of reach.
  const shown = matches.filter((entry, i) => i < view.rows || view.expanded.has(idOf(entry)) || overridesOf(entry).length > 0);
  const searching = wanted !== view.searched && state.pipelines.some((entry) => entry.keys);
  const nothing = !wanted ? "Pipelines appear here when they join the registry." : searching ? "Looking among the keys…" : "No name matches the filter.";
  show(byId("rows"), shown.map((entry) => row(entry, state, view.expanded.has(idOf(entry)))));
  show(byId("rest"),
    matches.length === 0 && el("p", nothing),
    shown.length < matches.length && el("p", `Showing ${number(shown.length)} of ${number(matches.length)}. `, el("button", { type: "button" }, "Show more")));
}

function toggle(id) {
  if (!view.expanded.delete(id)) view.expanded.add(id);
  renderRows();
}

byId("rows").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.key !== undefined) keepKey(button.dataset);
  if (button?.dataset.action) {
    confirmOverride(button);
  } else if (button?.dataset.key !== undefined) {
    toggle(keyId(button.dataset));
  } else if (target.closest(".glance") && (button || getSelection().isCollapsed)) {
    toggle(target.closest(".row").dataset.id);
  }
});

byId("rest").addEventListener("click", ({ target }) => {
  if (!target.closest("button")) return;
  const firstNew = view.rows;
  view.rows += rowsAtATime;
  renderRows();
  byId("rows").children[firstNew]?.querySelector("button").focus();
});

function applyFilter() {
  Object.assign(view, { rows: rowsAtATime, kept: [] });
  renderRows();
  clearTimeout(view.typing);
  if (view.state?.pipelines.some((entry) => entry.keys)) view.typing = setTimeout(refresh, 150);
}

byId("filter").addEventListener("input", applyFilter);

byId("verdict").addEventListener("click", ({ target }) => {
  const text = target.closest("button")?.dataset.find;
  if (text === undefined) return;
  byId("filter").value = text.slice(0, longestKeyAskedFor);
  byId("filter").focus();
  applyFilter();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, dialog")) {
    event.preventDefault();
    byId("filter").focus();
  }
});

watchConnection();
