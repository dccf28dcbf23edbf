"""Reads a recording of any length as a bounded number of measured excerpts."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gearwatch_calibration.examples.loading import windows_of
from gearwatch_calibration.examples.runs import STOPPED_SHARE, Framing
from gearwatch_calibration.fitting.modalities import unmasked_marks
from gearwatch_calibration.recordings.recording import Recording
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.vibration.features import view_widths
from gearwatch_models.vibration.windows import Window

log = logging.getLogger(__name__)

MOST_EXCERPTS = 256
STOPPED_DB = 20 * math.log10(STOPPED_SHARE)
_WINDOWS, _FEWEST_WINDOWS = 20, 3
_KNOCK_FACTOR = 2.0
_RAMP_DB, _FEWEST_TO_SHOW_A_RAMP = 3.0, 9


@dataclass(frozen=True)
class Excerpt:
    marks: Floats
    """(speeds, windows, marks), not yet masked."""
    levels_db: Floats
    """Of each channel."""
    kurtoses: Floats
    """Of each channel's usual window."""
    is_steady: bool

    @property
    def level_db(self) -> float:
        return float(self.levels_db.max())

    def bands_db(self, spec: VibrationInput) -> Floats:
        """(channels, bands)"""
        as_recorded_db: Floats = self.bands_by_speed_db(spec)[0]
        return as_recorded_db

    def bands_by_speed_db(self, spec: VibrationInput) -> Floats:
        """(speeds, channels, bands)"""
        means_db: Floats = self.marks[..., : view_widths(spec)["bands"]].mean(axis=1)
        return means_db.reshape(len(means_db), len(spec.channels), -1)


def excerpts_of(
    recording: Recording, framing: Framing, gain: float, prints: list[int]
) -> tuple[list[Excerpt], int]:
    """Spread evenly over the time in which the machine ran, and how many windows were sound."""
    kept: list[Excerpt] = []
    defects: Counter[str | None] = Counter()
    step = 1
    for index, windows in enumerate(_sound_groups(windows_of(recording, framing, prints), defects)):
        if len(kept) == MOST_EXCERPTS and not index % step:
            kept, step = kept[::2], 2 * step
        if not index % step:
            kept.append(_measured(np.stack(windows) * np.float32(gain)))
    sound_count = defects.pop(None, 0)
    if not kept:
        too_short = f"it needs {framing.seconds(_FEWEST_WINDOWS):.1f} s of signal at least"
        cause = defects.most_common(1)[0][0] if defects else too_short
        raise InputError(f"{recording.path} cannot be learnt from: {cause}")
    for defect, count in defects.items():
        log.warning("%s: left out %d windows in which %s", recording.path, count, defect)
    stopped_db = max(each.level_db for each in kept) + STOPPED_DB
    running = [each for each in kept if each.level_db >= stopped_db]
    steady = [each for each in running if each.is_steady]
    used = steady if 2 * len(steady) >= len(running) else running  # some machines never are
    if (share := len(used) / len(kept)) < 1:
        log.warning("%s: left out %.0f%% as stopped or changing", recording.path, 100 * (1 - share))
    return used, round(sound_count * share)


def _sound_groups(
    windows: Iterator[Window], defects: Counter[str | None]
) -> Iterator[list[Floats]]:
    """Unbroken, and without a stump at the end whose mean would be mostly chance."""
    group: list[Floats] = []
    for window in windows:
        defects[window.defect] += 1
        if not window.defect:
            group.append(window.samples)
            if len(group) > 1.5 * _WINDOWS:
                yield group[:_WINDOWS]
                group = group[_WINDOWS + 1 :]  # the window between shares samples with both
        else:
            if len(group) >= _FEWEST_WINDOWS:
                yield group
            group = []
    if len(group) >= _FEWEST_WINDOWS:
        yield group


def _measured(windows: Floats) -> Excerpt:
    """Without knocks, which a live decision outvotes and which would widen the threshold."""
    marks = unmasked_marks(windows)
    offsets = np.linalg.norm(marks[0] - np.median(marks[0], axis=0), axis=1)
    third = len(windows) // 3
    early, late = (np.median(part, axis=0) for part in (marks[0, :third], marks[0, -third:]))
    is_ramp = len(windows) >= _FEWEST_TO_SHOW_A_RAMP and np.mean((late - early) ** 2) > _RAMP_DB**2
    marks = marks[:, offsets <= _KNOCK_FACTOR * np.median(offsets)]
    levels_db = np.median(marks[0, :, -windows.shape[1] :], axis=0)
    squares = (windows - windows.mean(axis=-1, keepdims=True)) ** 2
    kurtoses = np.median(((squares / squares.mean(axis=-1, keepdims=True)) ** 2).mean(axis=-1), 0)
    return Excerpt(marks, levels_db, kurtoses, not is_ramp)
