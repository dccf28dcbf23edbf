"""The recordings that each case trains and tests on."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from gearwatch_models.arrays import Floats
from tests.support.needs import real_data
from tests.support.signals import write_wav

RATE_HZ = 5120
LOADS = (0, 1, 2)
FAULTS = [f"{at}_{size}" for at in ("ball", "inner", "outer") for size in ("007", "014", "021")]

Row = tuple[Path, str, str]
"""File, label and condition."""


@dataclass(frozen=True)
class Split:
    train: list[Row]
    test: list[Row]
    channel: int = 1


def cwru(labels: Iterable[str], loads: Iterable[int]) -> list[Row]:
    return [
        (real_data("cwru") / label / f"load{load}.flac", label, f"load{load}")
        for label in labels
        for load in (loads if label != "healthy" else [0])
    ]


def spectraquest(loads: Iterable[int]) -> list[Row]:
    return [
        (real_data("spectraquest") / label / f"load{load:02}.flac", label, f"load{load:02}")
        for label in ("healthy", "broken_tooth")
        for load in loads
    ]


def split_named(name: str) -> Split:
    """`load0` leaves out that CWRU load; `channel2` is that SpectraQuest sensor."""
    number = int(name[-1])
    if name.startswith("load"):
        return Split(
            cwru(FAULTS, [load for load in LOADS if load != number]), cwru(FAULTS, [number])
        )
    return Split(spectraquest([0, 10, 20, 30]), spectraquest([50, 60]), number)


CWRU_SPLITS, SPECTRAQUEST_SPLITS = ("load0", "load1", "load2"), ("channel2", "channel3", "channel4")


def manifest(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("file", "label", "condition"), *rows])
    return path


def signal_of(path: Path, channel: int = 1) -> Floats:
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples[:, channel - 1], rate_hz, RATE_HZ)


def changed(rows: list[Row], folder: Path, change: Callable[[Floats], Floats]) -> list[Row]:
    """Copies at the files' own rate, so that they still go through the resampler."""
    copies = []
    for path, label, condition in rows:
        samples, rate_hz = soundfile.read(path, dtype="float32")
        copy = write_wav(folder / f"{label}-{condition}.wav", change(samples), rate_hz)
        copies.append((copy.absolute(), label, condition))
    return copies


def strangers(folder: Path, like: Split) -> list[Row]:
    """Signals of no class, each from as quiet as the split's quietest to as loud as its loudest."""
    times_s, rng = np.arange(6 * RATE_HZ) / RATE_HZ, np.random.default_rng(0)
    hiss = rng.standard_normal(len(times_s))
    is_cwru = any(label in FAULTS for _, label, _ in like.train)
    others = spectraquest([20]) if is_cwru else cwru(["healthy", "ball_007", "outer_021"], [0])
    snapshots = sorted(real_data("ims").glob("*.flac"))
    signals = {
        "white noise": [hiss],
        "mains hum": [
            sum(np.sin(2 * np.pi * mains_hz * k * times_s) / k for k in (1, 2, 3, 5)) + 0.03 * hiss
            for mains_hz in (50, 60)
        ],
        "sweep": [np.sin(2 * np.pi * (20 * times_s + 170 * times_s**2)) + 0.01 * hiss],
        "another machine": [
            *(signal_of(path, 1 if not is_cwru else 2) for path, _, _ in others),
            *(
                np.concatenate([signal_of(path) for path in snapshots[i : i + 5]])
                for i in (10, 400)
            ),
        ],
    }
    rms = [signal_of(path, like.channel).std() for path, _, _ in like.train]
    rows = []
    for kind, variants in signals.items():
        for index, signal in enumerate(variants):
            for level in np.geomspace(min(rms), max(rms), 4):
                path = folder / f"{kind}-{index}-{level:.5f}.wav"
                rows.append(
                    (write_wav(path, signal * level / signal.std()).absolute(), "stranger", kind)
                )
    return rows
