// The buttons that override a circuit, the question that each asks first, and the answer.
"use strict";

// asking is the question in the open dialog. An answer that comes for any other
// leaves the dialog alone.
let asking = null;

const targetName = ({ pipeline, key }) => (key === undefined ? pipeline : `${pipeline} [${keyName(key)}]`);
const chosenScope = () => byId("confirm").querySelector("input:checked").value;

function circuitOf({ pipeline, key }) {
  const named = view.state.pipelines.filter((entry) => entry.name === pipeline);
  return (key === undefined ? named : named.flatMap(listedKeys)).find((each) => each.key === key && each.circuit)?.circuit;
}

function overrideButtons({ pipeline, key }) {
  return el("div.buttons", { "data-id": "buttons" }, Object.entries(actions).map(([action, { label }]) =>
    el("button", { type: "button", "data-action": action, "data-pipeline": pipeline, "data-key": key }, label)));
}

function confirmOverride(button) {
  asking = { ...button.dataset, button, sending: false };
  const { label, question } = actions[asking.action];
  show(byId("confirm-title"), question(el("bdi", targetName(asking))));
  setText(byId("confirm-yes"), label);
  setText(byId("confirm-error"), "");
  byId("confirm").querySelector(`input[value=${usualScope(circuitOf(asking))}]`).checked = true;
  showEffect();
  button.focus({ preventScroll: true }); // not every browser does on a click, and the dialog gives it back
  byId("confirm").showModal();
}

// showEffect keeps the dialog true while the circuit changes behind it.
function showEffect() {
  if (!asking) return;
  const { action, sending } = asking;
  const [circuit, scope] = [circuitOf(asking), chosenScope()];
  const undone = undoing(action, scope, circuit?.fleet);
  byId("confirm-scope").hidden = !circuit?.fleet && scope === "replica";
  byId("confirm-effect").classList.toggle("warning", Boolean(undone));
  setText(byId("confirm-effect"), [undone ?? actions[action].effect, ...sideEffects(action, scope, circuit)].join(" "));
  // A disabled button would drop the focus.
  byId("confirm-yes").setAttribute("aria-disabled", String(sending));
  setText(byId("confirm-no"), sending ? "Close" : "Cancel");
  setText(byId("confirm-progress"), sending ? "Sent, and waiting for the answer. Closing this does not take it back." : "");
}

function closeDialog() {
  asking = null;
  byId("confirm").close();
}

async function submitOverride() {
  const question = asking;
  if (question.sending) return;
  const { action, pipeline, key } = question;
  const [scope, fleet] = [chosenScope(), circuitOf(question)?.fleet];
  question.sending = true;
  setText(byId("confirm-error"), "");
  showEffect();

  const problem = await sendOverride(new URLSearchParams({ action, pipeline, scope, ...(key !== undefined && { key }) }));
  question.sending = false;
  const name = el("strong", el("bdi", targetName(question)));
  if (!problem) {
    if (question === asking) closeDialog();
    const undone = scope === "replica" && undoing(action, scope, fleet);
    const where = !fleet ? "" : scope === "fleet" ? " for the whole fleet" : " on this replica";
    tell(undone ? "degraded" : "healthy", name, ` ${actions[action].done}${where}. `, undone);
  } else if (question === asking) {
    setText(byId("confirm-error"), problem);
  } else {
    tell("down", "There was a problem ", actions[action].doing(name), `. ${problem}`);
  }
  showEffect();
  refresh();
}

// sendOverride returns what went wrong, if anything did.
async function sendOverride(form) {
  const unknown = "so this may or may not have been done. Check the circuit's state.";
  try {
    const response = await ask("", { method: "POST", body: form });
    if (response.status === 204) return null;
    if (isOurs(response)) return `${capitalised((await response.text()).trim())}.`;
    if (response.status === 403) return "Nothing was changed: a proxy in front of the service forbade it (HTTP 403). You may need to reload the page, and sign in again.";
    if (wantsLogin(response)) return "Nothing was changed: your login seems to have expired. Reload the page to sign in again.";
    if (response.status < 500) return `Nothing was changed: a proxy in front of the service refused it (HTTP ${response.status}).`;
    return `A proxy answered in the service's place (HTTP ${response.status}), ${unknown}`;
  } catch {
    return `No answer came, ${unknown}`;
  }
}

// tell shows a message at the foot of the window. Bad news stays until it is dismissed.
function tell(status, ...words) {
  const dismiss = el("button", { type: "button" }, "Dismiss");
  const message = el(`div.message.${status}`, icon(status), el("p", words), dismiss);
  dismiss.addEventListener("click", () => message.remove());
  byId("messages").querySelector(".healthy")?.remove();
  byId("messages").append(message);
  if (status === "healthy") setTimeout(() => message.remove(), 10000);
}

byId("confirm-yes").addEventListener("click", submitOverride);
byId("confirm-no").addEventListener("click", closeDialog);
byId("confirm-scope").addEventListener("change", showEffect);
// This is for Escape. The event comes late, when another question may be open.
byId("confirm").addEventListener("close", ({ target }) => {
  if (!target.open) asking = null;
});
