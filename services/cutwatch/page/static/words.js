// How statuses, times and amounts are put. Each status has its own word and shape, beside its colour.

import { h } from "./dom.js";

const LOOKS = {
  ok: ["OK", "M4 13l5 5L20 6"],
  warning: ["WARNING", "M12 3L2 21h20zM12 10v4M12 17.5v.5"],
  unjudged: ["CANNOT JUDGE", "M12 1l11 11-11 11L1 12zM9.5 10a2.5 2.5 0 1 1 2.5 2.5v1M12 16.5v.5"],
  alarm: ["ALARM", "M8 2h8l6 6v8l-6 6H8l-6-6V8zM8.5 8.5l7 7M15.5 8.5l-7 7"],
  stale: ["NO DATA", "M12 2a10 10 0 1 0 .01 0M12 6v6l4 3"],
  resting: ["AT REST", "M8 5v14M16 5v14"],
};
const BY_STATUS = { STATUS_OK: "ok", STATUS_WARNING: "warning", STATUS_ALARM: "alarm" };
const RESTING = ["FEED_HOLD", "SETUP", "STOPPED", "OFF"].map((name) => `EXECUTION_STATE_${name}`);
const KINDS = {
  ALARM_KIND_ANOMALY: ["alarm", "Alarm"],
  ALARM_KIND_WEAR: ["warning", "Tool wear"],
  ALARM_KIND_QUALITY: ["warning", "Quality"],
  ALARM_KIND_CANNOT_JUDGE: ["unjudged", "Cannot judge"],
};
const HEADS = { ra_um: "Ra µm", rz_um: "Rz µm", diameter_um: "Diameter µm" };

export const lookOf = (status) => BY_STATUS[status] ?? "unjudged";
export const headName = (name) => HEADS[name] ?? name;
export const plain = (name, prefix = "") => name.replace(prefix, "").replaceAll("_", " ").toLowerCase();
export const isWaiting = (alarm) => alarm.state === "ALARM_STATE_RAISED";

export function icon(look) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", LOOKS[look][1]);
  svg.append(path);
  return svg;
}

export function badge(look, text = LOOKS[look][0]) {
  return h(`span.badge.${look}`, icon(look), text);
}

export const kindBadge = (alarm) => badge(...(KINDS[alarm.kind] ?? ["warning"]));

// A machine in one word and one line. An open warning counts, though it changes no decision.
export function summary(state, isCutOff) {
  const { latest } = state;
  const as = (look, line, word = LOOKS[look][0]) => ({ look, word, line });
  if (isCutOff) return as("stale", "The page has lost its connection");
  if (state.stale) return as("stale", latest ? `Last heard ${duration(state.silentS)} ago` : "Not sending");
  const look = lookOf(latest.status);
  const alarm = state.alarms.find((each) => each.alarmId === latest.alarmId);
  if (look === "alarm") return as(look, alarm?.active === false ? `Earlier: ${alarm.reason.text}` : latest.reasons[0].text);
  const execution = latest.context?.execution;
  if (RESTING.includes(execution)) return as("resting", "", plain(execution, "EXECUTION_STATE_").toUpperCase());
  if (look !== "ok") return as(look, latest.reasons[0]?.text);
  const warning = state.alarms.find((each) => each.state !== "ALARM_STATE_SHELVED");
  return warning ? as("warning", warning.reason.text) : as("ok", plain(latest.phase, "PHASE_"));
}

export function alarmState(alarm) {
  const cause = alarm.active ? "still seen" : "no longer seen";
  const by = alarm.acknowledged?.user ? ` by ${alarm.acknowledged.user}` : "";
  if (isWaiting(alarm)) return `To acknowledge, ${cause}${alarm.escalated ? ", escalated" : ""}`;
  if (alarm.state === "ALARM_STATE_SHELVED") return `Shelved${by} until ${time(alarm.shelvedUntilNs)}`;
  return alarm.state === "ALARM_STATE_CLEARED" ? `Closed${by}` : `Acknowledged${by}, ${cause}`;
}

export function labelWords(label) {
  const amounts = { vbMm: "VB % mm", raUm: "Ra % µm", rzUm: "Rz % µm", diameterUm: "diameter % µm" };
  const measured = Object.keys(amounts).filter((name) => label && name in label);
  const finding = label && label.finding !== "FINDING_UNSPECIFIED" ? [plain(label.finding, "FINDING_")] : [];
  return [...finding, ...measured.map((name) => amounts[name].replace("%", label[name]))].join(", ");
}

export function wearWords(verdict) {
  return verdict ? `${verdict.vbMm.toFixed(2)} mm, ${plain(verdict.wear, "WEAR_")}` : "not known";
}

export function workWords(context) {
  const names = ["program", "operation", "tool", "part"].filter((name) => context?.[name]);
  return names.map((name) => `${name} ${context[name]}`).join(" · ");
}

export function time(ns) {
  const date = new Date(Number(ns) / 1e6);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "medium", hour12: false });
}

export function duration(seconds) {
  const units = [[172_800, 86_400, "days"], [7200, 3600, "h"], [120, 60, "min"], [0, 1, "s"]];
  const [, size, unit] = units.find(([from]) => seconds >= from);
  return `${Math.round(seconds / size)} ${unit}`;
}

export const amount = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });
