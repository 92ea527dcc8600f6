// What an override will do to a circuit as it stands, so that the page promises
// nothing that the fleet would undo.
"use strict";

const actions = {
  force_open: {
    label: "Force open",
    question: (name) => ["Force ", name, " open?"],
    doing: (name) => ["forcing ", name, " open"],
    done: "was forced open",
    effect: "Every call will be refused, with no probes, until someone resets it.",
  },
  force_closed: {
    label: "Force closed",
    question: (name) => ["Force ", name, " closed?"],
    doing: (name) => ["forcing ", name, " closed"],
    done: "was forced closed",
    effect: "The circuit will let every call through, however many fail, until someone resets it.",
  },
  reset: {
    label: "Reset",
    question: (name) => ["Reset ", name, "?"],
    doing: (name) => ["resetting ", name],
    done: "was reset",
    effect: "Any override is lifted. The circuit closes and forgets its failures, so calls go through at once.",
  },
};

// undoing says why an override will not have its usual effect, if it will not.
function undoing(action, scope, fleet) {
  if (!fleet) return null;
  if (scope === "fleet") return fleet.linked ? null : "The link to the fleet is down, so this order cannot be sent. You can still override this replica.";
  if (action !== "reset") return null;
  const when = fleet.linked ? "at once" : "when its link is back";
  if (fleet.override) {
    const result = fleet.override === "force_open" ? `open again ${when}, and go on refusing every call` : `closed again ${when}`;
    return `The fleet's override stays, so this replica will be forced ${result}. Only a reset of the whole fleet lifts it.`;
  }
  if (fleet.open_for_all) {
    return `The fleet holds this circuit open, so this replica will open again ${when}. To let calls through, force it closed, or reset the whole fleet.`;
  }
  return null;
}

// sideEffects returns sentences about what else an override reaches.
function sideEffects(action, scope, circuit) {
  return [
    scope === "replica" && action !== "reset" && circuit?.fleet?.override && "On this replica it outranks the fleet's override, until the fleet's next order.",
    circuit?.shared && `It also applies to ${sharersInWords(circuit.shared)}, on the same circuit.`,
  ].filter(Boolean);
}

// Only a reset of the fleet lifts the fleet's override.
const usualScope = (circuit) => (circuit?.override?.fleet ? "fleet" : "replica");
