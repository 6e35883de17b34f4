"""Plots of a recording's signals, with its cuts or verdicts over them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cutwatch.recordings.column import BLOCK_SAMPLES
from cutwatch.recordings.recording import Signal
from cutwatch.runtime.bundles import AnomalyManifest, Head, Manifest, QualityManifest
from cutwatch.training.passes import Pass
from cutwatch.training.quality.heads import UNMEASURED, class_index
from cutwatch.training.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, colour_of
from cutwatch.training.scan import Scan, runs
from cutwatch.training.trace import Trace
from cutwatch.training.verdicts import wear_name
from cutwatch.v1 import decision_pb2 as pb

WIDTH = 11
COLUMNS = 1500
MAX_CHANNELS = 12
MAX_CHANNELS_UNDER_VERDICTS = 3
MAX_CUT_LABELS = 30
STATUS_COLOURS = {"OK": GREEN, "WARNING": ORANGE, "CANNOT_JUDGE": PURPLE, "ALARM": RED}


def of_recording(title: str, signals: Sequence[Signal], scan: Scan | None) -> Figure:
    shown = signals[:MAX_CHANNELS]
    more = f" (the first {len(shown)} of {len(signals)} channels)" * (len(shown) < len(signals))
    figure, rows = _rows([1.1] * len(shown))
    figure.suptitle(title + more)
    for axes, signal in zip(rows, shown, strict=True):
        _draw_signal(axes, signal)
    if scan is None:
        rows[-1].set_xlabel("Time (s)" if shown[0].rate_hz else "Sample")
        return figure
    hop_s = scan.layout.hop_s
    for axes, signal in zip(rows, shown, strict=True):
        _shade(axes, scan.cuts, hop_s, SKY, "cut")
        if scan.recording.signal(signal.name):
            _shade(axes, runs(scan.track(signal.name).faults > 0), hop_s, RED, "sensor fault")
    _label_cuts(rows[0], {cut: str(n) for n, cut in enumerate(scan.cuts, 1)}, hop_s)
    legends = {h.get_label(): h for axes in rows for h in axes.get_legend_handles_labels()[0]}
    if legends:
        figure.legend(handles=list(legends.values()), loc="outside lower right", ncols=2)
    return figure


def of_verdicts(scan: Scan, passes: Sequence[Pass], manifest: Manifest, trace: Trace) -> Figure:
    names = manifest.inputs[:MAX_CHANNELS_UNDER_VERDICTS]
    heads = manifest.heads if isinstance(manifest, QualityManifest) else []
    scored = isinstance(manifest, AnomalyManifest)
    figure, rows = _rows([0.8] * len(names) + [0.9] * scored + [0.3, 0.3] * len(heads) + [0.3])
    cuts = {range(report.start_hop, report.end_hop): report for report in trace.cuts}
    for name in names:
        signal = scan.recording.signal(name)
        assert signal
        _draw_signal(axes := rows.pop(0), signal)
        _shade(axes, list(cuts), trace.hop_s, SKY)
    if manifest.kind == "wear":
        words = {cut: _wear_words(report) for cut, report in cuts.items()}
        _label_cuts(figure.axes[0], words, trace.hop_s)
    hops = np.array(trace.hops, np.int64)
    if isinstance(manifest, AnomalyManifest):
        axes = rows.pop(0)
        band = (0.5 - manifest.epsilon, 0.5 + manifest.epsilon)
        axes.axhspan(*band, color=GREY, alpha=0.25, label="boundary")
        axes.plot((hops + 1) * trace.hop_s, trace.scores, color=BLUE, linewidth=0.8)
        axes.set_ylim(-0.05, 1.05)
        _finish_row(axes, "anomaly score")
    for head in heads:
        colours = {name: colour_of(name, place) for place, name in enumerate(head.classes)}
        measured = _measured(head, passes)
        _strip(rows.pop(0), f"{head.name} measured", measured, colours, trace.hop_s)
        _strip(rows.pop(0), "predicted", trace.labels.get(head.name, {}), colours, trace.hop_s)
    statuses = (
        pb.Status.Name(pb.Status.ValueType(s)).removeprefix("STATUS_") for s in trace.statuses
    )
    _strip(
        rows[0], "status", dict(zip(trace.hops, statuses, strict=True)), STATUS_COLOURS, trace.hop_s
    )
    return figure


def _measured(head: Head, passes: Sequence[Pass]) -> dict[int, str]:
    labels: dict[int, str] = {}
    for one in passes:
        of_regions = np.array([class_index(head, [row]) for row in one.regions])
        of_hops = zip(one.cut, of_regions[one.regions_of(np.array(one.cut))], strict=True)
        labels |= {hop: head.classes[index] for hop, index in of_hops if index != UNMEASURED}
    return labels


def _wear_words(report: pb.CutReport) -> str:
    judged = report.HasField("wear")
    return f"{wear_name(report.wear)} {report.wear.vb_mm:.3f} mm" if judged else "unjudged"


def _rows(heights: Sequence[float]) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, sum(heights) + 0.9))
    rows = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    rows[-1].set_xlabel("Time (s)")
    return figure, list(rows)


def _draw_signal(axes: Axes, signal: Signal) -> None:
    """A long one as the lowest and highest sample of each column, so that no spike is lost."""
    length, rate_hz = len(signal.values), signal.rate_hz or 1
    size = min(BLOCK_SAMPLES, max(1, length // COLUMNS))
    starts = range(0, length, size)
    blocks = (signal.values.read(start, min(length, start + size)) for start in starts)
    ends = np.array([(np.fmin.reduce(block), np.fmax.reduce(block)) for block in blocks], float)
    axes.plot(np.repeat(starts, 2) / rate_hz, ends.ravel(), color="#303030", linewidth=0.5)
    axes.set_xlim(0, max(axes.dataLim.x1, length / rate_hz, 1 / rate_hz))
    axes.ticklabel_format(useOffset=False, style="plain", axis="x")
    _finish_row(
        axes, f"{signal.name[:30]}\n({signal.unit[:20]})" if signal.unit else signal.name[:30]
    )


def _finish_row(axes: Axes, label: str) -> None:
    axes.set_ylabel(label, rotation=0, ha="right", va="center")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7, ncols=2, handlelength=1)


def _shade(
    axes: Axes,
    spans: Sequence[range],
    hop_s: float,
    colour: str,
    label: str = "",
    alpha: float = 0.25,
) -> None:
    if spans:
        bars = [(span.start * hop_s, len(span) * hop_s) for span in spans]
        style = {"facecolor": colour, "alpha": alpha, "transform": axes.get_xaxis_transform()}
        limits = axes.get_ylim()
        axes.broken_barh(bars, (0, 1), label=label, **style)  # type: ignore[arg-type]
        axes.set_ylim(limits)


def _label_cuts(axes: Axes, words: Mapping[range, str], hop_s: float) -> None:
    for cut, text in words.items() if len(words) <= MAX_CUT_LABELS else ():
        middle_s = (cut.start + cut.stop) / 2 * hop_s
        axes.text(
            middle_s, 1.02, text, ha="center", va="bottom", transform=axes.get_xaxis_transform()
        )


def _strip(
    axes: Axes, title: str, labels: Mapping[int, str], colours: Mapping[str, str], hop_s: float
) -> None:
    of_hops = np.array([labels.get(hop, "") for hop in range(max(labels, default=0) + 1)], object)
    for name, colour in colours.items():
        _shade(axes, runs(of_hops == name), hop_s, colour, name, alpha=1)
    axes.set_yticks([])
    _finish_row(axes, title)
