"""From the rows of a sheet to the classes of windows."""

import pytest

from cutwatch.recordings.datasets import Entry
from cutwatch.recordings.sheets import Row
from cutwatch.runtime.bundles import QualityManifest
from cutwatch.runtime.profile import Profile
from cutwatch.training.job import TrainingError
from cutwatch.training.passes import passes_of
from cutwatch.training.quality.heads import class_of, heads_of
from cutwatch.training.quality.labels import labelled_windows
from cutwatch.training.scan import Scan
from cutwatch.training.wear.labels import measured_cuts
from tests.support.recordings import recording_of

# Cuts from 1 to 4 s and from 6 to 9 s.
LOAD = [0] * 10 + [9] * 30 + [0] * 20 + [9] * 30 + [0] * 10
PROFILE = Profile(
    channels=[{"name": "load", "rate_hz": 10}],
    segmentation={
        "rule": "energy",
        "channel": "load",
        "measure": "mean",
        "start_above": 5,
        "stop_below": 4,
    },
)
SCAN = Scan(recording_of({"load": LOAD}, 10), PROFILE)


def rows_of(header, *lines):
    return [Row(dict(zip(header.split(","), x.split(","), strict=True)), "row") for x in lines]


def passes(*sheet):
    return passes_of(Entry("a", "a.csv", rows_of(*sheet)), 0, SCAN)


def test_each_window_gets_the_class_of_its_region():
    sheet = ("pass,region,ra_um", "7,L1,12", "7,L3,", "3,L1,1", "3,L3,5", "3,L2,3")
    (head,) = heads_of([], rows_of(*sheet))
    manifest = QualityManifest(
        signals=PROFILE.signals(),
        inputs=["load"],
        window=10,
        step=10,
        preprocessing="",
        heads=[head],
        evaluation={"split": ""},
    )
    pools = [labelled_windows(SCAN, one, 0, manifest, 100) for one in passes(*sheet)]
    assert [[head.classes[index] for (index,) in pool.classes] for pool in pools] == [
        ["not_cutting", "0..2.5", "2.5..4.5", "4.5..10", "not_cutting"],
        ["not_cutting", "out_of_range", "not_cutting"],
    ]


@pytest.mark.parametrize("lines", [["2,1"], ["1,1", "2,1", "3,1"]])
def test_a_sheet_that_lists_other_passes_than_are_found_is_refused(lines):
    with pytest.raises(TrainingError, match=f"has 2 cuts, and the sheet lists {len(lines)}"):
        passes("pass,ra_um", *lines)


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        (["vb_mm", "0.2"], [(60, 0.2)]),
        (["pass,vb_um", "1,100", "2,"], [(10, 0.1)]),
        (["pass,vb_mm", "2,0.2", "1,0.1"], [(10, 0.1), (60, 0.2)]),
    ],
)
def test_wear_belongs_to_its_pass_or_else_to_the_last(sheet, expected):
    assert [(c.one.cut.start, c.vb_mm) for c in measured_cuts(passes(*sheet))] == expected


@pytest.mark.parametrize(
    ("spec", "classes"),
    [
        ("Ra (µm)=0,1.6,3.2", ["0..1.6", "1.6..3.2"]),
        ("ra_um=2", ["1..3", "3..5"]),
        ("burr", ["large", "none"]),
    ],
)
def test_heads_have_limits_or_equal_widths_or_names(spec, classes):
    (head,) = heads_of([spec], rows_of("ra_um,burr", "1,None", "5,large", "2,none"))
    assert head.classes == [*classes, "out_of_range", "not_cutting"]


@pytest.mark.parametrize(
    ("value", "label"),
    [(-20.1, "out_of_range"), (-20, "-20..0"), (0, "0..20"), (80, "20..80"), (81, "out_of_range")],
)
def test_a_part_outside_the_ranges_has_a_class_of_its_own(value, label):
    (head,) = heads_of([], rows_of("diameter_um", "1"))
    assert class_of(head, value) == label
