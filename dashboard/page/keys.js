// The keys of a group. The server lists those in trouble, and any that the page asks for.
"use strict";

// These keep the address of a poll within what proxies accept.
const keysKept = 5;
const longestKeyAskedFor = 200;

const keyId = ({ pipeline, key }) => JSON.stringify([pipeline, key]);
const listedKeys = ({ keys }) => [...(keys?.worst ?? []), ...(keys?.others ?? [])];
const isKept = (target) => view.kept.some((kept) => keyId(kept) === keyId(target));

function keepKey({ pipeline, key }) {
  if (key.length <= longestKeyAskedFor && !isKept({ pipeline, key })) view.kept = [...view.kept, { pipeline, key }].slice(-keysKept);
}

function keySearch(wanted) {
  return new URLSearchParams([["find", wanted.slice(0, longestKeyAskedFor)], ...view.kept.map(({ pipeline, key }) => [`keep.${pipeline}`, key])]);
}

function foundKeys(entry) {
  const wanted = filterText();
  return wanted ? listedKeys(entry).filter(({ key }) => keyName(key).toLowerCase().includes(wanted)) : [];
}

function keysPanel(entry, state) {
  const { keys } = entry;
  const found = foundKeys(entry);
  const shown = found.length > 0 ? found : listedKeys(entry);
  const unlisted = found.length > 0 ? (keys.matches ?? 0) - found.length : keys.total - shown.length;
  const troubled = found.length > 0 ? 0 : keys.troubled - shown.filter((key) => key.status !== "healthy").length;
  return panel("keys", found.length > 0 ? "Keys that match" : "Keys",
    keys.fleet && el("p", { "data-id": "fleet" }, pair("Fleet:", groupFleetInWords(keys.fleet))),
    el("ul", { "data-id": "list" }, shown.map((key) => keyItem(key, { pipeline: entry.name, key: key.key }, state))),
    unlisted > 0 && el("p.quiet", found.length > 0
      ? `And ${number(unlisted)} more: type more of the key.`
      : `Not listed: ${plural(unlisted, "key")}, ${troubled > 0 ? number(troubled) : "none"} in trouble. The filter finds any key.`),
    keys.total === 0 && el("p.quiet", "None has been used yet."));
}

function keyItem(key, target, state) {
  const expanded = view.expanded.has(keyId(target));
  return el("li.key", { "data-id": `key:${key.key}` },
    key.circuit ? badge(key) : el(`span.badge.${key.status}`, icon(key.status), capitalised(key.status)),
    el("p",
      el("button.key-name", { type: "button", "aria-expanded": String(expanded), "data-pipeline": target.pipeline, "data-key": key.key },
        icon("more"), el("bdi", keyName(key.key))),
      predicate(key), el("span.below", keyFacts(key))),
    state.overrides && key.circuit && overrideButtons(target),
    expanded && el("div.key-detail", { "data-id": "detail" },
      key.circuit && [panel("circuit", "Circuit", circuitFacts(key, state.now)), changesPanel(key.circuit, state.now)],
      panel("policies", "Policies", policyTable(key.policies))));
}

function keyFacts({ circuit, policies, calls }) {
  return [
    hadOutage(circuit) && pair("Opened:", whyOpen(circuit.outage)),
    hadOutage(circuit) && circuit.outage.error && pair("Error:", errorInWords(circuit.outage.error)),
    circuit?.fleet?.linked && pair("Fleet:", fleetInWords(circuit.fleet)),
    calls.total > 0 && pair("Calls:", totalsInWords(calls)),
    policies.filter((policy) => policy.levels && policy.name !== "breaker").map((policy) => levels(policy.levels, `${policy.name} `)),
  ];
}

function groupFleetInWords(fleet) {
  if (!fleet.linked) return fleetInWords(fleet);
  return `link up, ${plural(fleet.replicas, "replica")}${fleet.open_elsewhere > 0 ? `; ${plural(fleet.open_elsewhere, "key")} open elsewhere` : ""}`;
}
