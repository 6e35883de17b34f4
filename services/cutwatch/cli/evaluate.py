"""`cutwatch evaluate`: scores, and a report."""

from itertools import count
from pathlib import Path

from cutwatch.cli.printing import print_json, stdout
from cutwatch.cli.scores import print_tallies
from cutwatch.runtime.bundles import check_new, read_bundle
from cutwatch.training.evaluation import evaluate
from cutwatch.training.job import Job
from cutwatch.training.report.page import render
from cutwatch.training.tallies import scores_of


def run(bundle: Path, job: Job, out: Path | None, as_json: bool) -> None:
    names = (Path("report.html" if number == 1 else f"report-{number}.html") for number in count(1))
    out = out or next(path for path in names if not path.exists())
    check_new(out)
    evaluated = evaluate(read_bundle(bundle), job)
    out.write_text(render(evaluated, job.data), encoding="utf-8")
    simulated = evaluated.corpus.profile.simulated
    if as_json:
        facts = {"report": str(out), "version": evaluated.bundle.version, "simulated": simulated}
        scored = [evaluated.corpus.entries[index].name for index in evaluated.scored]
        scores = scores_of(evaluated.tallies)
        print_json({**facts, "basis": evaluated.basis, "scored": scored, "scores": scores})
        return
    stdout.print(evaluated.basis + " They rest on simulated data." * simulated)
    print_tallies(evaluated.tallies)
    stdout.print(f"Wrote {out}.")
