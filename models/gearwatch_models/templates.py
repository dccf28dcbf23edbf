"""What each class has looked like, and how far a new window or frame is from that.

A network is confident on signals that it never saw, and it cannot learn a class without torch. So a
bundle also keeps templates: the mean marks of each class in each way that it was seen running, at
neighbouring speeds and at several levels of noise. Distances to them are measured in units of how
much a class varies by itself (Mahalanobis), so a change of load counts for little and a new fault
for much.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.manifest import Scoring

CLEAN = 0
"""The noise level of the data as it was recorded."""
BETWEEN = -1
"""In place of a level: clean, and at a speed between those of the other templates.

Only `healthy` has these. They count for novelty and have no vote, or a slight fault at such a speed
would lie nearer to healthy than to itself.
"""
MAX_TEMPLATES, MAX_PER_CLASS = 40_000, 5_000
"""The second is for one noise level."""
_MOST_DIFFERENCES = 2**17  # at once, so that they stay in the cache
_SHORTLIST = 16


@dataclass(frozen=True)
class Metric:
    """For each noise level, a covariance within each view: a diagonal and a few leading axes."""

    scales: Floats
    """(levels, marks)"""
    axes: Floats
    """(levels, marks, rank)"""
    log_volumes: Floats
    """(levels, views): half of each covariance's log determinant."""

    def whiten(self, marks: Floats, level: int, view: slice) -> Floats:
        scaled: Floats = marks[..., view] * self.scales[level, view]
        _shrink(scaled, self.axes[level, view])
        return scaled


def _shrink(scaled: Floats, axes: Floats) -> None:
    scaled -= scaled @ axes @ axes.swapaxes(-1, -2)


@dataclass(frozen=True)
class Templates:
    """In order of label, then of noise level."""

    marks: Floats
    labels: Integers
    levels: Integers

    def of(self, label: int, level: int) -> Floats:
        marks: Floats = self.marks[(self.labels == label) & (self.levels == level)]
        return marks


class _Class(NamedTuple):
    whitened: Floats
    """(levels, templates, marks). A level that has fewer than the others repeats its own."""
    grid: "_Grid | None"


class _Grid(NamedTuple):
    """Clean templates that are too many to measure in full. One product finds the near ones."""

    whitened: Floats
    telling: Floats
    half_squares: Floats

    def nearest(self, telling: Floats) -> Floats:
        ranks = self.half_squares - telling @ self.telling
        near: Floats = self.whitened.take(ranks.argpartition(_SHORTLIST)[..., :_SHORTLIST], axis=0)
        return near


class Matcher:
    def __init__(self, templates: Templates, metric: Metric, scoring: Scoring) -> None:
        self._templates, views = templates, scoring.views
        self.centre: Floats = templates.marks.mean(axis=0, dtype=np.float64)
        """Whitened marks are counted from here, which keeps them small enough for float32."""
        self._scales = metric.scales.astype(np.float32)[:, None]
        self._axes = [
            (view.columns, axes.astype(np.float32))
            for view in views
            if (axes := metric.axes[:, view.columns]).any()
        ]
        self._telling = views[0].columns
        widths = np.array([view.stop - view.start for view in views])
        self._view_means = np.diag(1 / widths).repeat(widths, axis=1)[:, None].astype(np.float32)
        self._peaked_views = [view.columns for view in views if view.is_peaked]
        self._roots = np.array([0.25 if view.is_peaked else 0.5 for view in views])
        self._classes: dict[int, _Class] = {}

    def whiten(self, marks: Floats, level: int) -> Floats:
        return self._shrink(self._centred(marks) * self._scales[level], level)

    def whiten_at_every_level(self, marks: Floats) -> Floats:
        """(batch, levels, marks). Row by row, so the size of a batch cannot change a digit."""
        scaled = self._centred(marks)[:, None, None] * self._scales
        return self._shrink(scaled, slice(None))[:, :, 0]

    def pull_back(self, whitened: Floats, level: int) -> Floats:
        """Vectors whose product with centred marks is that of these with the whitened marks."""
        vectors: Floats = self._shrink(whitened.copy(), level) * self._scales[level]
        return vectors

    def gaps(self, marks: Floats, label: int, level: int) -> Floats:
        """(batch, views): the root mean square distance to the class's nearest template."""
        return self.whitened_gaps(self.whiten(marks, level)[:, None], label, level)[:, 0]

    def whitened_gaps(self, whitened: Floats, label: int, level: int) -> Floats:
        """From (batch, levels, marks) to (batch, levels, views), for the levels from this one."""
        own = self._classes.get(label) or self._prepare(label)
        count = whitened.shape[1]
        points = whitened[:, :, None]
        templates = own.whitened[level : level + count]
        most = max(1, _MOST_DIFFERENCES // templates.size)
        if len(points) > most:
            parts = (whitened[at : at + most] for at in range(0, len(points), most))
            return np.concatenate([self.whitened_gaps(part, label, level) for part in parts])
        if own.grid and level == CLEAN:
            templates = own.grid.nearest(points[:, 0, :, self._telling])
        squares = points - templates
        for part in (squares, *[squares[..., columns] for columns in self._peaked_views]):
            np.square(part, out=part)
        # (batch, levels, views, 1, templates). `reduceat` would keep the interpreter's lock.
        means = self._view_means @ squares[:, :, None].swapaxes(3, 4)
        gaps: Floats = np.minimum.reduce(means[:, :, :, 0], axis=3) ** self._roots
        return gaps

    def _centred(self, marks: Floats) -> Floats:
        centred: Floats = (marks - self.centre).astype(np.float32)
        return centred

    def _shrink(self, scaled: Floats, level: int | slice) -> Floats:
        for columns, axes in self._axes:
            _shrink(scaled[..., columns], axes[level])
        return scaled

    def _prepare(self, label: int) -> _Class:
        """Most classes never come up, so each is whitened when it first does."""
        is_own = self._templates.labels == label
        marks, levels = self._templates.marks[is_own], self._templates.levels[is_own]
        by_level = [self.whiten(marks[levels == each], each) for each in range(len(self._scales))]
        grid = None
        if (levels == BETWEEN).any():
            clean = by_level[CLEAN] = self.whiten(marks[levels <= CLEAN], CLEAN)
            if len(clean) > _SHORTLIST:
                telling = clean[:, self._telling].T.copy()
                grid = _Grid(clean, telling, (telling * telling).sum(axis=0) / 2)
                by_level[CLEAN] = clean[:1]
        shape = max(by_level, key=len).shape
        whitened = np.array([np.resize(each, shape) for each in by_level])
        own = self._classes[label] = _Class(whitened, grid)
        return own
