"""What one sensor says at one moment."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any


class State(IntEnum):
    """The values are the published codes. A machine takes the highest among its sensors."""

    HEALTHY = 0
    SETTLING = 1
    STOPPED = 2
    NO_SIGNAL = 3
    UNKNOWN = 4
    FAULT = 5

    @property
    def word(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class Decision:
    """`healthy` and `fault` have a label and a confidence; the other states have a reason."""

    state: State
    label: str | None = None
    confidence: float | None = None
    reason: str | None = None

    def __str__(self) -> str:
        if self.state == State.FAULT:
            return f"fault: {self.label}"
        return f"{self.state.word} ({self.reason})" if self.reason else self.state.word

    def fields(self) -> dict[str, Any]:
        return {
            "state": self.state.word,
            "code": int(self.state),
            "label": self.label,
            "confidence": None if self.confidence is None else round(self.confidence, 4),
            "reason": self.reason,
        }


@dataclass(frozen=True, slots=True)
class Score:
    """The model's view of one window or frame alone. Novelty over 1 is unfamiliar."""

    probabilities: dict[str, float]
    novelty: float
    marks: Any = field(default=None, compare=False, repr=False)
    """The array that the novelty was measured on."""
    noise_levels: Sequence[int] = field(default=(), compare=False, repr=False)
    """For each label, the level of noise that is allowed for."""
    whitened: Any = field(default=None, compare=False, repr=False)
    """The marks at every noise level."""
    top_label: str = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        top_label = max(self.probabilities, key=self.probabilities.__getitem__)
        object.__setattr__(self, "top_label", top_label)


@dataclass(frozen=True, slots=True)
class ChangedBand:
    channel: int | str
    """As the bundle names it."""
    low_hz: float
    high_hz: float
    change_db: float


@dataclass
class ChangedBands:
    """Found when first asked for, since a summary shows those of very few windows."""

    find: Callable[[], dict[str, tuple[ChangedBand, ...]]]

    @cached_property
    def by_view(self) -> dict[str, tuple[ChangedBand, ...]]:
        return self.find()


@dataclass(frozen=True, slots=True)
class Verdict:
    offset_s: float
    """Signal time at the end of the window, or of the frame."""
    decision: Decision
    score: Score | None = None
    bands: ChangedBands | None = field(default=None, compare=False, repr=False)

    @property
    def changed_bands(self) -> tuple[ChangedBand, ...] | None:
        """Of vibration that is `unknown`: where the spectrum has left the nearest healthy one."""
        return self.bands.by_view["bands"] if self.bands else None

    @property
    def changed_envelope_bands(self) -> tuple[ChangedBand, ...] | None:
        """The same for the envelope spectrum, which only a baseline has."""
        return self.bands.by_view.get("envelope") if self.bands else None

    def fields(self) -> dict[str, Any]:
        """The part that MQTT payloads and `diagnose --json` share."""
        fields = self.decision.fields()
        if self.score:
            probabilities = self.score.probabilities.items()
            fields["probabilities"] = {label: round(share, 4) for label, share in probabilities}
            fields["novelty"] = round(self.score.novelty, 3)
        for name in ("changed_bands", "changed_envelope_bands"):
            if (bands := getattr(self, name)) is not None:
                fields[name] = [asdict(band) for band in bands]
        return fields


@dataclass(frozen=True, slots=True)
class Indicators:
    """Measurements that need no model."""

    offset_s: float
    values: dict[str, Any]
