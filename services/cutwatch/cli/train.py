"""`cutwatch train`: runs a trainer, and says how good its model is."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from cutwatch.cli.printing import print_json, stderr, stdout
from cutwatch.runtime.bundles import Bundle, Manifest, check_free
from cutwatch.training.job import Job, TrainingError


def run(kind: str, job: Job, as_json: bool) -> None:
    if job.features and kind != "wear":
        raise TrainingError("--feature is only for `train wear`.")
    if not all(map(find_spec, ["sklearn"] if kind == "wear" else ["sklearn", "torch", "onnx"])):
        raise TrainingError("Training needs the `train` extra: pip install '.[train]' in a clone.")
    check_free(job.out)
    job.out.parent.mkdir(parents=True, exist_ok=True)  # fail now, not after minutes of training
    bundle: Bundle[Manifest] = import_module(f"cutwatch.training.{kind}").train(job)
    manifest = bundle.manifest
    scores: dict[str, Any] = manifest.evaluation.scores
    if "accuracy" in scores and scores["accuracy"] <= scores["accuracy_of_commonest_class"]:
        stderr.print("On data kept out, this model is no better than a constant guess.")
    if as_json:
        facts = {"bundle": str(bundle.path), "version": bundle.version}
        print_json({**facts, "simulated": manifest.signals.simulated, **dict(manifest.evaluation)})
        return
    data = "simulated data" if manifest.signals.simulated else "data"
    stdout.print(
        f"Wrote {bundle.path}, version {bundle.version}, which reads {', '.join(manifest.inputs)}."
    )
    stdout.print(f"Scores on {data} kept out of training ({manifest.evaluation.split}):")
    _print_scores(scores, "  ")


def _print_scores(scores: dict[str, Any], indent: str) -> None:
    for name, value in scores.items():
        if isinstance(value, dict):
            stdout.print(f"{indent}{name}")
            _print_scores(value, indent + "  ")
        else:
            stdout.print(f"{indent + name:<32}{value}")
