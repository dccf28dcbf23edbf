"""The chosen channels of a vibration recording. They are read in blocks, so length is no cost."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gearwatch_calibration.recordings.channels import find_places, listing, places_in_copy
from gearwatch_calibration.recordings.contents import Contents, Signal, in_blocks_of
from gearwatch_calibration.recordings.notes import read_notes
from gearwatch_calibration.recordings.pictures import NO_OPTIONS, PictureOptions
from gearwatch_calibration.recordings.text.cells import DecimalMark
from gearwatch_calibration.recordings.timing import Timing
from gearwatch_calibration.recordings.words import g_per
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError, blamed_on
from gearwatch_models.manifest import Channel
from gearwatch_models.vibration.physics.drivetrain import Drivetrain
from gearwatch_models.vibration.windows import SignalFormat

log = logging.getLogger(__name__)

BLOCK_S = 10.0
_MOST_BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class ReadOptions:
    channels: tuple[Channel, ...] | None = None
    """All of them when None."""
    rate_hz: float | None = None
    """Of samples or frames, for files that state none."""
    scale_g: float | None = None
    """For files that state none."""
    counts: PictureOptions = NO_OPTIONS
    is_remembered: bool = False
    """The channels are those that a bundle was trained on; nobody chose them for this file."""
    event_only: bool = False
    """Of a capture, read only the part in which the alarm's condition held."""
    rpm: float | None = None
    """For files that state none."""
    drivetrain: Drivetrain | None = None
    tacho_channel: int | None = None
    """Used in files that have it, unless it is among the chosen channels."""
    decimal: DecimalMark | None = None
    """For text files that do not show theirs."""


class Selection:
    """Some signals of a file, which may differ in length and have no known rate."""

    def __init__(self, path: Path, contents: Contents, options: ReadOptions) -> None:
        self.path, self.notes, self._contents = path, read_notes(path), contents
        self.names = [signal.name for signal in contents.signals]
        """Of all signals in the file; empty where they have none."""
        # A file with notes holds just its sensor's channels.
        tacho = None if self.notes or len(self.names) < 2 else options.tacho_channel
        numbers = range(1, len(self.names) + 1)
        self.channels = options.channels or tuple(each for each in numbers if each != tacho)
        stated_rpm = self.notes.rpm if self.notes else contents.rpm
        self.rpm = options.rpm if stated_rpm is None else stated_rpm
        with blamed_on(path):
            self.columns = self._places(options)
            self.chosen = [contents.signals[place] for place in self.columns]
            self._tacho = [
                signal
                for place, signal in enumerate(contents.signals)
                if place + 1 == tacho and place not in self.columns
            ]
            alike = {(each.rate, each.axis): each for each in (*self._tacho, *self.chosen)}
            self._timings = {
                key: Timing(path, contents, each, options.rate_hz) for key, each in alike.items()
            }

    def rate_hz(self, signal: Signal) -> float | None:
        return self.notes.rate_hz if self.notes else self._timing(signal).rate_hz

    def values(self, signals: list[Signal]) -> Iterator[Floats]:
        """Of signals of one length, as the file has them, in pieces of any size."""
        timing = self._timing(signals[0])
        with blamed_on(self.path):
            columns = [*(each.column for each in signals), *timing.columns]
            yield from timing.checked(self._contents.chunks(columns))

    @property
    def original_channels(self) -> tuple[Channel, ...] | None:
        """Where the chosen ones were in the file that this was recorded from."""
        copied = self._copied_channels()
        return tuple(copied[place] for place in self.columns) if copied else None

    def _copied_channels(self) -> tuple[Channel, ...]:
        noted = (self.notes and self.notes.channels) or ()
        return noted if len(noted) == len(self.names) else ()

    def _timing(self, signal: Signal) -> Timing:
        return self._timings[signal.rate, signal.axis]

    def _places(self, options: ReadOptions) -> list[int]:
        count, copied = len(self.names), self._copied_channels()
        if options.is_remembered and copied:
            return places_in_copy(self.channels, copied)
        is_typed = not options.is_remembered and self.channels != copied
        is_reordered = is_typed and set(self.channels) == set(range(1, count + 1))
        if self.notes and len(self.channels) == count and not is_reordered:
            return list(range(count))
        return find_places(self.channels, self.names, is_remembered=options.is_remembered)


class Recording(Selection):
    def __init__(self, path: Path, contents: Contents, options: ReadOptions) -> None:
        super().__init__(path, contents, options)
        notes = self.notes
        self._wanted = notes.event_range if notes and options.event_only else None
        with blamed_on(path):
            rate_hz = self._common_rate_hz()
        if not math.isclose(options.rate_hz or rate_hz, rate_hz):
            log.warning("%s states its own rate, %g Hz, and that is used", path, rate_hz)
        own = [notes.scale_g if notes else g_per(each.unit) for each in self.chosen]
        if own[0] and not math.isclose(options.scale_g or own[0], own[0], rel_tol=1e-3):
            log.warning("%s states its own scale, %g g, and that is used", path, own[0])
        if self.rpm and not math.isclose(options.rpm or self.rpm, self.rpm):
            log.warning("%s states its own speed, %g rpm, and that is used", path, self.rpm)
        self.has_tacho = bool(self._tacho)
        scales_g = np.array([each or options.scale_g or np.nan for each in own])
        scale_g = None if np.isnan(scales_g).any() else float(scales_g[0])
        self._gains = scales_g / scale_g if scale_g and np.ptp(scales_g) else None
        full_scale = (notes and notes.full_scale) or contents.full_scale
        self.signal = SignalFormat(rate_hz, len(self.chosen), full_scale, scale_g)

    def blocks(self, block_s: float = BLOCK_S) -> Iterator[Floats]:
        """float32 (samples, chosen channels)."""
        return self._blocks(block_s, self.chosen)

    def blocks_with_tacho(self, block_s: float = BLOCK_S) -> Iterator[tuple[Floats, Floats | None]]:
        for block in self._blocks(block_s, [*self.chosen, *self._tacho]):
            yield (block[:, :-1], block[:, -1]) if self._tacho else (block, None)

    def _blocks(self, block_s: float, signals: list[Signal]) -> Iterator[Floats]:
        count = min(round(block_s * self.signal.rate_hz), _MOST_BLOCK_VALUES // len(signals))
        return in_blocks_of(max(1, count), self._pieces(signals))

    def _pieces(self, signals: list[Signal]) -> Iterator[Floats]:
        start, gains = 0, self._gains
        if gains is not None:
            gains = np.pad(gains, (0, len(signals) - len(gains)), constant_values=1)
        for piece in self.values(signals):
            wanted = range(start + len(piece)) if self._wanted is None else self._wanted
            part = piece[max(wanted.start - start, 0) : max(wanted.stop - start, 0)]
            with np.errstate(over="ignore"):  # the signal checks report such values
                part = (part if gains is None else part * gains).astype(np.float32, copy=False)
            yield part
            start += len(piece)

    def _common_rate_hz(self) -> float:
        first, rate_hz = self.chosen[0], self.rate_hz(self.chosen[0])
        for other in (*self.chosen, *self._tacho):
            if other.length != first.length or not math.isclose(
                self.rate_hz(other) or 0, rate_hz or 0, rel_tol=1e-5
            ):
                raise InputError(
                    f"its channels differ in {'rate' if other.length == first.length else 'length'}"
                    f". Choose like ones with --channels; it has {listing(self.names)}"
                )
        if rate_hz is None:
            raise InputError(
                f"{self._timing(first).doubt}. Give the rate with --rate, or `rate_hz` in the YAML"
            )
        return rate_hz
