"""Where hops fall among the samples of one rate."""

from fractions import Fraction


class HopGrid:
    """A hop holds the samples taken within its time."""

    def __init__(self, rate_hz: float, hop_ms: int) -> None:
        self.rate_hz = rate_hz
        # Exact, so that hops do not drift where they hold no whole number of samples.
        per_hop = Fraction(rate_hz).limit_denominator(10**6) * hop_ms / 1000
        self._samples, self._hops = per_hop.as_integer_ratio()
        self.samples_per_hop = float(per_hop)

    def edge(self, hop: int) -> int:
        """The first sample taken at or after the start of a hop."""
        return -(-hop * self._samples // self._hops)

    def hop_of(self, sample: int) -> int:
        """The hop that holds a sample. It is also the number of hops whole before that sample."""
        return sample * self._hops // self._samples
