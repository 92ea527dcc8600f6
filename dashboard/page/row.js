// One line of the board: a pipeline or a group, at a glance.
"use strict";

const policyOf = (entry, name) => entry.policies?.find((policy) => policy.name === name);
const levelOf = (entry, policy, name) => policyOf(entry, policy)?.levels?.find((level) => level.name === name)?.value;

// A pipeline and a group may share a name.
const idOf = (entry) => `${entry.keys ? "group" : "pipeline"}:${entry.name}`;

function row(entry, state, expanded) {
  return el(`article.row.${entry.status}`, { "data-id": idOf(entry), "data-name": entry.name },
    el("div.glance",
      el("h2.name", el("button", { type: "button", "aria-expanded": String(expanded) }, icon("more"), el("bdi", entry.name))),
      stateCell(entry, state.now),
      el("div.cell.trend", chart(bars(entry.history), { width: 180, height: 34 })),
      failureCell(entry),
      cell("Calls", perSecond(entry.recent.total, entry.recent.seconds), `${short(entry.calls.total)} in all`),
      refusedCell(entry),
      retryCell(entry),
      bulkheadCell(entry),
      latencyCell(entry.recent.latency),
      note(entry)),
    expanded ? detail(entry, state) : foundKeys(entry).length > 0 && el("div.detail", keysPanel(entry, state)));
}

// A cell's tone is "quiet" for nothing to see, or "alarm".
function cell(label, value, below, tone) {
  return el("div.cell", { "data-tone": tone }, el("span.label", label), el("span.value", value), el("span.below", below));
}

const emptyCell = (label) => cell(label, "–", "", "quiet");

function badge({ state, circuit }) {
  const name = stateNames[state];
  if (circuit.override) return el(`span.badge.forced.${state}`, icon("forced"), `Forced ${name.toLowerCase()}`);
  if (circuit.suspicion) return el("span.badge.degraded", icon("holding"), "Holding");
  return el(`span.badge.${state}`, icon(state), name);
}

function stateCell(entry, now) {
  const { circuit, keys } = entry;
  let parts = [el("span.badge.none", policyOf(entry, "shadow_breaker") ? "Shadow only" : "No breaker")];
  if (circuit) {
    const since = (circuit.override ?? circuit.outage ?? circuit.suspicion ?? circuit).since;
    parts = [badge(entry), el("span.below", `${entry.state === "half_open" ? "down" : "for"} ${age(since, now)}`)];
  } else if (keys?.troubled > 0) {
    parts = [el(`span.badge.${entry.status}`, icon(entry.status), `${short(keys.troubled)} of ${short(keys.total)}`), el("span.below", "keys in trouble")];
  } else if (keys) {
    parts = [el("span.badge.closed", icon("healthy"), plural(keys.total, "key")), el("span.below", keys.full ? "the group is full" : "none in trouble")];
  }
  return el("div.cell.state", parts);
}

// failureCell has the breaker's own window if there is one, for that is what
// its threshold applies to.
function failureCell({ circuit, recent }) {
  const label = "Failure rate";
  const { failure_rate: threshold, consecutive_failures: streak } = circuit?.opens_at ?? {};
  const gauge = (value, limit, share, tick, alarm) =>
    cell(label, [value, el("small", limit)], meter(share, tick), alarm ? "alarm" : share === 0 && "quiet");
  if (threshold) {
    const rate = circuit.window.failure_rate;
    return gauge(percent(rate), ` limit ${percent(threshold)}`, rate, threshold, rate >= threshold);
  }
  if (streak) {
    const n = circuit.window.consecutive_failures;
    return gauge(number(n), ` of ${number(streak)} in a row`, n / streak, 1, n >= streak);
  }
  const tried = recent.success + recent.failure;
  const rate = recent.failure / tried;
  return tried > 0 ? gauge(percent(rate), "", rate, 0, rate >= 0.1) : emptyCell(label);
}

