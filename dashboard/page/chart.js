// The drawings: icons, meters and the chart of calls.
"use strict";

// Each state has a shape of its own, so that none is told by colour alone. A
// circuit's is a switch, as in a wiring diagram.
const iconPaths = {
  closed: "M3 6a2 2 0 1 0 .01 0M13 6a2 2 0 1 0 .01 0M5 8h6",
  half_open: "M3 9a2 2 0 1 0 .01 0M13 9a2 2 0 1 0 .01 0M4.8 10l7.2-4.5",
  open: "M3 10a2 2 0 1 0 .01 0M13 10a2 2 0 1 0 .01 0M4 10.2L8.5 2",
  down: "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
  degraded: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  healthy: "M8 1.5a6.5 6.5 0 1 0 .01 0M5.2 8.2l2 2 3.6-4",
  forced: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  holding: "M5.5 3.5v9M10.5 3.5v9",
  more: "M6 4l4 4-4 4",
};

const icon = (name) => el(`svg.icon.icon-${name}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, el("path", { d: iconPaths[name] }));

// meter is a bar filled to a share, with a tick at the threshold if there is one.
function meter(share, threshold) {
  const at = (x) => `${100 * Math.min(x, 1)}%`;
  return el("svg.meter", { "aria-hidden": "true" },
    el("rect.track", { y: 2, width: "100%", height: 4, rx: 2 }),
    el("rect.fill", { y: 2, width: at(share), height: 4, rx: 2 }),
    threshold > 0 && el("line", { x1: at(threshold), x2: at(threshold), y2: 8 }));
}

const chartSteps = 60;
const outcomes = { failure: "failed", rejected: "refused", cancelled: "cancelled", success: "succeeded" };

// bars has the calls of each step. The last is still being filled, so it is
// left out until it has lasted long enough to give a rate.
function bars(history) {
  const list = Array.from({ length: history.steps }, (_, i) => {
    const seconds = i < history.steps - 1 ? history.step : history.last_step;
    const calls = Object.keys(outcomes).map((outcome) => [outcome, history[outcome]?.[i] ?? 0]);
    const rate = calls.reduce((sum, [, n]) => sum + n, 0) / Math.max(seconds, 1);
    return { place: chartSteps - history.steps + i, seconds, calls, rate };
  });
  return list.filter((bar) => bar.seconds >= 1);
}

const peakOf = (list) => Math.max(0, ...list.map((bar) => bar.rate));

// chart stacks calls a second by outcome. The size is about that at which it is
// shown, so that the hatching of refused calls is stretched little.
function chart(list, { width, height, labelled }) {
  const [pitch, peak] = [width / chartSteps, peakOf(list)];
  const gap = pitch >= 5 ? 1 : 0;
  const paths = Object.fromEntries(Object.keys(outcomes).map((outcome) => [outcome, ""]));
  for (const bar of list) {
    let top = height - 1;
    for (const [outcome, n] of bar.calls.filter(([, n]) => n > 0)) {
      const tall = Math.max(((height - 4) * n) / bar.seconds / peak, 1);
      top -= tall;
      paths[outcome] += `M${bar.place * pitch} ${top.toFixed(1)}h${pitch - gap}v${tall.toFixed(1)}h${gap - pitch}z`;
    }
  }
  const totals = list.reduce((sums, bar) => sums.map(([outcome, n], i) => [outcome, n + bar.calls[i][1]]),
    Object.keys(outcomes).map((outcome) => [outcome, 0]));
  return el("svg.chart", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": `Last 5 minutes: ${callsInWords(totals)}` },
    el("rect.axis", { y: height - 1, width, height: 1 }),
    Object.entries(paths).map(([outcome, d]) => d !== "" && el(`path.${outcome}`, { d })),
    labelled && list.map((bar) => el("rect.step", { x: bar.place * pitch, width: pitch, height },
      el("title", `${callsInWords(bar.calls)} in ${span(bar.seconds)}`))));
}

function callsInWords(calls) {
  return calls.filter(([, n]) => n > 0).map(([outcome, n]) => `${number(n)} ${outcomes[outcome]}`).join(", ") || "no calls";
}
