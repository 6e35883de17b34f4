// What a person can do to a machine.

import { ask, choice, field, h, tell } from "./dom.js";
import { call, command, may, post, session } from "./server.js";
import { amount, duration } from "./words.js";

// Without a false alarm, the 95% bound falls to the budget after this many of its intervals.
const INTERVALS_TO_PROVE = 3;
const WEEK_S = 604_800;

export const noteField = (value = "") => field("Note", h("input", { name: "note", maxLength: 1000, value, autocomplete: "off" }));

export function machineButtons(machine, armed) {
  const button = (text, dialog) => {
    const open = () => call("GetMachineState", { machine }).then(({ state }) => dialog(state), (error) => tell(text, error.message));
    return h("button", { onclick: open }, text);
  };
  return [
    may("operator") && session.demo?.machines.includes(machine) && button("Inject a fault", inject),
    may("operator") && [button("Tool replaced", replaceTool), button("Sensor remounted", remount)],
    may("engineer") && (armed ? button("Disarm", disarm) : button("Arm", arm)),
  ];
}

function inject({ machine }) {
  const faults = choice("fault", session.demo.faults.map((name) => [name, name.replace("-", " ")]));
  ask("Inject a fault", field("Simulated, for some seconds", faults), "Inject", ({ fault }) => post("inject", { machine, fault }));
}

function replaceTool({ machine, tools, latest }) {
  const inUse = latest?.context?.tool;
  const names = [...new Set([...(latest ? [inUse ?? ""] : []), ...tools.map((each) => each.tool)])];
  const options = (names.length ? names : [""]).map((name) => [name, name || "the only one"]);
  const content = [h("p", "Its wear starts again, and its warning closes."), field("Tool", choice("tool", options, inUse)), noteField()];
  ask("Tool replaced", content, "Confirm", ({ tool, note }) =>
    command("ReportEvent", { machine, note, event: { toolReplaced: { tool } } }),
  );
}

function remount({ machine, channels }) {
  const options = [["", "all"], ...channels.map(({ name }) => [name, name])];
  const content = [h("p", "The count of false alarms starts again."), field("Channel", choice("channel", options)), noteField()];
  ask("Sensor remounted", content, "Confirm", ({ channel, note }) =>
    command("ReportEvent", { machine, note, event: { sensorRemounted: { channel } } }),
  );
}

function arm({ machine, observed }) {
  const content = [h("p", "Its decisions and alarms will reach the PLC and the webhook."), observed && rateOf(observed), noteField()];
  ask(`Arm ${machine}`, content, "Arm", ({ note }) => command("SetArmed", { machine, note, armed: true }));
}

function disarm({ machine, observed }) {
  const content = [h("p", "It will be display-only: nothing reaches the PLC or the webhook."), observed && rateOf(observed), noteField()];
  ask(`Disarm ${machine}`, content, "Disarm", ({ note }) => command("SetArmed", { machine, note, armed: false }));
}

function rateOf({ watchedS, falseAlarms, perWeek, upperPerWeek, budgetPerWeek }) {
  const weekly = (rate) => (rate === undefined ? "not known" : `${amount(rate)} a week`);
  const rows = [
    ["Watched for", duration(watchedS)],
    ["Alarms not marked as true faults", falseAlarms],
    ["Observed rate", weekly(perWeek)],
    ["At most, with 95% confidence", weekly(upperPerWeek)],
    ["Budget", weekly(budgetPerWeek)],
  ];
  const proof = duration((INTERVALS_TO_PROVE * WEEK_S) / budgetPerWeek);
  const verdict = upperPerWeek <= budgetPerWeek
    ? h("p", "This shows that the machine keeps its budget.")
    : h("p.caution", `This does not show that the machine keeps its budget. That takes ${proof} of running without a false alarm.`);
  return [h("dl", rows.map(([name, value]) => [h("dt", name), h("dd", value)])), verdict];
}
