// All that is known of a pipeline or a group, under its row.
"use strict";

function detail(entry, state) {
  return el("div.detail",
    entry.keys && keysPanel(entry, state),
    callsPanel(entry, state.now),
    entry.circuit && panel("circuit", "Circuit", circuitFacts(entry, state.now), state.overrides && overrideButtons({ pipeline: entry.name })),
    entry.circuit && changesPanel(entry.circuit, state.now),
    entry.targets && targetsPanel(entry.targets, state.now),
    entry.policies && panel("policies", "Policies", policyTable(entry.policies), lostAnswers(entry)));
}

const lostAnswers = ({ idempotent, policies }) => policies.some(({ name }) => name === "retry") && el("p.quiet", idempotent
  ? "Idempotent: a call whose answer is lost, as in a timeout or a reset, may be retried."
  : "Not idempotent: a call whose answer is lost, as in a timeout or a reset, is retried only if it is known to be safe.");

const panel = (id, title, ...content) => el(`section.panel.${id}`, { "data-id": id }, el("h3", title), content);

const facts = (...pairs) => el("dl.facts", pairs.filter(Boolean).map(([term, ...value]) => [el("dt", term), el("dd", value)]));

function callsPanel({ history, calls, recent, last_error: error, last_refusal: refusal }, now) {
  const list = bars(history);
  const { latency } = recent;
  return panel("calls", "Calls",
    el("figure",
      chart(list, { width: 420, height: 84, labelled: true }),
      el("figcaption", el("span", "5 min ago"), el("span", `peak ${perSecond(peakOf(list), 1)}`), el("span", "now"))),
    facts(
      ["In all", totalsInWords(calls)],
      latency && ["Latency", ["p50", "p90", "p99"].map((q) => `${delay(latency[q])} ${q}`).join(", ")],
      error && ["Last error", errorInWords(error), `, ${age(error.at, now)} ago`],
      refusal && ["Last refusal", errorInWords(refusal), `, ${age(refusal.at, now)} ago`]));
}

const totalsInWords = (calls) => callsInWords(["success", "failure", "rejected", "cancelled"].map((outcome) => [outcome, calls[outcome]]));

function circuitFacts({ state, circuit }, now) {
  const { outage, override, fleet, shared, window, learnt, suspicion } = circuit;
  const origin = (operator, since) => [operator && [", by ", el("bdi", operator)], since && [", at ", moment(since, now)]];
  return facts(
    ["State", stateNames[state], " since ", moment(circuit.since, now)],
    override && ["Override", override.fleet ? "For the fleet" : "For this replica", origin(override.operator, override.since),
      ", until it is reset", outage && `; ${refusalsInWords(override)}`],
    hadOutage(circuit) && ["Outage", "Since ", moment(outage.since, now), `, ${refusalsInWords(outage)}`, override && " before the override"],
    hadOutage(circuit) && ["Opened by", whyOpen(outage)],
    circuit.next_probe && ["Next probe", moment(circuit.next_probe, now)],
    suspicion && ["Suspicion", "Since ", moment(suspicion.since, now), `: ${suspicionInWords(suspicion)}, and no success`],
    learnt && ["Learnt", `An answer takes ${delay(learnt.answer)}, and is overdue after ${delay(learnt.overdue)}; ${percent(learnt.bad_share)} of attempts fail or are overdue`],
    !outage && Object.keys(circuit.opens_at).length > 0 && ["Window", `${plural(window.calls, "call")}, ${percent(window.failure_rate)} failed`,
      circuit.opens_at.slow_rate && `, ${percent(window.slow_rate)} slow (it opens at ${percent(circuit.opens_at.slow_rate)})`],
    shared && ["Shared with", el("bdi", sharersInWords(shared))],
    fleet && ["Fleet", fleet.linked ? `Link up; ${fleetInWords(fleet)}` : capitalised(fleetInWords(fleet))],
    fleet?.linked && ["Quorum", `${plural(fleet.votes, "replica")} opened on their own evidence; it takes ${number(fleet.quorum)} to open all`,
      fleet.prober && ". This one probes for the fleet"],
    fleet?.override && !override?.fleet && ["Note", `This replica is not following the fleet's override: ${spaced(fleet.override)}`,
      origin(fleet.override_operator, fleet.override_since)]);
}

function changesPanel({ changes }, now) {
  if (!changes) return panel("changes", "Changes of state", el("p.quiet", "None since it started."));
  return panel("changes", "Changes of state",
    el("ol", { tabindex: 0, "aria-label": "Changes of state, latest first" }, changes.toReversed().map((change) => el("li",
      moment(change.at, now), el(`span.to.${change.to}`, icon(change.to), stateNames[change.to]), el("span.quiet", causeInWords(change.cause),
        change.repeats && `, ${number(change.repeats + 1)} times in all`)))));
}

function targetsPanel(targets, now) {
  const cell = (label, text) => el("td", { "data-label": Boolean(text) && label }, text);
  return panel("targets", "Targets", el("table",
    el("thead", el("tr", ["Target", "State", "In flight", "Usual answer"].map((title) => el("th", { scope: "col" }, title)))),
    el("tbody", targets.map(({ name, state, cause, since, in_flight: inFlight, usual }) => el("tr",
      el("th", { scope: "row" }, el("bdi", name)),
      cell("State", [capitalised(spaced(state)), cause && el("span.quiet", ` (${spaced(cause)} since `, moment(since, now), ")")]),
      cell("In flight", number(inFlight)),
      cell("Usual answer", usual && delay(usual)))))));
}

const pair = (name, value) => el("span.pair", el("span.quiet", name), " ", el("span", value));

// A level with states, such as a breaker's, is mostly noughts, which are left out.
function levels(list, prefix = "") {
  const shown = list.filter((level) => !level.state || level.value !== 0);
  const isAlone = (name) => shown.filter((level) => level.name === name).length === 1;
  return shown.map(({ name, state, value }) =>
    pair(prefix + name, state ? (value === 1 && isAlone(name) ? state : `${state} ${number(value)}`) : number(value)));
}

function policyTable(policies) {
  const column = (label, items) => el("td", { "data-label": items.length > 0 && label }, items);
  const decisions = (list) => list.map(({ name, count, figures }) => el("span.decision", pair(name, number(count)),
    figures && el("small", "last: ", figures.map((figure) => `${figure.name} ${rounded(figure.value)}`).join(", "))));

  return el("table",
    el("thead", el("tr", ["Policy", "Settings", "Levels", "Decisions"].map((title) => el("th", { scope: "col" }, title)))),
    el("tbody", policies.map((policy) => el("tr",
      el("th", { scope: "row" }, policy.name),
      column("Settings", (policy.settings ?? []).map(({ name, value }) => pair(name, value))),
      column("Levels", levels(policy.levels ?? [])),
      column("Decisions", decisions(policy.decisions ?? []))))));
}

// rounded shortens a number or a duration such as "4.998512337s".
const rounded = (value) => value.replace(/^([\dhm]+\.\d\d)\d+([nµm]?s)?$/, "$1$2");
