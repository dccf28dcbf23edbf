"""The interface that every source has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, TypeVar

from gearwatch.sources.calibration import Calibration
from gearwatch_models.arrays import Floats
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.windows import SignalFormat

Origin = Literal["live", "replay", "simulated"]

_Self = TypeVar("_Self", bound="Source")


@dataclass(frozen=True, slots=True)
class SampleBlock:
    samples: Floats
    """float32 (samples, channels). The reader owns it."""
    signal: SignalFormat
    follows_gap: bool = False
    """Samples were lost before this block, as when a buffer overflows."""
    rpm: float | None = None
    tacho: Floats | None = None
    """The tacho channel's (samples,) over the same time. The daemon fills it in."""
    calibration: Calibration | None = None
    """Of a device's block. `share_of` turns it into a sensor's `scale_g`."""

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.signal.rate_hz


Reading = SampleBlock | Frame
"""A live frame's `offset_s` is when it was taken, on the monotonic clock."""


class SourceLostError(Exception):
    """There is no data for now. Opening the source again may bring it back."""


class SourceEndedError(Exception):
    """A finite source has given all that it has."""


class Source(ABC):
    """Each `with` starts a new stream. A fault that waiting cannot cure is a GearwatchError."""

    origin: Origin = "live"
    silence_limit_s: float | None = None
    """After this long without data, the source should be opened again."""

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def read(self, timeout_s: float) -> Reading | None:
        """None if nothing came in time."""

    @abstractmethod
    def close(self) -> None:
        """Prompt even when the device hangs, and leaves no process behind."""

    def __enter__(self: _Self) -> _Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
