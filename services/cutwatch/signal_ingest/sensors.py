"""Calibration, and the signs that a sensor cannot be trusted."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutwatch.client.packing import Samples
from cutwatch.runtime.layout import RateGroup
from cutwatch.v1 import decision_pb2 as pb

# Instruments and PLCs report overflow as 9.9e37 or the like. No measurement comes near this.
OVERFLOW = 1e15
# Noise swings about five deviations in a hop, so this is about a thirtieth of the noise floor.
DEAD_SWING_PER_FLOOR = 0.15
FLAT = 1e-30
# Fewer samples than this can be nearly equal by chance.
MIN_SAMPLES_TO_CALL_DEAD = 8

WORDS: dict[int, str] = {
    pb.REASON_CODE_GAP: "has a gap: samples are missing, or out of order",
    pb.REASON_CODE_NOT_FINITE: "has NaN, infinite or overflowed samples",
    pb.REASON_CODE_SENSOR_CLIPPED: "is clipped at the end of its range",
    pb.REASON_CODE_SENSOR_DEAD: "is dead: far quieter than its noise floor",
}


class Sensors:
    """The channels of one rate."""

    def __init__(self, group: RateGroup) -> None:
        channels = group.channels
        self._names = [channel.name for channel in channels]
        self._gain = np.array([channel.gain for channel in channels], np.float32)
        self._offset = np.array([channel.offset for channel in channels], np.float32)
        self._calibrates = bool(np.any(self._gain != 1) or np.any(self._offset))
        held = np.array([channel.kind == "held" for channel in channels])
        ranges = [channel.range or (-OVERFLOW, OVERFLOW) for channel in channels]
        low, high = np.array(ranges, np.float32).T
        # A held value may rest at the end of its range, as a stopped spindle does.
        self._low = np.where(held, np.nextafter(low, -np.inf), low)
        self._high = np.where(held, np.nextafter(high, np.inf), high)
        # With no known floor, only a flat line is dead.
        swings = [
            FLAT if floor is None else floor * DEAD_SWING_PER_FLOOR
            for floor in (channel.noise_floor for channel in channels)
        ]
        can_be_dead = ~held & (group.samples_per_hop >= MIN_SAMPLES_TO_CALL_DEAD)
        self._min_swing = np.where(can_be_dead, swings, 0).astype(np.float32)

    def calibrate(self, raw: Samples) -> Samples:
        return raw * self._gain + self._offset if self._calibrates else raw

    def codes(
        self, samples: Samples, missing: np.ndarray | None, starts: ArrayLike
    ) -> NDArray[np.int64] | None:
        """The worst fault in each (hop, channel), or 0. None if there is no fault at all."""
        by_channel = np.ascontiguousarray(samples.T)  # reductions are far faster along rows
        places = np.asarray(starts)
        lowest = np.minimum.reduceat(by_channel, places, axis=1).T
        highest = np.maximum.reduceat(by_channel, places, axis=1).T
        in_range = (lowest > self._low) & (highest < self._high)  # false for NaN
        healthy = in_range & (highest - lowest >= self._min_swing)
        if np.count_nonzero(healthy) == healthy.size:
            return None
        gaps = False if missing is None else np.logical_or.reduceat(missing, places)[:, None]
        finite = (lowest > -OVERFLOW) & (highest < OVERFLOW)
        # WORDS lists the faults from the worst down.
        return np.select([healthy, gaps, ~finite, ~in_range, ~healthy], [0, *WORDS])

    def faults(
        self, samples: Samples, missing: np.ndarray | None, starts: Sequence[int]
    ) -> Iterator[tuple[int, pb.Reason]]:
        """Each fault as a reason, with its hop's place in `starts`."""
        if (codes := self.codes(samples, missing, starts)) is not None:
            for hop, column in np.argwhere(codes).tolist():
                name, code = self._names[column], pb.ReasonCode.ValueType(codes.item(hop, column))
                yield hop, pb.Reason(code=code, text=f"{name} {WORDS[code]}", channel=name)
