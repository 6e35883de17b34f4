// All machines at a glance.

import { h, href, show } from "./dom.js";
import { badge, icon, isWaiting, summary, wearWords } from "./words.js";

const TILE_SHAPE = 1.6;
const LEAST_WIDTH = 150;
const ROOMY_WIDTH = 260;
const MOST_WIDTH = 1000;
const GAP = 8;
const byName = new Intl.Collator([], { numeric: true }).compare;

export function overview({ floor, signal }) {
  const [counts, grid] = [h(".counts"), h(".tiles")];
  const tiles = new Map();
  const update = () => {
    if (!floor.states) return;
    const states = floor.states.toSorted((a, b) => byName(a.machine, b.machine));
    const facts = states.map((state) => factsOf(state, floor.isCutOff));
    show(grid, states.map((state) => state.machine), (names) => {
      tiles.clear();
      for (const name of names) tiles.set(name, h("a", { href: href("machine", name) }));
      return names.length ? [...tiles.values()] : h("p.quiet", "No machine has sent anything yet.");
    });
    for (const each of facts) {
      tiles.get(each.name).className = `tile ${each.look}`;
      show(tiles.get(each.name), each, tile);
    }
    show(counts, facts.map((each) => each.look), countsOf);
    fit(grid, states.length);
  };
  floor.addEventListener("change", update, { signal });
  addEventListener("resize", update, { signal });
  return [counts, grid];
}

function factsOf(state, isCutOff) {
  const said = summary(state, isCutOff);
  const tool = said.look !== "stale" && state.latest.tool;
  return {
    ...said,
    line: said.line?.replace(/ \(.*\)$/, ""), // its figures are not for across a room
    name: state.machine,
    wear: tool && `Tool ${tool.tool} wear ${wearWords(tool.verdict)}`,
    waiting: state.alarms.filter(isWaiting).length,
    armed: state.arming.armed,
    simulated: state.latest?.simulated,
  };
}

function tile({ name, look, word, line, wear, waiting, armed, simulated }) {
  return [
    h(".name", h("bdi", name)),
    h(".word", icon(look), word),
    h(".line", line),
    h(".line.wear", wear),
    h(".marks", waiting > 0 && h("span.count", `${waiting} to acknowledge`), h("span.mode", armed ? "Armed" : "Display-only"), simulated && h("span.simulated", "Simulated")),
  ];
}

function countsOf(looks) {
  return ["alarm", "unjudged", "warning", "stale", "resting", "ok"].map((look) => {
    const count = looks.filter((each) => each === look).length;
    return count > 0 && h("span", h("b", count), badge(look));
  });
}

// The largest tiles with which all fit on the screen, since no one scrolls a screen on the wall.
function fit(grid, count) {
  const [width, height] = [grid.clientWidth + GAP, innerHeight - grid.offsetTop - GAP];
  const most = Math.max(1, Math.floor(width / LEAST_WIDTH));
  const heightAt = (columns) => Math.min(width / columns / TILE_SHAPE, height / Math.ceil(count / columns));
  const choices = Array.from({ length: most }, (_, n) => n + 1).filter((n) => width / n <= MOST_WIDTH || n === most);
  const columns = choices.reduce((best, n) => (heightAt(n) > heightAt(best) ? n : best));
  const size = Math.max(LEAST_WIDTH, heightAt(columns) * TILE_SHAPE);
  grid.style.setProperty("--columns", columns);
  grid.style.setProperty("--size", `${size}px`);
  grid.classList.toggle("crowded", size < ROOMY_WIDTH);
}
