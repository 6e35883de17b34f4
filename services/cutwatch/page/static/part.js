// A part's history.

import { alarmTable } from "./alarms.js";
import { cutTable } from "./cuts.js";
import { card, field, h, href, show } from "./dom.js";
import { call, repeat } from "./server.js";

const POLL_MS = 5000;
const SHOWN = 200;

export function partView({ signal }, part = "") {
  const input = h("input", { value: part, required: true, maxLength: 256, type: "search" });
  const search = (event) => (event.preventDefault(), (location.hash = href("part", input.value)));
  const sheet = part && h("a.button", { href: `api/part.csv?${new URLSearchParams({ part })}` }, "Export CSV");
  const form = h("form.search", { onsubmit: search }, field("Part number", input), h("button.primary", "Find"), sheet);
  const results = h("");
  const load = async () => {
    const filter = { part, pageSize: SHOWN };
    show(results, await Promise.all([call("ListCuts", { filter }), call("ListAlarms", { filter })]), ([found, { alarms }]) => [
      card("Alarms and warnings", alarmTable(alarms, true)),
      card("Cuts", cutTable(found.cuts, "machine"), found.nextPageToken && h("p.caution", `These are the latest ${SHOWN}. The CSV has all.`)),
    ]);
  };
  if (part) repeat(POLL_MS, signal, load, (error) => show(results, error.message, (text) => h("p.problem", text)));
  return [form, results];
}
