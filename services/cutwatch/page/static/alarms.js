// The list of alarms and warnings, and one of them with its signal.

import { noteField } from "./controls.js";
import { ask, card, choice, field, h, href, show, table, tell } from "./dom.js";
import { recordingPlots } from "./recording.js";
import { call, command, may, repeat } from "./server.js";
import { alarmState, isWaiting, kindBadge, labelWords, plain, time, workWords } from "./words.js";

const POLL_MS = 2000;
const PAGE = 50;
const SHELF_TIMES = [["900", "15 minutes"], ["3600", "1 hour"], ["28800", "8 hours"], ["86400", "1 day"]];

const isOpen = (alarm) => alarm.state !== "ALARM_STATE_CLEARED";
const urgency = (alarm) => 2 * isWaiting(alarm) + (alarm.kind === "ALARM_KIND_ANOMALY");

export function alarmsView({ floor, signal }) {
  const [open, past, pager] = [h(""), h(""), h(".buttons")];
  const tokens = [""];
  // The open ones come from the gateways themselves, so they show even while the store is away.
  const showOpen = () => {
    const alarms = (floor.states ?? []).flatMap((state) => state.alarms);
    alarms.sort((a, b) => urgency(b) - urgency(a) || b.raisedTimeNs - a.raisedTimeNs);
    show(open, alarms, (list) => alarmTable(list.map((alarm) => ({ alarm })), true));
  };
  const load = async () => {
    const found = await call("ListAlarms", { filter: { pageSize: PAGE, pageToken: tokens.at(-1) } });
    show(past, found.alarms.filter(({ alarm }) => !isOpen(alarm)), (list) => alarmTable(list, true));
    show(pager, [tokens, found.nextPageToken], ([, next]) => [
      tokens.length > 1 && h("button", { onclick: () => (tokens.pop(), load()) }, "Newer"),
      next && h("button", { onclick: () => (tokens.push(next), load()) }, "Older"),
    ]);
  };
  floor.addEventListener("change", showOpen, { signal });
  repeat(POLL_MS, signal, load, (error) => show(past, error.message, (text) => h("p.problem", text)));
  return [card("Open", open), card("Closed", past, pager)];
}

export function alarmTable(stored, withMachine) {
  const rows = stored.map(({ alarm, label }) => [
    kindBadge(alarm),
    time(alarm.raisedTimeNs),
    ...(withMachine ? [h("a", { href: href("machine", alarm.machine) }, alarm.machine)] : []),
    h("a.long", { href: href("alarm", alarm.machine, alarm.alarmId) }, alarm.reason.text),
    [h(".long", alarmState(alarm)), label && h(".quiet", labelWords(label))],
    may("operator") && isWaiting(alarm) && acknowledgeButton(alarm),
  ]);
  return table(["Kind", "Raised", ...(withMachine ? ["Machine"] : []), "What was seen", "State", ""], rows, "None.");
}

function acknowledgeButton({ machine, alarmId }) {
  const acknowledge = () => command("AcknowledgeAlarm", { machine, alarmId }).catch((error) => tell("Acknowledge", error.message));
  return h("button.primary", { onclick: acknowledge }, "Acknowledge");
}

export function alarmView({ floor, signal }, machine, alarmId) {
  const [details, plots, log] = [h("section.card"), h(""), h("")];
  const filter = { machine, eventId: alarmId };
  const load = async () => {
    const [stored] = (await call("ListAlarms", { filter })).alarms;
    if (!stored) throw new Error("The store has no such alarm.");
    show(details, stored, detailsOf);
    plots.closest(".card").hidden = stored.alarm.kind !== "ALARM_KIND_ANOMALY";
    const drawn = stored.recorded && !plots.querySelector("canvas") && (await recordingPlots(machine, alarmId));
    show(plots, stored.recorded, () => drawn || h("p.quiet", "It is saved a few seconds after the alarm, and kept within a quota."));
    show(log, (await call("ListActions", { filter })).actions, actionTable);
  };
  const showWithoutStore = (error) => {
    const alarm = floor.states?.flatMap((state) => state.alarms).find((each) => each.alarmId === alarmId);
    show(details, [alarm, error.message], () => [alarm && detailsOf({ alarm }), h("p.problem", error.message)]);
  };
  repeat(POLL_MS, signal, load, showWithoutStore);
  return [details, card("Recorded signal", plots), card("What was done", log)];
}

function detailsOf({ alarm, label }) {
  const part = alarm.context?.part;
  const facts = [
    ["What was seen", alarm.reason.text],
    ["Channel", alarm.reason.channel],
    ["What to check", alarm.advice],
    ["Raised", `${time(alarm.raisedTimeNs)}${alarm.occurrences > 1 ? `, and ${alarm.occurrences} times in all` : ""}`],
    ["Work", workWords(alarm.context) && [workWords(alarm.context), " ", part && h("a", { href: href("part", part) }, "(history)")]],
    ["State", [alarmState(alarm), !alarm.armed && "display-only", alarm.simulated && "simulated"].filter(Boolean).join(" · ")],
    ["Label", label && `${labelWords(label)}, by ${label.by.user}`],
  ];
  const title = h("h1", kindBadge(alarm), " ", h("a", { href: href("machine", alarm.machine) }, alarm.machine));
  const list = facts.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]);
  return [h(".heading", title, h(".buttons", may("operator") && buttonsOf(alarm))), h("dl", list)];
}

function buttonsOf(alarm) {
  const { machine, alarmId } = alarm;
  const button = (text, content, submit) => h("button", { onclick: () => ask(text, [content(), noteField()], "Confirm", submit) }, text);
  const shelve = ({ seconds = 0, note }) => command("ShelveAlarm", { machine, alarmId, seconds, note });
  const label = (finding) => ({ note }) => command("SetLabel", { machine, eventId: alarmId, note, label: { finding } });
  const shelfTime = () => [h("p", "Until then it neither alarms nor escalates."), field("For", choice("seconds", SHELF_TIMES))];
  return [
    isWaiting(alarm) && acknowledgeButton(alarm),
    isOpen(alarm) && (alarm.state === "ALARM_STATE_SHELVED" ? button("Unshelve", () => "", shelve) : button("Shelve", shelfTime, shelve)),
    button("True fault", () => h("p", "Something was wrong."), label("FINDING_TRUE_FAULT")),
    button("False alarm", () => h("p", "Nothing was wrong."), label("FINDING_FALSE_ALARM")),
  ];
}

function actionTable(actions) {
  const rows = actions.map(({ kind, detail, by }) => [time(by.timeNs), `${plain(kind, "ACTION_KIND_")} ${detail}`, by.user, h(".long", by.note)]);
  return table(["Time", "Action", "By", "Note"], rows, "Nothing yet.");
}
