"""Reruns the three papers' experiments, and prints the table of docs/results.md."""

import os
import sys
from pathlib import Path

from benchmarks.papers import anomaly, quality, wear


def main():
    data = os.environ.get("CUTWATCH_DATA")
    if not data:
        sys.exit("Set CUTWATCH_DATA to a folder with the bosch and nuaa data sets.")
    print("| Experiment | Our data | The paper | Ours, the paper's split | Ours, honest split |")
    print("|---|---|---|---|---|")
    for source, rows in (
        ("Simulated", quality.rows()),
        ("Real", wear.rows(Path(data, "nuaa"))),
        ("Real", anomaly.rows(Path(data, "bosch"))),
    ):
        for name, *figures in rows:
            print("|", " | ".join([name, source, *figures]), "|", flush=True)


main()
