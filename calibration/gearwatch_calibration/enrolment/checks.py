"""Tries an enrolment on the examples and templates that the bundle keeps."""

from collections import Counter

import numpy as np

from gearwatch_calibration.fitting.classes import Embedded
from gearwatch_models.arrays import Floats
from gearwatch_models.bundle import Bundle, Witnesses
from gearwatch_models.errors import InputError
from gearwatch_models.labels import HEALTHY
from gearwatch_models.scoring import Scorer, marks_of
from gearwatch_models.templates import CLEAN

_MOST_LOST_SHARE = 0.1
_MOST_CONFUSED_SHARE = 0.25
_CHUNK = 64
_NOVEL = ""


class _Reader:
    """One side of the change, and what it makes of the examples stored before and the new ones."""

    def __init__(self, bundle: Bundle, stored: Witnesses, new: Embedded) -> None:
        self._labels, self._scoring = bundle.manifest.labels, bundle.manifest.scoring
        self._scorer = Scorer(bundle.classes, self._labels, self._scoring)
        self.stored, self.new = self._readings(stored), self._readings(new)

    def is_within_healthy(self, marks: Floats) -> Floats:
        if HEALTHY not in self._labels:
            return np.zeros(len(marks), bool)
        healthy = self._labels.index(HEALTHY)
        return self._scorer.steady_novelties(marks, healthy, self._scoring.pool) <= 1

    def _readings(self, examples: Embedded | Witnesses) -> Floats:
        readings = []
        for first in range(0, len(examples.labels), _CHUNK):
            embeddings = examples.embeddings[first : first + _CHUNK]
            marks = marks_of(examples.signatures[first : first + _CHUNK], embeddings, self._scoring)
            probabilities, novelties, *_ = self._scorer.judge(embeddings, marks)
            likeliest, is_familiar = probabilities.argmax(axis=1), np.less_equal(novelties, 1)
            readings.append(np.where(is_familiar, np.array(self._labels)[likeliest], _NOVEL))
        return np.concatenate(readings)


def refuse_if_harmful(
    old: Bundle, changed: Bundle, new: Embedded, enrolled: str, *, is_sure: bool
) -> None:
    before, after = (_Reader(each, old.witnesses, new) for each in (old, changed))
    faults = Counter(each for each in before.new.tolist() if each not in (HEALTHY, _NOVEL))
    if enrolled == HEALTHY and not is_sure and faults.total() * 2 > len(new.labels):
        raise InputError(
            f"refused: the model reads most of this as `{faults.most_common(1)[0][0]}`. If you "
            "have made sure that the machine is healthy, say so with --sure."
        )
    if lost := _lost_faults(old, before, after):
        raise InputError(
            f"refused: with this enrolled as `{enrolled}`, stored examples of "
            f"`{'`, `'.join(lost)}` would read healthy. Check that the machine had no such fault."
        )
    if rival := _rival(old, before, after, enrolled):
        raise InputError(
            f"refused: the model cannot tell this from `{rival}`. Check the label; if it is "
            "right, add the recording to the data and train."
        )


def _lost_faults(old: Bundle, before: _Reader, after: _Reader) -> list[str]:
    """Those whose stored examples come to read healthy, or whose templates to lie within it."""
    templates, lost = old.classes.templates, []
    turned = (after.stored == HEALTHY) & (before.stored != HEALTHY)
    for index, label in enumerate(old.manifest.labels):
        if label != HEALTHY:
            marks = templates.of(index, CLEAN)
            is_swallowed = (after.is_within_healthy(marks) & ~before.is_within_healthy(marks)).any()
            if is_swallowed or turned[old.witnesses.labels == index].mean() >= _MOST_LOST_SHARE:
                lost.append(label)
    return lost


def _rival(old: Bundle, before: _Reader, after: _Reader, enrolled: str) -> str | None:
    """The class that takes too many of the new examples, or loses too many of its own to them."""
    rivals = Counter(each for each in after.new.tolist() if each not in (enrolled, _NOVEL))
    for index, label in enumerate(old.manifest.labels):
        if label != enrolled:
            taken = (after.stored == enrolled) & (before.stored == label)
            rivals[label] += int(taken[old.witnesses.labels == index].sum())
    most = _MOST_CONFUSED_SHARE * len(after.new)
    return next((label for label, count in rivals.most_common(1) if count > most), None)
