"""The report of an evaluation."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cutwatch.gateway.budget import evidence_needed_s
from cutwatch.runtime.bundles import AnomalyManifest, Manifest
from cutwatch.training.evaluation import Evaluated
from cutwatch.training.offline import OfflineJudge
from cutwatch.training.passes import passes_of
from cutwatch.training.report import charts, signals
from cutwatch.training.report.html import embedded, template
from cutwatch.training.report.style import styled
from cutwatch.training.tallies import Tally, figure_text, no_better_than_guess
from cutwatch.training.verdicts import verdict_of

MAX_ROWS_SHOWN = 24


def render(evaluated: Evaluated, data: Path) -> str:
    manifest, history = evaluated.bundle.manifest, evaluated.history
    with styled():
        return template("page.html").render(
            evaluated=evaluated,
            manifest=manifest,
            bundle_name=evaluated.bundle.path.resolve().name,
            data_name=data.resolve().name,
            weak=no_better_than_guess(evaluated.tallies),
            sections=[(tally, dict(_charts(manifest, tally))) for tally in evaluated.tallies],
            curves={curve.title: embedded(charts.learning(curve)) for curve in history.curves},
            recordings=list(_recordings(evaluated)),
            figure_text=figure_text,
            evidence_needed_s=evidence_needed_s,
        )


def _charts(manifest: Manifest, tally: Tally) -> Iterator[tuple[str, str]]:
    yield "Confusion matrix", embedded(charts.confusion(tally))
    if tally.rocs:
        yield "ROC curves", embedded(charts.roc(tally))
    if tally.histograms and isinstance(manifest, AnomalyManifest):
        yield "Scores and the boundary region", embedded(charts.histogram(tally, manifest.epsilon))
    if tally.estimates:
        yield "Estimated against measured wear", embedded(charts.estimates(tally))


def _recordings(evaluated: Evaluated) -> Iterator[dict[str, Any]]:
    manifest, corpus = evaluated.bundle.manifest, evaluated.corpus
    judge, columns = OfflineJudge(evaluated.bundle), ["pass", "region", *evaluated.label_columns]
    for index in evaluated.shown:
        entry, scan = corpus.entries[index], corpus.scan(index)
        trace = judge.judge(scan.recording)
        # Measured quality is drawn, and other labels are listed.
        passes = passes_of(entry, index, scan) if manifest.kind == "quality" else []
        rows = [
            ", ".join(f"{name} {row.cells[name]}" for name in columns if row.cells.get(name))
            for row in entry.rows[:MAX_ROWS_SHOWN]
            if not passes
        ]
        yield {
            "name": entry.name,
            "rows": rows,
            "verdict": verdict_of(manifest, trace),
            "image": embedded(signals.of_verdicts(scan, passes, manifest, trace)),
        }
