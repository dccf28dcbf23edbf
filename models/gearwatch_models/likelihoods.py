"""How well each class's templates explain a window or frame, in the view that tells them apart."""

import numpy as np

from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.manifest import Scoring
from gearwatch_models.templates import BETWEEN, Matcher, Metric, Templates

_SOFTNESS = 4.0


class Likelihoods:
    """Gaussian. A squared distance is split into the window's term, the template's, and a product.

    Reading all templates for the product is a window's largest cost, so it is done in float32.
    Each row is multiplied alone, so that the size of a batch cannot change a digit.
    """

    def __init__(self, templates: Templates, metric: Metric, scoring: Scoring) -> None:
        self.matcher = matcher = Matcher(templates, metric, scoring)
        self._telling = scoring.views[0].columns
        self._centre = matcher.centre[self._telling]
        votes = np.flatnonzero(templates.levels != BETWEEN)
        levels = templates.levels[votes]
        groups = templates.labels[votes].astype(int) * len(metric.scales) + levels
        _, self._starts, self._sizes = np.unique(groups, return_index=True, return_counts=True)
        self._slopes = np.empty((len(self._centre), len(votes)), np.float32)
        self._offsets = np.empty(len(votes), np.float32)
        # One class and level at a time, since a process keeps the memory that it once took.
        for start, size in zip(self._starts, self._sizes, strict=True):
            rows, level = slice(start, start + size), levels[start]
            whitened = matcher.whiten(templates.marks[votes[rows]], level)
            self._offsets[rows] = self._own(whitened) - metric.log_volumes[level, 0] / _SOFTNESS
            slopes = matcher.pull_back(whitened, level)[:, self._telling]
            self._slopes[:, rows] = slopes.T / _SOFTNESS

    def of(self, marks: Floats, whitened: Floats | None = None) -> tuple[Floats, Integers]:
        """Both (batch, labels): each class's log likelihood, and the noise level that fits best.

        Templates nearly as good as the best count too, since each is itself a noisy estimate.
        """
        if whitened is None:
            whitened = self.matcher.whiten_at_every_level(marks)
        own = self._own(whitened).astype(np.float64)[:, None]
        centred = (marks[:, None, self._telling] - self._centre).astype(np.float32)
        shared = (centred @ self._slopes)[:, 0]
        shared += self._offsets
        best = np.maximum.reduceat(shared, self._starts, axis=1)
        shared -= best.repeat(self._sizes, axis=1)
        totals = np.add.reduceat(np.exp(shared, out=shared), self._starts, axis=1)
        by_level = best.reshape(len(marks), -1, own.shape[2]) + own
        softened = np.logaddexp.reduce(by_level + np.log(totals).reshape(by_level.shape), axis=2)
        return _SOFTNESS * softened, by_level.argmax(axis=2)

    def _own(self, whitened: Floats) -> Floats:
        telling = whitened[..., self._telling]
        term: Floats = np.add.reduce(telling * telling, axis=-1) / (-2 * _SOFTNESS)
        return term
