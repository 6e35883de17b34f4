// A machine's last half minute: its signals, its anomaly score, and the time that judging took.

import { canvas, scores, signalHeight, signals } from "./charts.js";
import { card, h, show } from "./dom.js";

const SPAN_S = 30;
const DRAW_MS = 200;

export function liveCharts(machine, signal) {
  const [signalPlot, scorePlot, latency] = [canvas("Live signals", 130), canvas("Anomaly score", 150), h(".latency")];
  const cards = {
    signals: card("Live signals, with cuts shaded", signalPlot),
    scores: card("Anomaly score", scorePlot),
    latency: card("Median time to a decision, ms", latency),
  };
  let [hops, decisions, hopS, isNew] = [[], [], 0.1, false];
  let [state, events] = [];

  const take = ({ data }) => {
    const content = JSON.parse(data);
    hopS = content.hopS;
    if (content.samples) {
      if (hops.length && content.samples.hop !== hops.at(-1).hop + 1) [hops, decisions] = [[], []];
      hops = [...hops, content.samples].slice(-Math.ceil(SPAN_S / hopS));
    }
    decisions.push(...content.outputs.flatMap((output) => output.decision ?? []));
    decisions = decisions.filter((decision) => decision.hop >= hops[0]?.hop);
    isNew = true;
  };
  const draw = () => {
    if (!(isNew && state && hops.length)) return;
    isNew = false;
    const at = (hop) => (hop - hops.at(-1).hop - 1) * hopS;
    const channels = hops[0].channels.map(({ name }, row) => {
      const unit = state.channels[row]?.unit;
      const points = hops.flatMap(({ hop, channels: { [row]: { low, high } } }) =>
        low.map((value, n) => [at(hop + n / low.length), value, high[n]]),
      );
      return { name: unit ? `${name}, ${unit}` : name, points };
    });
    const cuts = spansOf(decisions.filter((decision) => decision.cutId)).map((span) => span.map(at));
    signalPlot.style.height = `${signalHeight(channels.length)}px`;
    signalPlot.draw(signals(channels, [-SPAN_S, 0], { cuts }));
    const points = decisions.map((decision) => decision.anomaly && [at(+decision.hop + 1), decision.anomaly.score]);
    scorePlot.draw(scores(points, [-SPAN_S, 0], state.epsilon));
    show(latency, mediansOf(decisions), bars);
  };
  // A browser has few connections to spare, so a hidden tab gives up its own.
  const connect = () => {
    const isWanted = !(document.hidden || signal.aborted);
    if (!isWanted) events?.close();
    else if (!events || events.readyState === EventSource.CLOSED) {
      events = Object.assign(new EventSource(`api/live?${new URLSearchParams({ machine })}`), { onmessage: take });
    }
  };
  const timers = [setInterval(draw, DRAW_MS), setInterval(connect, 2000)];
  signal.addEventListener("abort", () => (timers.forEach(clearInterval), connect()));
  connect();
  return { ...cards, describe: (newest) => ((state = newest), (cards.scores.hidden = !state.epsilon)) };
}

function spansOf(cutting) {
  const byCut = Map.groupBy(cutting, (decision) => decision.cutId);
  return [...byCut.values()].map((own) => [+own[0].hop, +own.at(-1).hop + 1]);
}

function mediansOf(decisions) {
  const median = (values) => (values.sort((a, b) => a - b)[values.length >> 1] / 1000).toFixed(1);
  const byService = Map.groupBy(decisions.flatMap((decision) => decision.stages), (stage) => stage.service);
  const stages = [...byService].map(([name, own]) => [name, median(own.map((s) => s.queueUs + s.transitUs + s.computeUs))]);
  return decisions.length ? [...stages, ["whole decision", median(decisions.map((d) => d.totalUs))]] : [];
}

function bars(medians) {
  const max = Math.max(...medians.map(([, ms]) => ms));
  return medians.map(([name, ms]) => [h("span", name), h("progress", { max: max || 1, value: ms }), h("span", ms)]);
}
