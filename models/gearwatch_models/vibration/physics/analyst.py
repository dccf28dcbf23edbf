"""Reads one sensor's long buffer: its speed, indicators, evidence and spectra."""

import math
from typing import Any

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.indicators import Statistics, rounded
from gearwatch_models.vibration.physics.averaging import fm4, fm4_key
from gearwatch_models.vibration.physics.buffer import LONGEST_SPAN_S, LongBuffer, Stretch
from gearwatch_models.vibration.physics.comparison import Comparison, compare
from gearwatch_models.vibration.physics.drivetrain import Drivetrain
from gearwatch_models.vibration.physics.evidence import Change, changes
from gearwatch_models.vibration.physics.levels import LevelMeter, sideband_ratio_key
from gearwatch_models.vibration.physics.lines import Lines, lines_of
from gearwatch_models.vibration.physics.normals import Normals
from gearwatch_models.vibration.physics.plots import Spectra, spectra_of
from gearwatch_models.vibration.physics.running import SpeedLog
from gearwatch_models.vibration.physics.severity import table_for, velocity_mm_s
from gearwatch_models.vibration.physics.speed_fit import ShiftWatcher, SpeedFitter
from gearwatch_models.vibration.windows import SignalFormat

# Lines are read from no more seconds than it takes to part them, so that changes show soon.
_SHORTEST_SPAN_S, _SLOWEST_SHAFT_TURNS = 4, 10
_SKI_SLOPE = "withheld: the sensor is overloaded or has not settled"


def indicator_keys(drivetrain: Drivetrain | None) -> list[str]:
    """Those that have a number, or null, for each channel. Any but the first four may be absent."""
    keys = [*Statistics._fields, "velocity_mm_s"]
    if drivetrain:
        lines = lines_of(drivetrain)
        keys += [each.name.key for each in lines.tones]
        keys += lines.impact_keys
        keys += [key(mesh) for mesh in lines.meshes for key in (sideband_ratio_key, fm4_key)]
    return keys


