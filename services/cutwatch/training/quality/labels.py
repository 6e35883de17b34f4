"""Gives each window of a pass the classes of the region that its middle lies in."""

import numpy as np

from cutwatch.runtime.bundles import NOT_CUTTING, QualityManifest
from cutwatch.training.passes import Pass
from cutwatch.training.pools import Pool, drawn
from cutwatch.training.quality.heads import UNMEASURED, class_index
from cutwatch.training.scan import Scan


def labelled_windows(
    scan: Scan, one: Pass, unit: int, manifest: QualityManifest, most: int
) -> Pool:
    """Only windows wholly on the pass's own ground, so that two passes share no sample."""
    inputs, windowing, heads = manifest.inputs, manifest.windowing, manifest.heads
    first, middle, last = scan.window_hops(inputs, windowing)
    numbers = np.flatnonzero((first >= one.ground.start) & (last < one.ground.stop))
    numbers = drawn(numbers, most, seed=unit)
    of_regions = [[class_index(head, [row]) for head in heads] for row in one.regions]
    of_idle = [head.classes.index(NOT_CUTTING) for head in heads]
    regions = one.regions_of(middle[numbers])
    classes = np.array([of_idle, *of_regions, of_idle])[np.clip(regions, -1, len(one.regions)) + 1]
    measured = (classes != UNMEASURED).any(axis=1)
    numbers = numbers[measured]
    return Pool(
        windows=scan.windows(inputs, windowing, numbers),
        classes=classes[measured],
        sound=scan.sound(inputs, windowing)[numbers],
        recordings=np.full(len(numbers), one.recording),
        units=np.full(len(numbers), unit),
        seconds=(middle[numbers] * scan.layout.hop_s).astype(np.int64),
    )
