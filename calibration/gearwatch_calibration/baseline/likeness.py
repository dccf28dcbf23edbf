"""Whether a change of load or speed explains a spectrum. Spectra are (channels, bands), in dB."""

from enum import Enum, auto

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gearwatch_models.arrays import Floats

_SAME_SHAPE_DB = 2.0
_MOST_LOAD_DB = 10.0  # more is likelier another gain or unit
_FLOOR_BANDS = 9
_RATIOS = np.geomspace(1.02, 4, 275)
_LEAST_MATCH, _LEAST_LEAD = 0.75, 0.2
_TINY = 1e-9


class Cause(Enum):
    LOAD = auto()
    SPEED = auto()


def cause_of(by_speed_db: Floats, known_db: Floats, centres_hz: Floats) -> Cause | None:
    """A load changes the level, and a speed moves all lines by one ratio. A fault does neither.

    A load also makes a motor slip, so the spectrum comes as recorded and then at speeds near that.
    The known spectrum with the most lines in common is the one to explain it against, or a slight
    fault would pass for another speed though its own is known.
    """
    if any(_is_only_another_level(known_db - each) for each in by_speed_db):
        return Cause.LOAD
    own, known = _lines_db(by_speed_db[0]), _lines_db(known_db)
    unmoved = _correlations(own, known)
    rival = known[unmoved.argmax()]
    moved = max(
        _match(slower, faster, centres_hz, ratio)
        for slower, faster in ((own, rival), (rival, own))
        for ratio in _RATIOS
    )
    return Cause.SPEED if moved >= max(_LEAST_MATCH, unmoved.max() + _LEAST_LEAD) else None


def _is_only_another_level(changes_db: Floats) -> bool:
    """In all channels, from any of the known spectra."""
    is_even = changes_db.std(axis=-1) < _SAME_SHAPE_DB
    return bool((is_even & (abs(changes_db.mean(axis=-1)) < _MOST_LOAD_DB)).all(axis=-1).any())


def _lines_db(spectra_db: Floats) -> Floats:
    """How far each band stands over those around it."""
    padding = [(0, 0)] * (spectra_db.ndim - 1) + [(_FLOOR_BANDS // 2, _FLOOR_BANDS // 2)]
    around_db = sliding_window_view(np.pad(spectra_db, padding, "edge"), _FLOOR_BANDS, axis=-1)
    heights_db: Floats = np.maximum(spectra_db - np.median(around_db, axis=-1), 0)
    return heights_db


def _match(slower: Floats, faster: Floats, centres_hz: Floats, ratio: float) -> float:
    kept = centres_hz * ratio <= centres_hz[-1]
    slowed = [np.interp(centres_hz[kept] * ratio, centres_hz, each) for each in faster]
    return float(_correlations(slower[:, kept], np.array([slowed]))[0])


def _correlations(one: Floats, others: Floats) -> Floats:
    rows = np.vstack([one.ravel(), others.reshape(len(others), -1)])
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + _TINY
    correlations: Floats = rows[1:] @ rows[0]
    return correlations