function refusedCell({ recent, calls }) {
  return cell("Refused", perSecond(recent.rejected, recent.seconds), `${short(calls.rejected)} in all`, recent.rejected > 0 ? "alarm" : "quiet");
}

function retryCell(entry) {
  if (!policyOf(entry, "retry")) return emptyCell("Retries");
  const { retries, seconds } = entry.recent;
  const budget = levelOf(entry, "retry", "budget");
  const below = budget === 0 ? "budget empty" : budget && `budget ${short(budget)}`;
  return cell("Retries", perSecond(retries, seconds), below, budget === 0 ? "alarm" : retries === 0 && "quiet");
}

function bulkheadCell(entry) {
  const [active, limit, queued] = ["active", "limit", "queued"].map((name) => levelOf(entry, "bulkhead", name));
  if (limit === undefined) return policyOf(entry, "bulkhead") ? cell("Bulkhead", "by key", "", "quiet") : emptyCell("Bulkhead");
  return cell("Bulkhead", [short(active), el("small", ` of ${short(limit)}`)],
    queued > 0 ? `${short(queued)} queued` : meter(active / limit), active >= limit ? "alarm" : active === 0 && "quiet");
}

function latencyCell(latency) {
  if (!latency) return emptyCell("Latency");
  return cell("Latency", [delay(latency.p50), el("small", " p50")], `${delay(latency.p99)} p99`);
}

// note says what is wrong, under the figures.
function note(entry) {
  const items = [trouble(entry), remarks.map((remark) => remark(entry)).filter(Boolean).map((words) => el("span", words))].flat(Infinity).filter(Boolean);
  return items.length > 0 && el("p.note", items);
}

function trouble(entry) {
  const { circuit, keys, recent, last_error: error, last_refusal: refusal } = entry;
  if (keys?.troubled > 0) {
    const named = keys.worst.slice(0, 5);
    return [named.map((key) => el("span.chip", icon(key.circuit?.override ? "forced" : key.status), el("bdi", keyName(key.key)))),
      keys.troubled > named.length && el("span", `and ${number(keys.troubled - named.length)} more`)];
  }
  if (circuit?.outage && !circuit.override) {
    return [el("span", "Opened: ", whyOpen(circuit.outage)), circuit.outage.error && el("span", "Error: ", errorInWords(circuit.outage.error))];
  }
  return entry.status !== "healthy" && [
    el("span.chip", icon(entry.status), capitalised(predicate(entry).trimStart())),
    error && recent.failure > 0 && el("span", "Error: ", errorInWords(error)),
    refusal && recent.rejected > 0 && el("span", "Refusal: ", errorInWords(refusal)),
  ];
}

// Each remark returns words about an entry, whatever its status, or nothing.
const remarks = [
  (entry) => {
    const shadow = policyOf(entry, "shadow_breaker")?.levels?.find((level) => level.name === "state" && level.value === 1 && level.state !== "closed");
    return shadow && `The shadow breaker would be ${stateNames[shadow.state].toLowerCase()}`;
  },
  (entry) => levelOf(entry, "chaos", "allowed") === 1 && "Chaos is switched on",
  ({ circuit }) => circuit?.outage && circuit.shared && `Shared with ${sharersInWords(circuit.shared)}`,
  ({ circuit: { fleet } = {} }) => fleet && (!fleet.linked || fleet.open + fleet.half_open > 0) && `Fleet: ${fleetInWords(fleet)}`,
  ({ keys }) => keys?.fleet && (!keys.fleet.linked || keys.troubled + keys.fleet.open_elsewhere > 0) && `Fleet: ${groupFleetInWords(keys.fleet)}`,
  ({ keys }) => keys?.full && `Full: ${plural(keys.dropped, "key")} dropped to make room`,
];

// predicate is a summary without the name that it starts with.
const predicate = ({ name, key, summary }) => summary.slice((name ?? keyName(key)).length);
