// Polling, and telling whether what is shown is live. That goes by its age, and
// not by whether a request has failed: one may hang, or never be made.
"use strict";

const hiddenPause = 15000;
// Figures are stale when the next ones are this late.
const allowedDelay = 3000;

const connection = {
  asked: null, // when the state that is shown was asked for; its answer may have been held up
  waiting: null, // when the oldest request with no answer was made
  problem: null,
  frozen: false,
  poll: 0,
  timer: 0,
};

// Neither clock is enough: one may stop while the computer sleeps, and the other may be set back.
const instant = () => ({ wall: Date.now(), steady: performance.now() });
const elapsed = ({ wall, steady }) => Math.max(Date.now() - wall, performance.now() - steady);

// A large registry is asked less often.
const visiblePause = () => Math.max(1000, 3 * (view.state?.pipelines.length ?? 0));

// ask makes a request to the page's own path, the only one sure to be ours. A
// redirect leads to a login page, which the page's policy could not fetch.
const ask = (query, options) =>
  fetch(location.origin + location.pathname + query, { ...options, redirect: "manual", signal: AbortSignal.timeout(8000) });

const isOurs = (response) => response.headers.has("Seawall-Dashboard");

// wantsLogin is for a response that is not the one hoped for.
const wantsLogin = (response) => response.type === "opaqueredirect" || (!isOurs(response) && (response.ok || [401, 403].includes(response.status)));

const silence = { text: "The service does not answer." };

// fetchState returns either a state or a problem.
async function fetchState(search) {
  try {
    const response = await ask(`?file=state.json&${search}`);
    const text = await response.text();
    const state = response.ok && parse(text);
    if (state?.pipelines) return { state };
    if (wantsLogin(response)) return { problem: { text: "Your login seems to have expired: sign in again.", login: true } };
    return { problem: { text: `The service answers with HTTP ${response.status}.` } };
  } catch {
    return { problem: silence };
  }
}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

async function refresh() {
  clearTimeout(connection.timer);
  const [poll, asked, wanted] = [++connection.poll, instant(), filterText()];
  connection.waiting ??= asked;
  showConnection();
  const { state, problem } = await fetchState(keySearch(wanted));
  if (poll !== connection.poll) return; // a later one has been asked for

  Object.assign(connection, { problem, waiting: null }, state && { asked });
  if (state) Object.assign(view, { state, searched: wanted });
  connection.timer = setTimeout(refresh, document.hidden ? hiddenPause : visiblePause());
  showConnection();
  if (state) render();
}

const olderThan = (pause) => connection.frozen || elapsed(connection.asked) > pause + allowedDelay;

function showConnection() {
  const { asked, waiting, problem } = connection;
  const overdue = waiting !== null && elapsed(waiting) > 1000;
  if (!asked && !problem) return;
  const live = !problem && !olderThan(visiblePause());
  const [asOf, old] = asked ? [timeOfDay(new Date(view.state.now)), span(elapsed(asked) / 1000)] : [];

  document.body.dataset.connection = live ? "live" : problem ? "lost" : "stale";
  setText(byId("connection"), live ? `Live, ${asOf}` : asked ? `Not live, ${old} old` : "Not live");
  // A tab that has just come back is grey, but needs no banner unless its answer is slow.
  byId("lost").hidden = live || !(problem || overdue);
  setText(byId("lost-title"), problem?.login ? "Signed out." : problem ? "Connection lost." : "Not live.");
  setText(byId("lost-detail"), [
    problem?.text ?? "The service is slow to answer.",
    asked && `This is how things stood at ${asOf}, ${old} ago.`,
    problem && !problem.login && "Trying again…",
  ].filter(Boolean).join(" "));
  byId("sign-in").hidden = !problem?.login;

  // The title is all that is seen of a hidden tab, and may be as old as its polls.
  const current = live || (!problem && document.hidden && !olderThan(hiddenPause));
  const title = [current ? troubleInWords(view.state) : "Not live", view.state?.title, "Seawall"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
}

function watchConnection() {
  setInterval(showConnection, 250);
  document.addEventListener("visibilitychange", refresh);
  // No script runs in a frozen tab, so it must say beforehand that it is not live.
  document.addEventListener("freeze", () => {
    connection.frozen = true;
    showConnection();
  });
  document.addEventListener("resume", () => {
    Object.assign(connection, { frozen: false, waiting: null });
    refresh();
  });
  byId("sign-in").addEventListener("click", () => location.reload());
  refresh();
}
