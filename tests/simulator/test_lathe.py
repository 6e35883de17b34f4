from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe, Shift
from cutwatch.simulator.passes import PASSES
from cutwatch.simulator.physics import Cut


def test_each_bar_goes_from_32_mm_to_12_at_the_papers_speeds():
    for bar in (PASSES[:8], PASSES[8:]):
        diameters = 32 - 2 * np.cumsum([plan.depth_mm for plan in bar])
        assert [plan.diameter_mm for plan in bar] == diameters.tolist() and diameters[-1] == 12
    assert [PASSES[0].rpm, PASSES[15].rpm] == pytest.approx([1642.89, 5835.68], abs=0.01)


def test_wear_only_grows_until_the_tool_is_replaced():
    passes = list(islice(Shift(0).passes(), 100))
    assert passes[-1].tool > 2
    for before, after in pairwise(passes):
        assert (after.vb_after_mm > before.vb_after_mm) == (after.tool == before.tool)


def test_the_part_follows_feed_wear_and_stiffness():
    def measured(vb_mm=0.05, **plan):
        return Cut(replace(PASSES[1], **plan), vb_mm, 1).measure(np.random.default_rng(0))

    assert measured()["ra_um"] == pytest.approx(1000 * 0.3**2 / (32 * 0.8), rel=0.15)
    assert measured(feed_mm=0.5)["ra_um"] > measured(vb_mm=0.3)["ra_um"] > measured()["ra_um"]
    assert measured(diameter_mm=12)["diameter_um"] > measured()["diameter_um"] + 5


def test_the_signal_depends_on_the_seed_and_not_on_how_it_is_read():
    lathe = Lathe(1)
    pieces = np.concatenate([lathe.read(length).samples for length in (1, 0, 12_000, 7999)])
    np.testing.assert_array_equal(pieces, Lathe(1).read(20_000).samples)
    assert not np.array_equal(pieces, Lathe(2).read(20_000).samples)


@pytest.mark.parametrize("fault", Fault)
def test_a_fault_changes_the_signal_only_from_its_start(fault):
    turned = Lathe().current
    changed = (turned.samples(fault, 3) != turned.samples()).any(axis=1)
    assert not changed[:3000].any() and changed[3001:9000].all()


def test_a_breakage_ends_in_a_new_tool():
    lathe = Lathe()
    lathe.inject(Fault.BREAKAGE)
    assert not lathe.read(3000).tool_replaced
    lathe.repair()
    assert lathe.read(8000).tool_replaced
