"""`manifest.json`: all that a bundle says about itself."""

from itertools import pairwise
from typing import Annotated, Final, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from gearwatch_models.errors import InputError
from gearwatch_models.labels import plain_text, stored_label
from gearwatch_models.shapes import NetworkShape, Record
from gearwatch_models.thermal.cameras import RadiometricFormat
from gearwatch_models.thermal.regions import Region

FORMAT_VERSION: Final = 1
MIN_WINDOW, MAX_WINDOW = 512, 65536
MIN_RATE_HZ, MAX_RATE_HZ = 100, 200_000
MAX_CHANNELS, MAX_LABELS, MAX_SPAN = 64, 256, 16384
_MOST_WINDOW_SAMPLES, _MOST_WINDOW_S, _MOST_HELD_MARKS = 2**20, 200, 2**24  # over all channels
_LEAST_HOP = 32

Text = Annotated[str, AfterValidator(plain_text)]
Decibels = Annotated[float, Field(ge=-400, le=400)]
Channel = PositiveInt | Text
"""A channel's number, counted from 1, or its name."""

FrameKind = Literal["celsius", "colour"]
KIND_NAMES: dict[FrameKind, str] = {"celsius": "temperatures", "colour": "8-bit pictures"}


class VibrationInput(Record):
    type: Literal["vibration"] = "vibration"
    rate_hz: float = Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    window: int = Field(ge=MIN_WINDOW, le=MAX_WINDOW)
    hop: int = Field(ge=_LEAST_HOP)
    channels: tuple[Channel, ...] = Field(min_length=1)
    scale_g: PositiveFloat | None
    """Acceleration at a sample value of 1 in the training data, if that was stated."""
    front_end: Literal["waveform", "spectrum", "wide_bands"]
    mean_levels_db: tuple[tuple[Decibels, ...], ...] = ()
    """The training data's mean in each channel and band, which the network gets as zero."""
    stopped_rms: NonNegativeFloat = 0.0
    masks_db: tuple[Decibels, ...] = ()
    """For wide bands: in each channel, the level under which a band counts as empty."""

    def gain_for(self, scale_g: float | None) -> float:
        """Unless both scales are known, the signal chain is taken to be the one trained on."""
        return scale_g / self.scale_g if scale_g and self.scale_g else 1.0

    def require_channels(self, count: int) -> None:
        if count != len(self.channels):
            raise InputError(
                f"the model was trained on {len(self.channels)} channel(s), but {count} are chosen"
            )

    @model_validator(mode="after")
    def _windows_leave_no_gaps(self) -> "VibrationInput":
        if self.hop > self.window:
            raise ValueError("the hop is longer than the window")
        return self

    @model_validator(mode="after")
    def _windows_fit_in_memory(self) -> "VibrationInput":
        count = len(self.channels)
        most = min(_MOST_WINDOW_SAMPLES, int(_MOST_WINDOW_S * self.rate_hz))
        if count > MAX_CHANNELS or count * self.window > most:
            raise InputError(
                f"{count} channel(s) in windows of {self.window} are over the limit of "
                f"{MAX_CHANNELS} channels and {most} samples. Choose fewer with --channels"
            )
        return self


class Crop(Record):
    region: Region | None = None
    """What the model looks at; all of the picture by default."""
    ambient: Region | None = None
    """Where the room's temperature is read; by default the picture's cool part."""


class ThermalInput(Record):
    type: Literal["thermal"] = "thermal"
    kind: FrameKind
    size_px: int = Field(ge=32, le=1024, multiple_of=16)
    crop: Crop = Crop()
    counts: tuple[RadiometricFormat | None, float | None, float | None] = (None, None, None)
    """The camera format, scale and offset of files that hold counts."""
    least_contrast: float = 0.0
    """Below this nothing is in view."""
    planes: Literal[1, 3]
    span_c: PositiveFloat = 1.0
    """The rise over ambient that a radiometric frame maps to 1."""

    def require_kind(self, kind: FrameKind) -> None:
        if kind != self.kind:
            raise InputError(
                f"the frames are {KIND_NAMES[kind]}, "
                f"but the model was trained on {KIND_NAMES[self.kind]}"
            )


class Evidence(Record):
    """Windows or frames that a decision needs at least, and looks back over at most."""

    minimum: PositiveInt
    span: int = Field(gt=0, le=MAX_SPAN)


class View(Record):
    """Some columns of the marks, in which distance is measured apart from the others."""

    name: Text
    start: NonNegativeInt
    stop: PositiveInt
    is_peaked: bool = False
    """Take the root mean fourth power, in which one new line is not lost among all the rest."""

    @property
    def columns(self) -> slice:
        return slice(self.start, self.stop)


class Scoring(Record):
    views: tuple[View, ...] = Field(min_length=1, max_length=8)
    """Any of them can make a signal novel. The first also tells the classes apart."""
    pool: int = Field(gt=0, le=MAX_SPAN)
    """Windows in the means that the pooled radii are for."""
    drowned_level: int | None = None
    """The noise level, if any, at which nothing of a class can be heard."""
    template_weight: NonNegativeFloat
    temperature: PositiveFloat = 1.0
    doubt: float = Field(default=0.0, ge=0, lt=1)
    beyond_network: tuple[str, ...] = ()
    """Labels that the templates alone decide, such as those enrolled after training."""

    @property
    def uses_embedding(self) -> bool:
        return self.views[-1].name == "embedding"

    @model_validator(mode="after")
    def _views_follow_each_other(self) -> "Scoring":
        edges = [0, *(view.stop for view in self.views)]
        spans = [(view.start, view.stop) for view in self.views if view.start < view.stop]
        if spans != list(pairwise(edges)):
            raise ValueError("the views overlap or leave a gap")
        return self


class Origin(Record):
    """Where the training data came from, and what was done with it."""

    data: Text
    simulated: bool
    preset: Text
    seed: int
    examples: dict[Text, int]
    held_out_by: Text
    held_out_accuracy: float
    cautions: tuple[Text, ...] = ()


class Manifest(Record):
    format_version: Literal[1] = FORMAT_VERSION
    labels: tuple[str, ...] = Field(min_length=1)
    input: Annotated[VibrationInput | ThermalInput, Field(discriminator="type")]
    network: NetworkShape
    evidence: Evidence
    scoring: Scoring
    origin: Origin

    @property
    def has_network(self) -> bool:
        return self.network.name != "baseline"

    @model_validator(mode="after")
    def _parts_are_sound(self) -> "Manifest":
        if len(self.labels) > MAX_LABELS:
            raise InputError(f"{len(self.labels)} labels are over the limit of {MAX_LABELS}")
        # Another spelling of `healthy` would be published as a fault.
        if self.labels != tuple(dict.fromkeys(map(stored_label, self.labels))):
            raise ValueError("a label comes twice, or is not written as gearwatch writes it")
        evidence, width = self.evidence, self.scoring.views[-1].stop
        if evidence.minimum > evidence.span or evidence.span * width > _MOST_HELD_MARKS:
            raise ValueError("the evidence's span is too short, or over the limit")
        return self
