// Signs in, follows the machines, and shows the view that the address names.

import { alarmView, alarmsView } from "./alarms.js";
import { field, h, href, show } from "./dom.js";
import { machineView } from "./machine.js";
import { overview } from "./overview.js";
import { partView } from "./part.js";
import { get, post, repeat, session } from "./server.js";
import { isWaiting } from "./words.js";

const POLL_MS = 1000;
const CUT_OFF_MS = 4000;
const VIEWS = { "": overview, machine: machineView, alarms: alarmsView, alarm: alarmView, part: partView };
const [top, problems, view] = ["top", "problems", "view"].map((id) => document.getElementById(id));

// What every view may read. It fires "change" at least once a second.
const floor = Object.assign(new EventTarget(), { states: null, problems: [], isCutOff: false });
let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  const [name = "", ...path] = location.hash.split("/").slice(1).map(decodeURIComponent);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  view.replaceChildren(...(VIEWS[name] ?? overview)({ floor, signal: leaving.signal }, ...path));
  floor.dispatchEvent(new Event("change"));
}

function showFrame() {
  const waiting = (floor.states ?? []).flatMap((state) => state.alarms).filter(isWaiting).length;
  document.title = waiting ? `(${waiting}) Cutwatch` : "Cutwatch";
  const section = { alarms: "alarms", alarm: "alarms", part: "part" }[location.hash.split("/")[1]] ?? "";
  show(top, [waiting, section], () => {
    const link = (name, ...text) => h("a", { href: href(name), ariaCurrent: name === section ? "page" : null }, text);
    const count = waiting > 0 && h("span.count", waiting);
    const signOut = () => post("sign-out", {}).then(() => location.reload());
    return [
      h("strong", "Cutwatch"),
      h("nav", link("", "Machines"), link("alarms", "Alarms ", count), link("part", "Parts")),
      h("span.quiet", session.name === session.role ? session.name : `${session.name}, ${session.role}`),
      h("button", { onclick: signOut }, "Sign out"),
    ];
  });
  show(problems, floor.problems, (texts) => texts.map((text) => h("p", text)));
}

function followMachines() {
  let heardMs = performance.now();
  let cause = "";
  const update = () => {
    floor.isCutOff = performance.now() - heardMs > CUT_OFF_MS;
    if (floor.isCutOff) floor.problems = [`Nothing here is current. ${cause || "There is no answer."}`];
    floor.dispatchEvent(new Event("change"));
  };
  const poll = async () => {
    const askedMs = performance.now();
    Object.assign(floor, await get("overview"));
    [heardMs, cause] = [askedMs, ""];
    update();
  };
  repeat(POLL_MS, new AbortController().signal, poll, (error) => (cause = error.message));
  setInterval(update, POLL_MS); // a request that hangs must not leave the last status standing
}

function signInForm(words) {
  const problem = h("p.problem", { role: "alert" }, words === "Sign in." ? "" : words);
  const form = h(
    "form.card.sign-in",
    h("h1", "Cutwatch"),
    field("Name", h("input", { name: "name", required: true, autocomplete: "username", autocapitalize: "none" })),
    field("Password", h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" })),
    problem,
    h("button.primary", "Sign in"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    post("sign-in", Object.fromEntries(new FormData(form))).then(start, (error) => (problem.textContent = error.message));
  };
  return form;
}

async function start() {
  try {
    Object.assign(session, await get("session"));
  } catch (error) {
    return view.replaceChildren(signInForm(error.message));
  }
  floor.addEventListener("change", showFrame);
  addEventListener("hashchange", route);
  followMachines();
  route();
}

start();
