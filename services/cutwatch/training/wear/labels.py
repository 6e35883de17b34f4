"""Which cuts have a measured flank wear."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutwatch.recordings.sheets import Row
from cutwatch.training.job import TrainingError
from cutwatch.training.passes import Pass, by_recording

MM_PER_UNIT = {"vb_mm": 1, "vb_um": 1e-3}
COLUMNS = list(MM_PER_UNIT)
MAX_VB_MM = 5


@dataclass(frozen=True)
class Measured:
    one: Pass
    vb_mm: float


def measured_cuts(passes: Sequence[Pass]) -> list[Measured]:
    """A row with no pass number was measured after its recording's last cut."""
    cuts = []
    for _, numbered in by_recording(passes):
        own = [one for _, one in numbered]
        for one in own if own[0].rows[0].cells.get("pass") else own[-1:]:
            values = [vb_mm for row in one.rows if (vb_mm := flank_wear(row)) is not None]
            cuts += [Measured(one, max(values))] if values else []
    return cuts


def flank_wear(row: Row) -> float | None:
    for column, mm_per_unit in MM_PER_UNIT.items():
        if (value := row.optional_number(column)) is not None:
            if not 0 <= value * mm_per_unit <= MAX_VB_MM:
                raise TrainingError(
                    f"{row.where}: {column} is {value:g}, outside 0 to {MAX_VB_MM} mm; "
                    "check its unit."
                )
            return value * mm_per_unit
    return None
