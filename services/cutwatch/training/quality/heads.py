"""What the CNN is asked about a part, and the class of a measurement."""

import bisect
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cutwatch.recordings.datasets import LABEL
from cutwatch.recordings.sheets import Row, column_key
from cutwatch.runtime.bundles import NOT_CUTTING, OUT_OF_RANGE, Head
from cutwatch.training.job import TrainingError

PAPER_LIMITS: dict[str, list[float]] = {
    "ra_um": [0, 2.5, 4.5, 10],
    "rz_um": [0, 10, 16, 20],
    "diameter_um": [-20, 0, 20, 80],
}
MAX_CLASSES = 32
UNMEASURED = -1


def heads_of(asked: Sequence[str], rows: Sequence[Row]) -> list[Head]:
    """By default the paper's heads that the sheet has values for, or else its `label`."""

    def filled(name: str) -> bool:
        return any(row.cells.get(name) for row in rows)

    specs = asked or list(filter(filled, PAPER_LIMITS)) or list(filter(filled, [LABEL]))
    if not specs:
        raise TrainingError(
            f"The sheet needs values under {', '.join(PAPER_LIMITS)} or {LABEL}, or a --head "
            f"that names one of its columns: {', '.join(rows[0].cells)}."
        )
    heads: list[Head] = []
    for spec in specs:
        heading, _, classes = spec.partition("=")
        name = column_key(heading)
        if not filled(name) or name in (head.name for head in heads):
            raise TrainingError(f"--head {spec}: each head needs a column of its own, with values.")
        heads.append(_head(name, classes, [row for row in rows if row.cells.get(name)]))
    return heads


def _head(name: str, classes: str, rows: Sequence[Row]) -> Head:
    if not classes and name not in PAPER_LIMITS:
        return _head_of_names(name, rows)
    try:
        limits = [float(text) for text in classes.split(",")] if classes else PAPER_LIMITS[name]
    except ValueError:
        limits = []
    if classes.isdecimal() and 1 < int(classes) <= MAX_CLASSES:
        limits = _equal_widths([row.number(name) for row in rows], int(classes))
    rising = all(-math.inf < low < high < math.inf for low, high in pairwise(limits))
    if not rising or not 1 < len(limits) <= MAX_CLASSES + 1:
        raise TrainingError(
            f"--head {name}={classes}: give rising limits such as 0,1.6,3.2, or a number of "
            f"equal classes from 2 to {MAX_CLASSES} for values that differ."
        )
    return Head(name=name, limits=limits)


def _equal_widths(values: Sequence[float], count: int) -> list[float]:
    inner = np.linspace(min(values), max(values), count + 1)[1:-1]
    return [min(values), *(float(f"{limit:.6g}") for limit in inner), max(values)]


def _head_of_names(name: str, rows: Sequence[Row]) -> Head:
    labels = sorted({row.cells[name].casefold() for row in rows})
    numeric = all(
        any(map(str.isdigit, label)) and "." in label.replace(",", ".") for label in labels
    )
    if numeric or not 1 < len(labels) <= MAX_CLASSES or {OUT_OF_RANGE, NOT_CUTTING} & {*labels}:
        raise TrainingError(
            f"Column {name} needs from 2 to {MAX_CLASSES} names of classes or, for numbers, "
            f"limits: --head {name}=0,1.6,3.2."
        )
    return Head(name=name, limits=list(range(len(labels) + 1)), labels=labels)


def class_of(head: Head, value: float) -> str:
    if not head.limits[0] <= value <= head.limits[-1]:
        return OUT_OF_RANGE
    return head.classes[bisect.bisect_right(head.limits[:-1], value) - 1]


def class_index(head: Head, rows: Sequence[Row | None]) -> int:
    """Of the rows' mean, or of their commonest name."""
    measured = [row for row in rows if row and row.cells.get(head.name)]
    if not measured:
        return UNMEASURED
    if not head.labels:
        mean = round(float(np.mean([row.number(head.name) for row in measured])), 9)
        return head.classes.index(class_of(head, mean))
    names = [row.cells[head.name].casefold() for row in measured]
    if (name := max(names, key=names.count)) not in head.labels:
        known = ", ".join(head.labels)
        raise TrainingError(f'{measured[0].where}: {head.name} is "{name}", not one of {known}.')
    return head.labels.index(name)
