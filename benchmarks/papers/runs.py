"""Commands whose results are kept in build/papers, so that a stopped rerun goes on."""

import json
from pathlib import Path

from tests.support.processes import cutwatch, json_lines

FOLDER = Path("build/papers")


def simulated(name, *options):
    if not (FOLDER / name / "labels.csv").exists():
        cutwatch("simulate", "parts", "--out", FOLDER / name, *options)
    return FOLDER / name


def trained(name, kind, data, *options):
    """The bundle's folder and its scores."""
    bundle = FOLDER / name
    if not (bundle / "manifest.json").exists():
        cutwatch("train", kind, data, "--out", bundle, *options)
    return bundle, json.loads((bundle / "manifest.json").read_text())["evaluation"]["scores"]


def evaluated(bundle, data):
    saved, report = bundle / "evaluated.json", bundle / "report.html"
    if not saved.exists():
        report.unlink(missing_ok=True)
        (result,) = json_lines("evaluate", bundle, data, "--out", report)
        saved.write_text(json.dumps(result["scores"]))
    return json.loads(saved.read_text())


def figures(values, decimals=2):
    return " / ".join(f"{value:.{decimals}f}" for value in values)
