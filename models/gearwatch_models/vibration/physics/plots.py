"""Spectra with their lines marked, for a report, a page or a payload."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.vibration.indicators import rounded
from gearwatch_models.vibration.physics.buffer import Stretch, covered_bands_hz
from gearwatch_models.vibration.physics.impacts import CLEAR_HEIGHT
from gearwatch_models.vibration.physics.lines import Lines, Name
from gearwatch_models.vibration.physics.spectrum import Spectrum

COMPACT_POINTS = 200
_MARKED_HARMONICS = 3


@dataclass(frozen=True, slots=True)
class Mark:
    indicator: str
    label: str
    harmonic: int
    hz: float


@dataclass(frozen=True)
class Plot:
    hz: Floats
    amplitudes: Floats
    """(channels, points)"""
    marks: tuple[Mark, ...]

    def compact(self, points: int = COMPACT_POINTS) -> "Plot":
        """Keeps the highest bin of each group, so no line is lost. Low groups are the narrowest."""
        starts = np.unique(
            (np.linspace(0, 1, points, endpoint=False) ** 2 * len(self.hz)).astype(int)
        )
        middles = (starts + np.append(starts[1:], len(self.hz)) - 1) // 2
        peaks = np.maximum.reduceat(self.amplitudes, starts, axis=1)
        return replace(self, hz=self.hz[middles], amplitudes=peaks)

    def fields(self) -> dict[str, Any]:
        return {
            "hz": rounded(self.hz, 5),
            "amplitudes": [rounded(channel, 3) for channel in self.amplitudes],
            "marks": [asdict(mark) for mark in self.marks],
        }


@dataclass(frozen=True)
class Spectra:
    unit: str
    seconds: int
    rpm: float | None
    spectrum: Plot
    envelope: Plot | None
    """None at a rate too low for any band."""
    envelope_band_hz: tuple[float, float] | None

    def fields(self) -> dict[str, Any]:
        """The compact form."""
        return {
            "unit": self.unit,
            "seconds": self.seconds,
            "rpm": self.rpm and round(self.rpm, 1),
            "spectrum": self.spectrum.compact().fields(),
            "envelope": self.envelope and self.envelope.compact().fields(),
            "envelope_band_hz": self.envelope_band_hz,
        }


def spectra_of(
    stretch: Stretch,
    lines: Lines,
    rpm: float | None,
    scale_g: float | None,
    band: int | None = None,
    *,
    whole: Spectrum | None = None,
) -> Spectra:
    """`whole` stands in for the stretch's full spectrum."""

    def plot(spectrum: Spectrum, amplitudes: Floats, named: list[tuple[Name, int, float]]) -> Plot:
        marks = [
            Mark(name.key, f"{name.title} ({name.part})", harmonic, round(order * rpm / 60, 2))
            for name, harmonic, order in named
            if rpm and harmonic <= _MARKED_HARMONICS and order * rpm / 60 < spectrum.top_hz
        ]
        hz = np.arange(amplitudes.shape[1]) * spectrum.step_hz
        return Plot(hz, amplitudes * (scale_g or 1), tuple(marks))

    tones = [
        (each.name, harmonic, order)
        for each in (*lines.shafts, *(mesh.tones for mesh in lines.meshes))
        for harmonic, group in enumerate(each.groups, 1)
        for order in group
    ]
    impacts = [
        (each.name, harmonic, harmonic * each.order)
        for each in lines.impacts
        for harmonic in range(1, _MARKED_HARMONICS + 1)
    ]
    envelope, band_hz = None, None
    if bands_hz := covered_bands_hz(stretch.rate_hz):
        band = liveliest_band(stretch.envelope) if band is None else band
        envelope = plot(stretch.envelope, stretch.envelope.amplitudes[:, band], impacts)
        band_hz = bands_hz[band]
    whole = whole or stretch.full_spectrum()
    spectrum = plot(whole, whole.amplitudes, tones)
    return Spectra(
        "g" if scale_g else "raw", len(stretch.seconds), rpm, spectrum, envelope, band_hz
    )


def liveliest_band(envelope: Spectrum) -> int:
    """By the sum of its lines: blows give a whole comb, and a beat of two tones gives one."""
    return int((envelope.amplitudes * (envelope.heights > CLEAR_HEIGHT)).sum(axis=(0, 2)).argmax())
