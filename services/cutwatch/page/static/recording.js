// The recorded signal of an alarm or a cut. Its times count from that event.

import { canvas, scores, signalHeight, signals } from "./charts.js";
import { h } from "./dom.js";
import { get } from "./server.js";

export async function recordingPlots(machine, event) {
  const recording = await get("recording", { machine, event });
  const { seconds, eventS, units } = recording;
  const xs = [-eventS, seconds - eventS];
  const at = (share) => share * seconds - eventS;
  const markS = recording.scores.length ? 0 : undefined;
  const channels = recording.channels.map(({ name, low, high }) => ({
    name: units[name] ? `${name}, ${units[name]}` : name,
    points: low.map((value, n) => [at(n / low.length), value, high[n]]),
  }));
  const signalPlot = canvas("Recorded signals", signalHeight(channels.length));
  signalPlot.draw(signals(channels, xs, { markS }));
  if (!recording.scores.length) return [recording.partial && h("p.caution", "The start of this cut is missing."), signalPlot];
  const points = recording.scores.map((score, n, all) => (score === null ? null : [at((n + 1) / all.length), score]));
  const scorePlot = canvas("Recorded anomaly score", 130);
  scorePlot.draw(scores(points, xs, recording.epsilon, markS));
  return [scorePlot, signalPlot, h("p.quiet", "The alarm was raised at the dashed line.")];
}
