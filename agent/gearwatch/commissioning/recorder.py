"""Records one sensor: only sound signal, in a file for each stretch without a break."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gearwatch.commissioning.data_set import DataSet
from gearwatch.commissioning.direct import replayed_to
from gearwatch.commissioning.levels import CHECK_THE_CHAIN, JUDGED_S, REMEDIES, joined, levels_of
from gearwatch.commissioning.listening import Listener
from gearwatch.commissioning.steadiness import is_steady
from gearwatch.config.machine import MachineConfig
from gearwatch.pipeline.replays import replayed_channels
from gearwatch.sources.base import SampleBlock
from gearwatch.store.recordings import FRAMES_SUFFIX, SIGNAL_SUFFIX, GrowingFile, notes_on
from gearwatch.store.tape import Piece
from gearwatch_models.errors import GearwatchError
from gearwatch_models.labels import HEALTHY
from gearwatch_models.vibration.checks import find_defect

log = logging.getLogger(__name__)

# A stump between two breaks is worth little, but a DAQ's snapshots may all be that short.
_SHORTEST_FILE_S, _SHORTEST_REPLAYED_S = 2.0, 1.0
# A power cut costs one file at most, and WAV ends at 4 GB.
_LONGEST_FILE_S, _LARGEST_FILE_BYTES = 600, 2**30
# Where much is left out, the rest is no fair sample of the machine.
_MOST_LEFT_OUT_S, _MOST_LEFT_OUT_SHARE = 5.0, 0.1
_ROUNDING_S = 1e-6
_STOPPED, _BROKEN_UP = "the shaft's speed is zero", "too little came between breaks"
_REMEDIES = REMEDIES | {_STOPPED: "Start the machine, or give --rpm if the speed is read wrongly"}


class Recorder(Listener):
    def __init__(
        self,
        name: str,
        machine: MachineConfig,
        data: DataSet,
        seconds: float,
        tell: Callable[[Path, float], None],
    ) -> None:
        super().__init__(name, machine.sensors[name])
        self.data, self.filed_s = data, 0.0
        self._left_out_s: dict[str, float] = defaultdict(float)
        self._machine, self._seconds, self._tell = machine, seconds, tell
        self._is_camera = self.config.type == "thermal"
        shortest_s = _SHORTEST_REPLAYED_S if self.config.source.type == "file" else _SHORTEST_FILE_S
        self._shortest_s = 0 if self._is_camera else min(shortest_s, seconds)
        self.speed_from: Listener = self
        """A camera is given an accelerometer."""
        self._channels = replayed_channels(self.config.source, replayed_to(self.config))
        self._likeness: object = None
        self._unjudged: list[Piece] = []
        self._file: GrowingFile | None = None
        self._open_s = 0.0
        self._speeds_rpm: list[float] = []
        self._fault: str | None = None
        suffix = FRAMES_SUFFIX if self._is_camera else SIGNAL_SUFFIX
        data.require_no_rival(
            machine.machine, name, suffix, simulated=self._is_simulated(), option="--out"
        )

    @property
    def progress_s(self) -> float:
        return self.filed_s + self._open_s

    @property
    def has_enough(self) -> bool:
        return self._missing_s() < _ROUNDING_S

    def take(self, piece: Piece) -> None:
        reading = piece.reading
        form = reading.signal if isinstance(reading, SampleBlock) else reading.pixels.shape
        if (likeness := (piece.stretch, form, self.latest.tags)) != self._likeness:
            self._leave_out(_BROKEN_UP, sum(each.duration_s for each in self._unjudged))
            self._likeness, self._unjudged = likeness, []
        if isinstance(reading, SampleBlock):
            self._take_samples(piece)
        elif defect := reading.find_defect() or self._standstill():
            self._leave_out(defect, self._frame_s())
        else:
            self._keep(piece)

    def finish(self) -> None:
        """Files what there is."""
        file, seconds, speeds_rpm = self._file, self._open_s, self._speeds_rpm
        self._file, self._open_s, self._speeds_rpm = None, 0.0, []
        if file is None:
            return
        file.close()
        # The first frames come before a speed does.
        if seconds < self._shortest_s - _ROUNDING_S or (not speeds_rpm and self._standstill()):
            file.path.unlink()
            self._left_out_s[_BROKEN_UP] += seconds
            return
        drivetrain = self._machine.drivetrain
        notes = notes_on(
            file.first,
            file.last,
            file.piece_count,
            machine=self._machine.machine,
            sensor=self.name,
            source=self._opening.origin,
            channels=self._channels,
            model=self._opening.model,
            tags=self._opening.tags,
            label=self.data.label,
            rpm=self.data.labelling.rpm or self._steady_rpm(speeds_rpm),
            geometry=drivetrain and drivetrain.model_dump(mode="json", exclude_defaults=True),
        )
        path = self.data.file(file.path, notes, file.first.unix_time - file.first.duration_s)
        self.filed_s += seconds
        self._tell(path, seconds)
        if self._fault and self.data.label == HEALTHY:
            log.warning(
                "the agent said `fault: %s` meanwhile. Unless you have made sure that the machine "
                "is healthy, delete %s and its row in the manifest",
                self._fault, path,
            )  # fmt: skip

    def trouble(self) -> str | None:
        """After `finish`: why it has less than it should."""
        if self.filed_s:
            return self.failure and f"it broke off after {self.filed_s:.0f} s: {self.failure}"
        has_defects = self._left_out_s.keys() - {_BROKEN_UP}
        cause = self._why_left_out() if has_defects else f"under {self._shortest_s or 1:g} s came"
        return f"nothing was recorded: {self.failure or cause}"

    def remark(self) -> str | None:
        lost_s = sum(self._left_out_s.values())
        return f"left out {lost_s:.1f} s: {self._why_left_out()}" if lost_s else None

    def _is_simulated(self) -> bool:
        try:
            return self.config.source.make_source().origin == "simulated"
        except GearwatchError:  # listening reports that
            return False

    def _standstill(self) -> str | None:
        return _STOPPED if self.speed_from.latest.rpm == 0 and not self.data.labelling.rpm else None

    def _missing_s(self) -> float:
        too_short_by_s = self._shortest_s - self._open_s if self._file else 0
        return max(self._seconds - self.progress_s, too_short_by_s)

    def _frame_s(self) -> float:
        file = self._file
        if file and file.piece_count > 1:
            return (file.last.end_s - file.first.end_s) / (file.piece_count - 1)
        return 1 / (getattr(self.config.source, "rate_hz", None) or 1)

    def _take_samples(self, piece: Piece) -> None:
        self._unjudged.append(piece)
        if sum(each.duration_s for each in self._unjudged) < JUDGED_S - _ROUNDING_S:
            return
        samples, signal = joined(self._unjudged)
        length, start = int(JUDGED_S * signal.rate_hz), 0

        def part(start: int, stop: int) -> Piece:
            early_s = (len(samples) - stop) / signal.rate_hz
            block = SampleBlock(samples[start:stop], signal)
            return Piece(block, piece.stretch, piece.end_s - early_s, piece.unix_time - early_s)

        while start + length <= len(samples) and self.wants_more:
            defect = find_defect(samples[start : start + length].T, signal.full_scale)
            if defect := defect or self._standstill():
                self._leave_out(defect, JUDGED_S)
            else:
                wanted_s = self._missing_s() if self._file else JUDGED_S
                count = min(length, math.ceil(wanted_s * signal.rate_hz - 1e-4))
                self._keep(part(start, start + count))
            start += length
        self._unjudged = [part(start, len(samples))]

    def _keep(self, piece: Piece) -> None:
        if self._file:
            self._file.add(piece)
        else:
            self._file, self._opening = GrowingFile(self.data.folder, piece), self.latest
            self._fault = None
            self._warn_of_silence(piece)
        self._fault = self._fault or self.latest.fault
        file = self._file
        self._open_s = (
            file.last.end_s - file.first.end_s + (file.first.duration_s or self._frame_s())
        )
        self._speeds_rpm += filter(None, [self.speed_from.latest.rpm])
        if self._open_s >= _LONGEST_FILE_S or file.size_bytes >= _LARGEST_FILE_BYTES:
            self.finish()

    def _leave_out(self, cause: str, seconds: float) -> None:
        self.finish()
        self._left_out_s[cause] += seconds
        allowed_s = max(_MOST_LEFT_OUT_S, 2 * seconds) + _MOST_LEFT_OUT_SHARE * self.filed_s
        if sum(self._left_out_s.values()) > allowed_s:
            self.failure = self._why_left_out()

    def _why_left_out(self) -> str:
        defects = {why: lost_s for why, lost_s in self._left_out_s.items() if why != _BROKEN_UP}
        cause = max(defects, key=defects.__getitem__, default=_BROKEN_UP)
        return f"{cause}. {_REMEDIES.get(cause, 'See `gearwatch check`')}"

    def _warn_of_silence(self, piece: Piece) -> None:
        if not self._is_camera and any(e.is_nearly_silent for e in levels_of(*joined([piece]))):
            log.warning("%s is nearly silent. Does the machine run? %s", self.name, CHECK_THE_CHAIN)

    def _steady_rpm(self, speeds_rpm: list[float]) -> float | None:
        if not speeds_rpm:
            return self.speed_from.latest.rpm
        low, middle, high = np.percentile(speeds_rpm, (5, 50, 95)).tolist()
        if is_steady(speeds_rpm):
            return round(float(middle), 1)
        log.warning(
            "%s: the speed went from %.0f to %.0f rpm, so none is noted", self.name, low, high
        )
        return None
