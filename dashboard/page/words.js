// Numbers, times and states, as people say them.
"use strict";

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const number = formatter();
const twoFigures = formatter({ maximumSignificantDigits: 2 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const short = (n) => (n < 1e6 ? number(n) : compact(n));
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

function perSecond(count, seconds) {
  const rate = count / Math.max(seconds, 1);
  return `${rate < 10 ? twoFigures(rate) : short(Math.round(rate))}/s`;
}

function delay(seconds) {
  if (seconds >= 0.995) return `${twoFigures(seconds)} s`;
  if (seconds >= 0.0000995) return `${twoFigures(seconds * 1e3)} ms`;
  return `${twoFigures(seconds * 1e6)} µs`;
}

function span(seconds) {
  const s = Math.floor(Math.max(seconds, 0));
  const [m, h, d] = [60, 3600, 86400].map((unit) => Math.floor(s / unit));
  if (d > 0) return `${d} d ${h % 24} h`;
  if (h > 0) return `${h} h ${m % 60} min`;
  return m > 0 ? `${m} min` : `${s} s`;
}

// Ages are by the server's clock, which need not agree with the browser's.
const age = (time, now) => span((Date.parse(now) - Date.parse(time)) / 1000);

const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" }).format;
const dateAndTime = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" }).format;

function moment(time, now) {
  const at = new Date(time);
  const today = at.toDateString() === new Date(now).toDateString();
  return el("time", { datetime: time, title: dateAndTime(at) }, today ? timeOfDay(at) : dateAndTime(at));
}

const spaced = (name) => name.replaceAll("_", " ");

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const keyName = (key) => key || "(empty)";

const stateNames = { closed: "Closed", open: "Open", half_open: "Half-open" };

const causes = {
  failure_rate: "too many calls failed",
  slow_rate: "too many calls were slow",
  consecutive_failures: "too many calls failed in a row",
  all_failing: "every attempt was failing",
  no_answer: "nothing was coming back",
  probe_failed: "a probe failed",
  wait_over: "the wait was over",
  probes_succeeded: "the probes succeeded",
  forced: "an override",
  reset: "a reset",
  peers_opened: "a quorum of replicas found it failing",
  peers_recovered: "the fleet's probes succeeded",
  peers_forced: "an override for the fleet",
  peers_reset: "a reset for the fleet",
};

const causeInWords = (cause) => causes[cause] ?? spaced(cause);

// hadOutage is false of a circuit that only an override has opened.
const hadOutage = (circuit) => Boolean(circuit?.outage) && !["forced", "peers_forced"].includes(circuit.outage.cause);

// whyOpen has the figures that opened a circuit, as they were then.
function whyOpen({ cause, evidence, suspicion }) {
  if (suspicion) return `${causeInWords(cause)} (${suspicionInWords(suspicion)})`;
  const share = (what) => `${percent(evidence[cause])} of ${plural(evidence.calls, "call")} ${what} (the limit was ${percent(evidence.threshold)})`;
  switch (evidence && cause) {
    case "failure_rate":
      return share("failed");
    case "slow_rate":
      return share("were slow");
    case "consecutive_failures":
      return `${plural(evidence.consecutive_failures, "call")} failed in a row`;
    default:
      return causeInWords(cause);
  }
}

function suspicionInWords({ failed, overdue }) {
  return [failed > 0 && `${number(failed)} failed`, overdue > 0 && `${number(overdue)} overdue`].filter(Boolean).join(", ");
}

const refusalsInWords = ({ refused, for_all_sharers: all }) => `${plural(refused, "call")} refused${all ? " among all that share it" : ""}`;

const sharersInWords = ({ names, others }) => names.join(", ") + (others > names.length ? ` and ${number(others - names.length)} more` : "");

// These types are what errors.New and fmt.Errorf make, and tell nothing.
const namelessErrors = ["*errors.errorString", "*errors.joinError", "*fmt.wrapError", "*fmt.wrapErrors"];

function errorInWords({ type, text }) {
  const shown = text && el("span.error-text", text);
  if (namelessErrors.includes(type)) return shown || el("span", { title: "dashboard.WithErrorText shows its text" }, "unnamed, with its text hidden");
  return [/^[a-z_]+$/.test(type) ? spaced(type) : el("code", type), shown && [": ", shown]];
}

function fleetInWords(fleet) {
  if (!fleet.linked) return "link down, deciding alone";
  const parts = ["open", "half_open", "closed"].filter((state) => fleet[state] > 0);
  return parts.map((state) => `${number(fleet[state])} ${stateNames[state].toLowerCase()}`).join(", ") || "link up";
}
