// A table of cut reports, and the form for what was measured on one.

import { noteField } from "./controls.js";
import { ask, choice, field, h, href, table, tell } from "./dom.js";
import { recordingPlots } from "./recording.js";
import { command, may } from "./server.js";
import { badge, headName, labelWords, lookOf, plain, time, workWords } from "./words.js";

const MEASURES = { vbMm: "Flank wear VB, mm", raUm: "Ra, µm", rzUm: "Rz, µm", diameterUm: "Diameter deviation, µm" };
const FINDINGS = [["FINDING_UNSPECIFIED", "not said"], ["FINDING_TRUE_FAULT", "true fault"], ["FINDING_FALSE_ALARM", "false alarm: the cut was good"]];

// `linked` is "part" or "machine": the one that differs from row to row.
export function cutTable(cuts, linked) {
  const heads = [...new Set(cuts.flatMap((cut) => cut.report.quality?.heads.map((head) => head.name) ?? []))];
  const rows = cuts.map((cut) => {
    const { report } = cut;
    const name = linked === "part" ? report.context?.part : report.machine;
    const classOf = (head) => plain(report.quality?.heads.find((each) => each.name === head)?.label ?? "");
    return [
      [time(report.endTimeNs), !report.final && h(".quiet", "so far")],
      [name && h("a", { href: href(linked, name) }, name), h(".quiet", report.context?.operation, " ", report.context?.tool)],
      [badge(lookOf(report.status)), h(".quiet.long.reason", report.reasons[0]?.text)],
      ...heads.map((head) => h(".long", classOf(head))),
      report.anomaly?.meanScore.toFixed(2),
      report.wear && [`${report.wear.vbMm.toFixed(2)} mm`, h(".quiet", plain(report.wear.wear, "WEAR_"))],
      [h("button", { onclick: () => openCut(cut) }, may("operator") ? "Measure" : "Signal"), cut.label && h(".quiet.long", labelWords(cut.label))],
    ];
  });
  const headings = ["Ended", linked === "part" ? "Part" : "Machine", "Status", ...heads.map(headName), "Anomaly", "Wear", ""];
  return table(headings, rows, "None yet.");
}

function openCut({ eventId, report, label }) {
  const { machine } = report;
  const plots = h(".recorded");
  recordingPlots(machine, eventId).then(
    (parts) => plots.append(...parts.filter(Boolean)),
    (error) => plots.append(h("p.quiet", error.message)),
  );
  const inputs = Object.entries(MEASURES).map(([name, text]) =>
    field(text, h("input", { name, inputMode: "decimal", autocomplete: "off", value: label?.[name] ?? "" })),
  );
  const form = h(".fields", inputs, field("Finding", choice("finding", FINDINGS, label?.finding)), noteField(label?.by.note));
  const save = async ({ note, finding, ...typed }) => {
    const measured = Object.entries(typed).filter(([, text]) => text.trim()).map(([name, text]) => [name, numberIn(name, text)]);
    const { recorded } = await command("SetLabel", { machine, eventId, note, label: { finding, ...Object.fromEntries(measured) } });
    if (measured.length && !recorded) tell("Saved", "The cut's signal is no longer kept, so it cannot be trained on.");
  };
  const reasons = report.reasons.map((reason) => h("p", reason.text));
  const content = [h("p.quiet", workWords(report.context)), reasons, may("operator") && form, plots];
  ask(`Cut of ${machine}, ${time(report.endTimeNs)}`, content, may("operator") && "Save", save);
}

// A number field would silently drop the decimal comma of a keyboard in another language.
function numberIn(name, text) {
  if (!/^\s*[-+]?\d*[.,]?\d+\s*$/.test(text)) throw new Error(`${MEASURES[name]}: "${text}" is not a number.`);
  return Number(text.replace(",", "."));
}
