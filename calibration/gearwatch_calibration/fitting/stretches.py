"""Examples as marks, in stretches short enough for the machine to have been steady."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gearwatch_calibration.examples.holdout import grouping_of
from gearwatch_calibration.examples.runs import Examples, Run
from gearwatch_models.arrays import Floats
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import View
from gearwatch_models.scoring import Features

Embed = Callable[[Floats], Floats]
"""From a network's inputs to its embeddings."""

_MOST_EXAMPLES_PER_CLASS = 960
_WINDOWS_PER_LENGTH = 4  # overlapping windows give a steadier mean

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Stretch:
    label: str
    group: str
    """Stretches of different groups are as independent as this class's data allows."""
    grouped_by: str
    """What the groups are: assembly, condition, recording or time."""
    marks: Floats
    """(noise levels, variations, examples, marks). The first variation is the data as it was."""
    density: float = 1
    """Examples from one live window to the next."""
    redundancy: float = 1
    """Examples that overlap enough to count as one."""
    between: Floats | None = None
    """(variations, marks): the clean mean at finer steps, which only `healthy` needs."""

    def pooled(self, marks: Floats, pool: int) -> Floats:
        """Running means over as long as `pool` live windows, or over all if there are too few."""
        count = min(round((pool - 1) * self.density) + 1, marks.shape[-2])
        means: Floats = sliding_window_view(marks, count, axis=-2).mean(axis=-1)
        return means


@dataclass(frozen=True)
class ViewPlan:
    """How a view's distances are measured, and how far is too far."""

    view: View
    shrinkage: float | None
    """How much of the covariance's correlation is distrusted. None keeps the view's own units."""
    is_pooled: bool = False
    """Take the covariance of pooled marks, in which slow changes outweigh each window's scatter."""
    gain_blocks: int = 0
    """Equal parts of the view, each of which a change of gain shifts as a whole."""
    masks_db: Floats | float = -math.inf
    """The level of each mark when it is empty, and so deaf to the gain."""
    fault_share: float = 0.0
    """Every fault reaches at least this share of the way between the closer classes."""
    own_share: float = 0.0
    """And each reaches at least this share of the way to its own nearest neighbour."""
    smallest_radius: float = 1e-3
    least_spread: float = 0.0
    """Each mark is taken to drift by this much, however steady it was in the data."""
    most_spread: float = math.inf
    """What a mark varies by beyond this is excused only in step with the others, as it was seen."""


class Modality(ABC):
    """What differs between vibration and thermal data, apart from training a network."""

    pool = 1
    drifts = False
    """Whether one steady run still changes enough to need several templates."""
    has_floor = False
    """Whether the second view is the floor between the lines of the first."""
    variation_count = 1
    stretch_length: int
    """In lengths of a window, or in frames."""
    most_stretches: int
    most_templates: int
    """For a class, at one variation and noise level."""
    most_folds = 6
    """Groups that are left out in turn."""
    healthy_margin: float
    fault_margin: float
    """Times the gap of held-out data."""
    drowned_level: int | None = None

    @abstractmethod
    def features(self, samples: Floats) -> Features: ...

    @abstractmethod
    def plans(self, embedding_width: int) -> list[ViewPlan]: ...

    @abstractmethod
    def disturbed(self, samples: Floats, rng: np.random.Generator) -> Floats:
        """As they might come on a bad day."""

    @abstractmethod
    def varied_marks(self, samples: Floats, embed: Embed, rng: np.random.Generator) -> Floats:
        """The marks of a stretch."""

    def marks_between(self, samples: Floats, rng: np.random.Generator) -> Floats | None:
        """A stretch's clean mean between its variations, where those lie too far apart."""
        return None

    def stretches(
        self, examples: Examples, embed: Embed, rng: np.random.Generator
    ) -> list[Stretch]:
        timing = examples.timing
        # Whatever the hop, a stretch takes windows about a quarter of their length apart.
        step = max(1, timing.window // _WINDOWS_PER_LENGTH // timing.hop) if timing else 1
        per_length = timing.window / (step * timing.hop) if timing else 1
        stretches = []
        for label in examples.labels:
            runs = examples.runs_of(label)
            way, groups = grouping_of(runs)
            length = self.stretch_length * per_length * step
            pieces = [_cut(run, length, examples.overlap, in_two=not groups) for run in runs]
            chosen = _share_out(runs, [len(each) for each in pieces], self.most_stretches)
            for index, place in chosen:
                samples = pieces[index][place][::step][: _MOST_EXAMPLES_PER_CLASS // len(chosen)]
                stretch = Stretch(
                    label,
                    group=groups[index] if groups else f"{index}.{place}",
                    grouped_by=way,
                    marks=self.varied_marks(samples, embed, rng),
                    density=examples.stride / step,
                    redundancy=max(1, per_length / 2),
                    between=self.marks_between(samples, rng) if label == HEALTHY else None,
                )
                stretches.append(stretch)
        return stretches


def _cut(run: Run, length: float, overlap: int, *, in_two: bool) -> list[Floats]:
    """Into pieces that share no samples."""
    count = max(round(len(run.samples) / length), 1 + in_two)
    pieces = np.array_split(run.samples, max(1, min(count, len(run.samples) // (overlap + 1))))
    return [piece[overlap if place else 0 :] for place, piece in enumerate(pieces)]


def _share_out(runs: list[Run], piece_counts: list[int], most: int) -> list[tuple[int, int]]:
    """Runs and places in them. Conditions take turns, and so do the runs of each.

    Going by length would let hours of one condition crowd out the few seconds of another.
    """
    by_condition: dict[tuple[str, str], list[list[tuple[int, int]]]] = {}
    for index, (run, count) in enumerate(zip(runs, piece_counts, strict=True)):
        places = [(index, place) for place in _coarse_to_fine(count)]
        by_condition.setdefault((run.entry.condition, run.entry.assembly), []).append(places)
    return sorted(_in_turns([_in_turns(each) for each in by_condition.values()])[:most])


def _in_turns(queues: list[list[_Item]]) -> list[_Item]:
    ordered = [queues[index] for index in _coarse_to_fine(len(queues))]
    return [item for turn in zip_longest(*ordered) for item in turn if item is not None]


def _coarse_to_fine(count: int) -> list[int]:
    """All indices, so that any number of the first are spread evenly."""
    return sorted(range(count), key=lambda index: f"{index:032b}"[::-1])