class Analyst:
    def __init__(
        self,
        signal: SignalFormat,
        drivetrain: Drivetrain | None,
        normals: Normals | None,
        speed: SpeedLog,
    ) -> None:
        if normals and normals.channel_count != signal.channel_count:
            raise InputError(
                f"the baseline has {normals.channel_count} channel(s), "
                f"but {signal.channel_count} are chosen"
            )
        self._scale_g, self._speed = signal.scale_g, speed
        self._buffer = LongBuffer(signal.rate_hz)
        self._healthy = normals.conditions(signal.scale_g) if normals else []
        self._table = table_for(drivetrain or Drivetrain())
        self._listed_rpm = drivetrain.listed_rpm if drivetrain else ()
        self._lines = lines_of(drivetrain) if drivetrain else Lines((), (), ())
        self._tools = (SpeedFitter(self._lines), LevelMeter(self._lines)) if drivetrain else None
        self._shifts = ShiftWatcher()
        self._span_s = _SHORTEST_SPAN_S
        self._told_rpm: float | None = None
        self.fitted_rpm: float | None = None
        """Chosen among the listed speeds, while none is told."""
        self._found: dict[str, Any] = {}
        self._fm4: dict[str, Floats] = {}
        self._fm4_age_s = 0
        self._is_steady = True

    @property
    def rms(self) -> float | None:
        """Of the newest second's loudest channel, in the samples' unit."""
        seconds = self._buffer.seconds
        return float(seconds[-1].statistics.rms.max()) if seconds else None

    def forget(self) -> None:
        self._buffer.keep_only(0)
        self._shifts, self.fitted_rpm, self._found, self._fm4 = ShiftWatcher(), None, {}, {}

    def hear(self, second: Floats) -> None:
        buffer, speed = self._buffer, self._speed
        buffer.append(second)
        is_choosing = bool(self._listed_rpm) and not speed.rpm
        if is_choosing and (trend := self._shifts.trend(buffer.last(1).spectrum)):
            speed.note_shift(trend)
        if speed.is_changing:
            buffer.keep_only(1)
            self._fm4 = {}
        if self._tools and (
            rpm := speed.rpm or self.fitted_rpm or min(self._listed_rpm, default=0)
        ):
            needed_s = math.ceil(_SLOWEST_SHAFT_TURNS * 60 / (rpm * self._lines.slowest_order))
            self._span_s = min(max(needed_s, _SHORTEST_SPAN_S), LONGEST_SPAN_S)
        self._told_rpm = speed.mean_rpm(len(self._stretch.seconds))
        self._found, self.fitted_rpm, self._is_steady = {}, None, not speed.is_changing
        if self._tools and is_choosing and self._is_steady:
            self.fitted_rpm = self._tools[0].choose(self._stretch.spectrum, self._listed_rpm)

    def indicators(self) -> dict[str, Any]:
        values = self._stretch.newest.statistics.fields(self._scale_g)
        if self._scale_g:
            values |= self._severity(self._scale_g)
        if self._tools and (rpm := self._line_rpm()):
            levels = self._tools[1].measure(self._stretch, rpm / 60, self._scale_g or 1)
            levels |= self._held_fm4(rpm)
            values |= {key: rounded(each, 4) for key, each in levels.items()}
        return values

    def evidence(self) -> tuple[Change, ...]:
        if not self._buffer.seconds:
            return ()
        if "evidence" not in self._found:
            rpm = self._line_rpm() if self._tools else None
            self._found["evidence"] = changes(
                self._stretch, self._buffer.last(1), self._lines, rpm, self._healthy
            )
        evidence: tuple[Change, ...] = self._found["evidence"]
        return evidence

    def spectra(self) -> Spectra | None:
        if not self._buffer.seconds:
            return None
        stretch, rpm = self._stretch, self._line_rpm()
        return spectra_of(stretch, self._lines, rpm, self._scale_g, whole=stretch.overview())

    def comparison(self, channel: int) -> Comparison | None:
        if not self._buffer.seconds:
            return None
        leading = next(iter(self.evidence()), None)
        stretches, rpm = (self._stretch, self._buffer.last(1)), self._line_rpm()
        return compare(*stretches, self._lines, rpm, self._healthy, leading, channel, self._scale_g)

    @property
    def _stretch(self) -> Stretch:
        return self._buffer.last(self._span_s)

    def _line_rpm(self) -> float | None:
        if not (self._told_rpm and self._is_steady and self._tools):
            return self.fitted_rpm
        if "rpm" not in self._found:
            self._found["rpm"] = self._tools[0].refine(self._stretch.spectrum, self._told_rpm)
        rpm: float = self._found["rpm"]
        return rpm

    def _severity(self, scale_g: float) -> dict[str, Any]:
        rpm = self._told_rpm or self.fitted_rpm
        velocities = velocity_mm_s(self._stretch.spectrum, scale_g, self._table, rpm)
        is_withheld = bool(np.isnan(velocities).any())
        return {
            "velocity_mm_s": rounded(velocities, 4),
            "zone": None if is_withheld else self._table.zone(velocities.max()),
            "zone_table": self._table.name,
            **({"velocity_note": _SKI_SLOPE} if is_withheld else {}),
        }

    def _held_fm4(self, rpm: float) -> dict[str, Floats]:
        """It costs the most, so once the span is full it is renewed only every few seconds."""
        self._fm4_age_s += 1
        is_filling = len(self._buffer.seconds) <= self._span_s < LONGEST_SPAN_S
        if not self._fm4 or is_filling or self._fm4_age_s >= _SHORTEST_SPAN_S:
            spectrum, self._fm4_age_s = self._stretch.spectrum, 0
            self._fm4 = {
                fm4_key(mesh): fm4(spectrum, mesh, rpm / 60) for mesh in self._lines.meshes
            }
        return self._fm4
