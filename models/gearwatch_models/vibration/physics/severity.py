"""Velocity RMS, and the zone that an ISO table gives it. The zones are guidance, no more."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.units import STANDARD_GRAVITY_M_S2
from gearwatch_models.vibration.physics.drivetrain import Drivetrain, PlanetaryStage, SeverityTable
from gearwatch_models.vibration.physics.spectrum import HANN_BANDWIDTH, Spectrum

_MM_S2_PER_G = 1000 * STANDARD_GRAVITY_M_S2
_LOWEST_HZ, _LOWEST_WHEN_SLOW_HZ, _SLOW_RPM = 10, 2, 600
_SLOPE_RISE, _SLOPE_SHARE = 4, 0.05


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    boundaries_mm_s: tuple[float, float, float]
    """Where the zones B, C and D begin."""
    top_hz: float

    def zone(self, velocity_mm_s: float) -> str:
        return "ABCD"[bisect_right(self.boundaries_mm_s, velocity_mm_s)]


_TABLES: dict[SeverityTable, Table] = {
    "20816-9-I": Table("ISO 20816-9 class I", (2, 3.15, 5), 2000),
    "20816-9-II": Table("ISO 20816-9 class II", (3.15, 5, 8), 2000),
    "20816-9-III": Table("ISO 20816-9 class III", (5, 8, 12.5), 2000),
    "10816-3-medium-rigid": Table("ISO 10816-3 medium rigid", (1.4, 2.8, 4.5), 1000),
    "10816-3-medium-flexible": Table("ISO 10816-3 medium flexible", (2.3, 4.5, 7.1), 1000),
    "10816-3-large-rigid": Table("ISO 10816-3 large rigid", (2.3, 4.5, 7.1), 1000),
    "10816-3-large-flexible": Table("ISO 10816-3 large flexible", (3.5, 7.1, 11), 1000),
    "10816-1-I": Table("ISO 10816-1 class I", (0.71, 1.8, 4.5), 1000),
}


def table_for(drivetrain: Drivetrain) -> Table:
    is_epicyclic = any(isinstance(stage, PlanetaryStage) for stage in drivetrain.stages)
    return _TABLES[drivetrain.severity_table or ("20816-9-III" if is_epicyclic else "20816-9-II")]


def velocity_mm_s(spectrum: Spectrum, scale_g: float, table: Table, rpm: float | None) -> Floats:
    """For each channel. NaN where a ski slope would inflate it."""
    lowest_hz = _LOWEST_WHEN_SLOW_HZ if rpm and rpm < _SLOW_RPM else _LOWEST_HZ
    edges_hz = np.array([0.2, 1, 2, 8]) * lowest_hz
    under, first, octave, above = np.maximum(spectrum.bins(edges_hz), [1, 2, 3, 4]).tolist()
    amplitudes = spectrum.amplitudes[:, : int(table.top_hz / spectrum.step_hz) + 1]
    bins = np.arange(first, amplitudes.shape[1])
    # The window spreads a line over its neighbours. In the lowest bins, where the integration
    # falls steeply, that would add to the line but for the 1.
    weights = 1 / ((bins * bins + 1) * (2 * np.pi * spectrum.step_hz) ** 2 * 2 * HANN_BANDWIDTH)
    mean_square = amplitudes[:, first:] ** 2 @ weights

    def floor(start: int, stop: int) -> Floats:
        return np.sort(amplitudes[:, start:stop])[:, (min(stop, bins[-1]) - start) // 2]

    # An overloaded or unsettled sensor's floor climbs towards 0 Hz, where a machine has lines.
    is_sloping = floor(under, first) > _SLOPE_RISE * floor(octave, above)
    from_floor = floor(first, octave) ** 2 * weights[: octave - first].sum()
    is_spoilt = is_sloping & (from_floor > _SLOPE_SHARE * mean_square)
    velocities: Floats = np.where(is_spoilt, np.nan, np.sqrt(mean_square) * scale_g * _MM_S2_PER_G)
    return velocities
