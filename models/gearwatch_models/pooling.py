"""Judges the mean of several windows, which shows a difference that each one's scatter hides."""

import math
from collections import defaultdict
from itertools import groupby

import numpy as np

from gearwatch_models.scoring import Scorer
from gearwatch_models.verdict import Score

_LONGEST_FORESEEN = 16  # longer pools gain nothing by it, and each holds a copy of its windows


class Pooler:
    """Belongs to one stream."""

    def __init__(self, scorer: Scorer, labels: tuple[str, ...], span: int) -> None:
        self._scorer, self._span = scorer, span
        self._indices = {label: index for index, label in enumerate(labels)}
        self._foreseen: dict[tuple[object, ...], float] = {}
        self._coming: list[Score] = []

    def is_familiar(self, pool: list[Score], label: str, limit: float) -> bool:
        """Whether the novelty of its mean is within the limit, at its noise level or a cleaner."""
        if self._foreseen and self._foreseen.get((label, *map(id, pool)), math.inf) <= limit:
            return True
        return any(
            self._novelties([pool], label, level)[0] <= limit
            for level in range(self._noise_level(pool, label), -1, -1)
        )

    def foresee(self, coming: list[Score]) -> None:
        """Judges at once the usual pools among these: a whole span that leans to one class.

        It changes no answer, and takes half the time that they would one by one.
        """
        if self._span > _LONGEST_FORESEEN:
            return
        self._foreseen, self._coming = {}, coming  # kept, so that their ids stay theirs
        alike = defaultdict(list)
        for label, run in groupby(coming, lambda score: score.novelty <= 1 and score.top_label):
            scores = list(run)
            for start in range(len(scores) - self._span + 1) if label else ():
                pool = scores[start : start + self._span]
                alike[label, self._noise_level(pool, label)].append(pool)
        for (label, level), pools in alike.items():
            for pool, novelty in zip(pools, self._novelties(pools, label, level), strict=True):
                self._foreseen[(label, *map(id, pool))] = novelty

    def _noise_level(self, pool: list[Score], label: str) -> int:
        index = self._indices[label]
        return sorted([score.noise_levels[index] for score in pool])[len(pool) // 2]

    def _novelties(self, pools: list[list[Score]], label: str, level: int) -> list[float]:
        count = len(pools[0])
        whitened = np.array([[score.whitened[level] for score in pool] for pool in pools])
        means = np.add.reduce(whitened, axis=1, keepdims=True) / count
        return self._scorer.novelties(means, self._indices[label], level, count)
