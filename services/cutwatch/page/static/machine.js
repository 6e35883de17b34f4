// One machine.

import { alarmTable } from "./alarms.js";
import { canvas, wear } from "./charts.js";
import { machineButtons } from "./controls.js";
import { cutTable } from "./cuts.js";
import { card, choice, h, show } from "./dom.js";
import { liveCharts } from "./live.js";
import { call, repeat } from "./server.js";
import { badge, summary, time, workWords } from "./words.js";

const STATE_MS = 1000;
const HISTORY_MS = 3000;
const CUTS_LISTED = 10;
const CUTS_IN_TREND = 80;

export function machineView({ floor, signal }, machine) {
  const [status, buttons, alarms, cuts, tools] = [h(".status"), h(".buttons"), h(""), h(""), h("span")];
  const trend = canvas("Flank wear of the tool, cut by cut", 170);
  const live = liveCharts(machine, signal);
  const page = h(".machine");
  let state;
  let chosenTool;

  const showState = () => {
    if (!state) return;
    const said = summary(state, floor.isCutOff);
    page.classList.toggle("outdated", said.look === "stale");
    live.describe(state);
    const facts = { ...said, armed: state.arming.armed, simulated: state.latest?.simulated, work: workWords(state.latest?.context) };
    show(status, facts, statusLine);
    show(buttons, state.arming.armed, (armed) => machineButtons(machine, armed));
    show(alarms, state.alarms, (open) => open.length > 0 && card("Open alarms and warnings", alarmTable(open.map((alarm) => ({ alarm })))));
  };
  const loadState = async () => {
    ({ state } = await call("GetMachineState", { machine }));
    showState();
  };
  const loseState = (error) => {
    state = undefined;
    page.classList.add("outdated");
    show(status, error.message, (text) => [badge("stale"), h("span", text)]);
  };

  const loadTrend = async () => {
    const known = state?.tools ?? [];
    const tool = chosenTool ?? state?.latest?.context?.tool ?? known[0]?.tool ?? "";
    show(tools, [known.map((each) => each.tool), tool], ([names]) => names.length > 1 && choice("tool", names.map((n) => [n, n]), tool));
    const found = await call("ListCuts", { filter: { machine, tool, pageSize: CUTS_IN_TREND } });
    const limitMm = known.find((each) => each.tool === tool)?.limitMm || state?.latest?.tool?.limitMm;
    const own = found.cuts.filter((cut) => (cut.report.context?.tool ?? "") === tool);
    trend.closest(".card").hidden = !limitMm;
    if (limitMm) trend.draw(wear(own.reverse().map(wearPoint), limitMm));
  };
  const loadHistory = async () => {
    const found = await call("ListCuts", { filter: { machine, pageSize: CUTS_LISTED } });
    show(cuts, found.cuts, (list) => cutTable(list, "part"));
    await loadTrend();
  };
  tools.onchange = (event) => ((chosenTool = event.target.value), loadTrend());

  floor.addEventListener("change", showState, { signal });
  repeat(STATE_MS, signal, loadState, loseState);
  repeat(HISTORY_MS, signal, loadHistory, (error) => show(cuts, error.message, (text) => h("p.problem", text)));
  const legend = h("p.quiet", "Dots are estimates, squares measurements, and upright lines new edges.");
  page.append(
    h(".heading", h("h1", machine), buttons),
    status,
    alarms,
    h(".columns", live.signals, h(".stack", live.scores, card(["Tool wear, mm ", tools], trend, legend), live.latency)),
    card("Latest cuts", cuts),
  );
  return [page];
}

function statusLine({ look, word, line, armed, simulated, work }) {
  const marks = [armed ? "Armed" : "Display-only", simulated && "Simulated", work].filter(Boolean);
  return [badge(look, word), h("", h("", line), h(".quiet", marks.join(" · ")))];
}

function wearPoint({ report, label }) {
  return { vbMm: report.wear?.vbMm, measuredMm: label?.vbMm, edge: report.toolReplacedTimeNs, time: time(report.endTimeNs) };
}
