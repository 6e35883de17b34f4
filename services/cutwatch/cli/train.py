"""`cutwatch train`: runs a trainer, and says how good its model is."""

import shlex
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from cutwatch.cli.printing import print_json, stdout
from cutwatch.cli.scores import print_tallies
from cutwatch.gateway.budget import evidence_needed_s
from cutwatch.runtime.bundles import AnomalyManifest, check_free
from cutwatch.training.export import CONFIG, Trained, write_trained
from cutwatch.training.job import Job, TrainingError

# Fields of a job, with their option and the kinds of model that take it.
ONLY_FOR = {
    "model": ("--model", "anomaly", "wear"),
    "windows": ("--windows", "anomaly", "quality"),
    "window": ("--window", "anomaly", "quality"),
    "step": ("--step", "anomaly", "quality"),
    "heads": ("--head", "quality"),
    "patience": ("--patience", "quality"),
    "features": ("--feature", "wear"),
    "units": ("--units", "wear"),
    "all_axes": ("--all-axes", "anomaly"),
    "epsilon": ("--epsilon", "anomaly"),
    "noise": ("--noise", "anomaly"),
}
MAX_UNITS = 2048


def run(kind: str, job: Job, out: Path, as_json: bool) -> None:
    _check_options(kind, job)
    if not all(map(find_spec, ["sklearn", "torch", "onnx"])):
        raise TrainingError("Training needs the `train` extra: pip install '.[train]' in a clone.")
    check_free(out)
    out.parent.mkdir(parents=True, exist_ok=True)  # fail now, not after minutes of training
    trained: Trained = import_module(f"cutwatch.training.{kind}.trainer").train(job)
    bundle = write_trained(out, trained)
    manifest, history = bundle.manifest, trained.history
    model, simulated = getattr(manifest, "model", "cnn"), manifest.signals.simulated
    if as_json:
        facts = {"bundle": str(out), "version": bundle.version, "model": model}
        print_json({**facts, "simulated": simulated, **dict(manifest.evaluation)})
        return
    inputs = ", ".join(manifest.inputs)
    stdout.print(f"Wrote {out}, version {bundle.version}: the {model} model, which reads {inputs}.")
    stdout.print(f"Scores on {'simulated ' * simulated}data kept out ({trained.split}):")
    print_tallies(history.tallies)
    if isinstance(manifest, AnomalyManifest):
        needed_s = evidence_needed_s(manifest, false_alarms_per_week=1)
        stdout.print(f"For one false alarm a week, an alarm needs {needed_s:.1f} s of evidence.")
    stdout.print(f"For a report: {shlex.join(['cutwatch', 'evaluate', str(out), str(job.data)])}")
    stdout.print(f"To serve it:  {shlex.join(['cutwatch', 'up', '--config', str(out / CONFIG)])}")


def _check_options(kind: str, job: Job) -> None:
    for field, (option, *kinds) in ONLY_FOR.items():
        if getattr(job, field) != getattr(Job, field) and kind not in kinds:
            raise TrainingError(f"{option} is only for {' and '.join(kinds)}.")
    if job.paper_split and job.group_by:
        raise TrainingError("The paper's split has no groups; give --split paper or --group-by.")
    if not all(0 < units <= MAX_UNITS for units in job.units or ()):
        raise TrainingError(f"--units must be from 1 to {MAX_UNITS}.")
