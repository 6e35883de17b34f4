// Plots on a canvas. Each draws itself again when its size changes.

import { h } from "./dom.js";
import { amount } from "./words.js";

const MARGIN = { left: 52, right: 12, top: 4, bottom: 22 };
const ROW_GAP = 8;

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

export function canvas(name, height) {
  const element = h("canvas", { role: "img", ariaLabel: name });
  let latest = () => {};
  const paint = () => {
    const { clientWidth, clientHeight } = element;
    [element.width, element.height] = [clientWidth * devicePixelRatio, clientHeight * devicePixelRatio];
    const pen = element.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    latest(pen, clientWidth, clientHeight);
  };
  element.style.height = `${height}px`;
  element.draw = (drawing) => ((latest = drawing), paint());
  new ResizeObserver(paint).observe(element);
  return element;
}

// One rectangle of a canvas, with its own scales.
class Frame {
  constructor(pen, [left, top, right, bottom], [x0, x1], [y0, y1]) {
    Object.assign(this, { pen, left, top, right, bottom, x0, x1, y0, y1 });
    this.x = (value) => left + ((value - x0) / (x1 - x0)) * (right - left);
    this.y = (value) => bottom - ((value - y0) / (y1 - y0)) * (bottom - top);
    this.box(x0, x1, y0, y1, "plot");
  }

  box(x0, x1, y0, y1, fill) {
    this.pen.fillStyle = colour(fill);
    this.pen.fillRect(this.x(x0), this.y(y1), this.x(x1) - this.x(x0), this.y(y0) - this.y(y1));
  }

  text(text, x, y, align = "left", fill = "quiet") {
    Object.assign(this.pen, { textAlign: align, fillStyle: colour(fill), strokeStyle: colour("card"), lineWidth: 3 });
    this.pen.strokeText(text, x, y);
    this.pen.fillText(text, x, y);
  }

  // A null among the points leaves a gap.
  line(points, stroke, width = 1.5, dashes = []) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour(stroke), lineWidth: width, lineJoin: "round" });
    pen.setLineDash(dashes);
    pen.beginPath();
    points.forEach((point, n) => point && pen[points[n - 1] ? "lineTo" : "moveTo"](this.x(point[0]), this.y(point[1])));
    pen.stroke();
    pen.setLineDash([]);
  }

  dot([x, y], fill, isSquare) {
    this.pen.fillStyle = colour(fill);
    this.pen.beginPath();
    this.pen.roundRect(this.x(x) - 3.5, this.y(y) - 3.5, 7, 7, isSquare ? 0 : 4);
    this.pen.fill();
  }

  upright(x, stroke) {
    this.line([[x, this.y0], [x, this.y1]], stroke, 1.5, [4, 3]);
  }

  yLabels(values, format = amount) {
    const inside = (y) => Math.min(this.bottom - 6, Math.max(this.top + 6, y));
    for (const value of values) this.text(format(value), this.left - 6, inside(this.y(value)), "right");
  }

  secondsAxis() {
    const step = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 300, 600].find((s) => (this.x1 - this.x0) / s <= 8) ?? 1800;
    for (let n = Math.ceil(this.x0 / step); n * step <= this.x1; n++) {
      this.text(`${amount(n * step + 0)} s`, this.x(n * step), this.bottom + 12, "center");
    }
  }
}

function frames(pen, width, height, count) {
  const each = (height - MARGIN.top - MARGIN.bottom + ROW_GAP) / count;
  return (row, xs, ys) => {
    const top = MARGIN.top + row * each;
    return new Frame(pen, [MARGIN.left, top, width - MARGIN.right, top + each - ROW_GAP], xs, ys);
  };
}

export const signalHeight = (channels) => Math.max(130, 58 * channels + MARGIN.bottom);

// A channel has `points` of [seconds, low, high]. `cuts` are spans to shade.
export function signals(channels, xs, { cuts = [], markS } = {}) {
  return (pen, width, height) => {
    const frameAt = frames(pen, width, height, channels.length);
    channels.forEach(({ name, points }, row) => {
      const known = points.filter((point) => point[1] !== null && point[2] !== null);
      const [low, high] = [Math.min(...known.map((p) => p[1])), Math.max(...known.map((p) => p[2]))];
      const room = high - low || 1;
      const frame = frameAt(row, xs, known.length ? [low - 0.05 * room, high + 0.45 * room] : [0, 1]);
      for (const [from, to] of cuts) frame.box(Math.max(xs[0], from), to, frame.y0, frame.y1, "cut");
      frame.line(points.flatMap(([s, a, b]) => (a === null || b === null ? [null] : [[s, a], [s, b]])), "line", 1.2);
      if (markS !== undefined) frame.upright(markS, "alarm-ink");
      frame.yLabels(known.length ? new Set([low, high]) : []);
      frame.text(name, frame.left + 6, frame.top + 8, "left", "ink");
      if (row === channels.length - 1) frame.secondsAxis();
    });
  };
}

export function scores(points, xs, epsilon, markS) {
  return (pen, width, height) => {
    const frame = frames(pen, width, height, 1)(0, xs, [-0.04, 1.04]);
    frame.box(...xs, 0.5 - epsilon, 0.5 + epsilon, "band");
    frame.line(points, "line", 2);
    if (markS !== undefined) frame.upright(markS, "alarm-ink");
    for (const [text, y] of [["anomalous", 0.9], ["boundary", 0.5], ["normal", 0.12]]) {
      frame.text(text, frame.left + 6, frame.y(y));
    }
    frame.yLabels([0, 0.5, 1]);
    frame.secondsAxis();
  };
}

// Each cut has `vbMm`, perhaps `measuredMm`, its `edge` and its `time`.
export function wear(cuts, limitMm) {
  return (pen, width, height) => {
    const top = 1.15 * Math.max(limitMm, ...cuts.flatMap((cut) => [cut.vbMm ?? 0, cut.measuredMm ?? 0]));
    const frame = frames(pen, width, height, 1)(0, [-0.5, Math.max(cuts.length, 10) - 0.5], [0, top]);
    frame.line([[frame.x0, limitMm], [frame.x1, limitMm]], "alarm-ink", 1.5, [6, 4]);
    frame.text(`limit ${amount(limitMm)} mm`, frame.left + 6, frame.y(limitMm) - 9, "left", "alarm-ink");
    const points = cuts.flatMap((cut, n) => {
      const isNew = n > 0 && cut.edge !== cuts[n - 1].edge;
      if (isNew) frame.upright(n - 0.5, "quiet");
      return [...(isNew ? [null] : []), ...(cut.vbMm === undefined ? [] : [[n, cut.vbMm]])];
    });
    frame.line(points, "line");
    for (const point of points) if (point) frame.dot(point, "line");
    cuts.forEach((cut, n) => cut.measuredMm !== undefined && frame.dot([n, cut.measuredMm], "ink", true));
    frame.yLabels([0, limitMm / 2, limitMm]);
    if (cuts.length) frame.text(cuts[0].time, frame.left, frame.bottom + 12);
    if (cuts.length > 5) frame.text(cuts.at(-1).time, frame.x(cuts.length - 1), frame.bottom + 12, "right");
  };
}
