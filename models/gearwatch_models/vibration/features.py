"""The vibration front ends. All take windows as (batch, channels, samples)."""

from functools import cache, lru_cache

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.scoring import Features
from gearwatch_models.vibration import wide_bands
from gearwatch_models.vibration.transform import FIRST_BIN, TINY, Transform, decibels

BAND_COUNT, FLOOR_BAND_COUNT = 153, 57
# The bands reach 0.45 of the rate. Above lies the resampler's roll-off, which tells nothing.
_BAND_SHARE, _FLOOR_BAND_SHARE = 6 / 2048, 16 / 2048
_DB_PER_UNIT = 5
_as_array = lru_cache(maxsize=256)(np.array)


def vibration_features(windows: Floats, spec: VibrationInput) -> Features:
    transform = Transform(windows)
    if spec.front_end == "wide_bands":
        marks = wide_bands.masked(wide_bands.signatures(transform)[0], spec)
        return Features(np.empty((len(windows), 0), np.float32), marks)
    power, mean_square = transform.power, transform.mean_square
    levels_db = band_levels_db(power, spec.window)
    if spec.front_end == "spectrum":
        inputs = spectrum_inputs(levels_db, spec)
    else:
        inputs = transform.centred / np.sqrt(mean_square[..., None] + TINY)
    return Features(inputs, signatures(levels_db, power, mean_square, spec.window))


def loudest_rms(features: Features, spec: VibrationInput) -> list[float]:
    """Among each window's channels, whose levels end every signature."""
    levels_db = features.signatures[:, -len(spec.channels) :].tolist()
    return [10 ** (max(each) / 20) for each in levels_db]


def view_widths(spec: VibrationInput) -> dict[str, int]:
    """The parts of a signature. Each holds one channel after another."""
    widths = {"bands": BAND_COUNT, "floor": FLOOR_BAND_COUNT, "level": 1}
    if spec.front_end == "wide_bands":
        widths = wide_bands.widths(spec.window)
    return {name: len(spec.channels) * width for name, width in widths.items()}


def band_edges_hz(spec: VibrationInput) -> Floats:
    edges = wide_bands.band_edges if spec.front_end == "wide_bands" else _band_edges
    edges_hz: Floats = edges(spec.window) * spec.rate_hz / spec.window
    return edges_hz


def signatures(levels_db: Floats, power: Floats, mean_square: Floats, window: int) -> Floats:
    """Band levels, the floor between the lines, and the level of the whole, all in dB."""
    parts = (levels_db, _floor_db(power, window), decibels(mean_square))
    return np.concatenate([part.reshape(len(power), -1) for part in parts], axis=1)


def band_levels_db(power: Floats, window: int) -> Floats:
    edges = _band_edges(window)
    sums = np.add.reduceat(power[..., : edges[-1]], edges[:-1], axis=-1)
    sums /= edges[1:] - edges[:-1]
    return decibels(sums)


def spectrum_inputs(levels_db: Floats, spec: VibrationInput) -> Floats:
    """The scale is fixed, not fitted to each window: loudness is evidence too."""
    inputs: Floats = (levels_db - _as_array(spec.mean_levels_db)) / _DB_PER_UNIT
    return inputs.astype(np.float32)


def bins_needed(window: int) -> int:
    return int(_band_edges(window)[-1])


def _floor_db(power: Floats, window: int) -> Floats:
    """Lines come and go with load and speed. The floor under them is the structure's own."""
    size = int(window * _FLOOR_BAND_SHARE)
    used = power[..., FIRST_BIN : FIRST_BIN + FLOOR_BAND_COUNT * size]
    ranked = np.sort(used.reshape(*used.shape[:-1], FLOOR_BAND_COUNT, size), axis=-1)
    middle_db = decibels(ranked[..., size // 8 : size * 5 // 8])
    floor_db: Floats = np.add.reduce(middle_db, axis=-1) / middle_db.shape[-1]
    return floor_db


@cache
def _band_edges(window: int) -> Floats:
    edges: Floats = FIRST_BIN + (np.arange(BAND_COUNT + 1) * window * _BAND_SHARE).astype(int)
    return edges
