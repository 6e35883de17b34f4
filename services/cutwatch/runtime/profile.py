"""A kind of machine, as users write it in YAML."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from cutwatch.common.settings import Settings
from cutwatch.runtime import limits

Label = Annotated[str, Field(min_length=1, max_length=limits.MAX_LABEL_CHARS)]
WearLimit = Annotated[float, Field(gt=0, le=5)]
Measure = Literal["mean", "std"]


class Channel(Settings):
    name: Label
    rate_hz: float = Field(ge=0.001, le=limits.MAX_RATE_HZ)
    unit: str = ""
    kind: Literal["waveform", "held"] = "waveform"
    """A held value, such as a load that the control reports, may be flat without being dead."""
    gain: float = 1
    offset: float = 0
    """The calibrated value is raw * gain + offset. Range and noise floor are calibrated too."""
    range: tuple[float, float] | None = None
    """A waveform that reaches either end is clipped. A held value must pass it."""
    noise_floor: NonNegativeFloat | None = None
    """The standard deviation of a healthy, quiet hop. A bundle's is used if this is not set."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must be [low, high]")
        if self.gain == 0:
            raise ValueError("gain must not be 0")
        return self


class AlwaysRule(Settings):
    """The whole stream is cutting."""

    rule: Literal["always"] = "always"
    cut_s: PositiveFloat | None = None
    """Start a new cut this often."""


class FlagRule(Settings):
    """The control says when it cuts."""

    rule: Literal["flag"]


class SpindleRule(Settings):
    """Cutting is a plateau in the spindle's speed."""

    rule: Literal["spindle"]
    channel: Label
    min_level: NonNegativeFloat = 0.5
    """Below this, in the channel's unit, the spindle is taken as stopped."""
    max_slope_per_s: PositiveFloat = 0.3
    """A plateau changes by less than this, in the channel's unit a second."""
    smoothing_s: float = Field(default=0.1, gt=0, le=limits.MAX_WINDOW_S)
    min_cut_s: NonNegativeFloat = 0.5


class EnergyRule(Settings):
    """Cutting is a high load or strong vibration, with hysteresis."""

    rule: Literal["energy"]
    channel: Label
    measure: Measure
    """Of each hop: `mean` (its magnitude) for a load, `std` for vibration."""
    start_above: PositiveFloat
    stop_below: PositiveFloat
    min_cut_s: NonNegativeFloat = 0.5
    min_pause_s: float = Field(default=0.3, ge=0, le=limits.MAX_WINDOW_S)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.stop_below > self.start_above:
            raise ValueError("stop_below must not exceed start_above")
        return self


Rule = Annotated[AlwaysRule | FlagRule | SpindleRule | EnergyRule, Field(discriminator="rule")]


def rule_channel(rule: Rule) -> str | None:
    return rule.channel if isinstance(rule, SpindleRule | EnergyRule) else None


class Signals(Settings):
    """What a machine sends and how it is cut up. A bundle records the one it was trained on."""

    channels: list[Channel] = Field(default=[], max_length=limits.MAX_CHANNELS)
    hop_ms: int = Field(default=100, ge=10, le=10_000)
    segmentation: Rule = AlwaysRule()
    block_s: float = Field(default=180, ge=1, le=3600)
    """A cut longer than this also gets a report for each block."""
    simulated: bool = False
    """Only simulated machines may be judged by bundles trained on simulated data."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [channel.name.casefold() for channel in self.channels]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"channel {name} appears twice")
        return self

    def channel(self, name: str) -> Channel | None:
        return next((c for c in self.channels if c.name.casefold() == name.casefold()), None)


class BundlePaths(Settings):
    """Folders, relative to the configuration file."""

    quality: Path | None = None
    anomaly: Path | None = None
    wear: Path | None = None


class Limits(Settings):
    """For the work whose context matches. `*` stands for any text."""

    program: Label = "*"
    operation: Label = "*"
    tool: Label = "*"
    accept: dict[str, list[str]] | Literal["any"] | None = None
    """For these heads, in place of the profile's. `any` is for roughing."""
    wear_limit_mm: WearLimit | None = None


class Profile(Signals):
    """Channels, hop, segmentation and block length come from the bundles where they are not set."""

    bundles: BundlePaths = BundlePaths()
    shadow: BundlePaths = BundlePaths()
    """Candidates that judge live signals too. Only their disagreement is kept, as a metric."""
    deadline_ms: int = Field(default=500, ge=1, le=60_000)
    """How long a live decision waits for a model."""
    accept: dict[str, list[str]] = {}
    """The quality classes that raise no warning, by head. Other heads accept all in range."""
    wear_limit_mm: WearLimit = 0.3
    """The flank wear at which a tool is worn out."""
    wear_warning_share: float = Field(default=0.85, gt=0.5, le=1)
    """A tool gets its one warning at this share of its limit."""
    limits: list[Limits] = []
    """By operation and tool. Of those that match, the first that sets a field gives it."""
    false_alarms_per_week: float = Field(default=1, ge=1e-6, le=1e5)
    """For each machine. It sets how much evidence an alarm needs."""
    cannot_judge_after_s: PositiveFloat = 10
    """A machine that is unjudged or silent for this long gets a warning."""

    def signals(self) -> Signals:
        return Signals(**{name: getattr(self, name) for name in Signals.model_fields})
