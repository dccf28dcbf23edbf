"""From a network's embedding and a front end's signature to class probabilities and novelty."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.labels import HEALTHY
from gearwatch_models.likelihoods import Likelihoods
from gearwatch_models.manifest import Scoring
from gearwatch_models.templates import CLEAN, Metric, Templates


@dataclass(frozen=True)
class Features:
    """What a front end makes of a batch of windows or frames."""

    inputs: Floats
    """For the network."""
    signatures: Floats
    """Plain measurements, which no network has had the chance to distort."""


@dataclass(frozen=True)
class Head:
    weights: Floats
    """A row per label: ECT's linear layer or, where there is no bias, MSPNet's prototypes."""
    bias: Floats | None = None

    def logits(self, embeddings: Floats) -> Floats:
        if self.bias is None:
            return -distances(embeddings, self.weights)
        logits: Floats = embeddings.astype(np.float64) @ self.weights.T + self.bias
        return logits


@dataclass(frozen=True)
class Classes:
    head: Head
    templates: Templates
    metric: Metric
    radii: Floats
    """The gap at which novelty is 1, as (labels, single or pooled, noise levels, views)."""
    new_fault_radii: Floats
    """What a fault that is enrolled later starts with."""


def marks_of(signatures: Floats, embeddings: Floats, scoring: Scoring) -> Floats:
    """What templates are made of: the signature, and the embedding if a view looks at that."""
    parts = (signatures, embeddings) if scoring.uses_embedding else (signatures,)
    return np.concatenate(parts, axis=1, dtype=np.float64)


class Judgement(NamedTuple):
    """Each has a row for every window or frame."""

    probabilities: Floats
    novelties: list[float]
    """As a member of the likeliest class."""
    noise_levels: list[list[int]]
    """For each label, the level of noise that is allowed for."""
    whitened: Floats
    """The marks at every noise level."""


class Scorer:
    def __init__(self, classes: Classes, labels: tuple[str, ...], scoring: Scoring) -> None:
        self._classes, self._scoring = classes, scoring
        self._likelihoods = Likelihoods(classes.templates, classes.metric, scoring)
        self._matcher = self._likelihoods.matcher
        self._healthy = labels.index(HEALTHY) if HEALTHY in labels else None
        self._beyond = [at for at, label in enumerate(labels) if label in scoring.beyond_network]
        self._taught = [at for at in range(len(labels)) if at not in self._beyond]
        self._excused = _excused_levels(labels, len(classes.metric.scales), scoring.drowned_level)
        self._label_starts = np.arange(len(labels))[None] * self._excused.shape[1]
        self._limits: dict[tuple[int, int], Floats] = {}

    def logits(self, embeddings: Floats, marks: Floats) -> Floats:
        return self._vote(embeddings, self._likelihoods.of(marks)[0])

    def judge(self, embeddings: Floats, marks: Floats) -> Judgement:
        whitened = self._matcher.whiten_at_every_level(marks)
        likelihoods, levels = self._likelihoods.of(marks, whitened)
        logits = self._vote(embeddings, likelihoods)
        noise_levels = self._excused.take(levels + self._label_starts).tolist()
        alike = defaultdict(list)
        for row, label in enumerate(logits.argmax(axis=1).tolist()):
            alike[label, noise_levels[row][label]].append(row)
        novelties = [0.0] * len(marks)
        for (label, level), rows in alike.items():
            # A new load can pass for more noise than there is, so the cleaner levels are tried too.
            own = self.novelties(whitened.take(rows, 0)[:, : level + 1], label, CLEAN, count=1)
            for row, novelty in zip(rows, own, strict=True):
                novelties[row] = novelty
        probabilities = tempered(logits, self._scoring.temperature, self._scoring.doubt)
        return Judgement(probabilities, novelties, noise_levels, whitened)

    def novelties(self, whitened: Floats, label: int, level: int, count: int) -> list[float]:
        """Of (batch, levels, marks) that are each the mean of `count` windows.

        The levels start at this one, and the least novel of them counts.
        """
        radii = self._radii(label, count)[level : level + whitened.shape[1]]
        ratios = self._matcher.whitened_gaps(whitened, label, level) / radii
        return [min(map(_novelty, by_level)) for by_level in ratios.tolist()]

    def steady_novelties(self, marks: Floats, label: int, count: int) -> Floats:
        """Of noise-free marks that are each the mean of `count` windows."""
        whitened = self._matcher.whiten(marks, CLEAN)[:, None]
        return np.array(self.novelties(whitened, label, CLEAN, count))

    def changes(self, marks: Floats) -> tuple[Floats, Floats]:
        """From the nearest healthy template, or else any class's: as they are, and in radii."""
        templates, scales = self._classes.templates, self._classes.metric.scales[CLEAN]
        rows, usual = self._usual
        # In absolute values, so that a few bands that changed much do not choose the template.
        apart = usual - marks.astype(np.float32)
        nearest = rows[(np.abs(apart, out=apart) @ scales).argmin()]
        changes = marks - templates.marks[nearest]
        widths = [view.stop - view.start for view in self._scoring.views]
        radii = self._classes.radii[templates.labels[nearest], 1, CLEAN].repeat(widths)
        return changes, np.abs(changes) * scales / radii

    @cached_property
    def _usual(self) -> tuple[Integers, Floats]:
        templates = self._classes.templates
        is_usual = templates.levels <= CLEAN
        if self._healthy is not None:
            is_usual &= templates.labels == self._healthy
        return np.flatnonzero(is_usual), templates.marks[is_usual]

    def _vote(self, embeddings: Floats, likelihoods: Floats) -> Floats:
        """The network and the templates vote together, except on classes beyond the network.

        The templates alone say how likely those are, and the rest share what is left.
        """
        beyond, taught = self._beyond, self._taught
        if not taught:
            return likelihoods
        logits = self._scoring.template_weight * likelihoods
        network_logits = self._classes.head.logits(embeddings)
        logits[:, : network_logits.shape[1]] += network_logits
        if beyond:
            lead = likelihoods[:, beyond] - likelihoods[:, taught].max(axis=1, keepdims=True)
            logits[:, beyond] = logits[:, taught].max(axis=1, keepdims=True) + lead
        return logits

    def _radii(self, label: int, count: int) -> Floats:
        """(noise levels, views), for the mean of this many windows."""
        pool = self._scoring.pool
        key = label, min(count, pool)
        if key not in self._limits:
            singleness = (1 / key[1] - 1 / pool) / (1 - 1 / pool) if pool > 1 else 1
            single, pooled = self._classes.radii[label] ** 2
            self._limits[key] = np.sqrt(pooled + (single - pooled) * singleness)
        return self._limits[key]


def _excused_levels(labels: tuple[str, ...], count: int, drowned_level: int | None) -> Integers:
    """(labels, levels): the noise that is allowed for, when that level fits a class best.

    None for `healthy`, where it may be a fault's doing, and none where the best explanation is
    that the signal is drowned, which shows nothing of the class.
    """
    levels = [CLEAN if level == drowned_level else level for level in range(count)]
    return np.array([[CLEAN] * count if label == HEALTHY else levels for label in labels])


def _novelty(ratios: list[float]) -> float:
    """Past the threshold every view adds its excess, so the trend goes on as damage spreads."""
    excess = sum([each - 1 for each in ratios if not each <= 1])  # NaN is kept
    return 1 + excess if excess else max(ratios)


def tempered(logits: Floats, temperature: float, doubt: float) -> Floats:
    """A softmax that keeps a share for the mistakes that calibration had too little data to see."""
    weights = np.exp((logits - np.maximum.reduce(logits, axis=1, keepdims=True)) / temperature)
    shares = weights / np.add.reduce(weights, axis=1, keepdims=True)
    probabilities: Floats = (1 - doubt) * shares + doubt / logits.shape[1]
    return probabilities


def distances(rows: Floats, others: Floats) -> Floats:
    """Euclidean, from each row to each of the others."""
    rows, others = rows.astype(np.float64, copy=False), others.astype(np.float64, copy=False)
    squares = (rows * rows).sum(axis=1)[:, None] + (others * others).sum(axis=1)
    lengths: Floats = np.sqrt(np.maximum(squares - 2 * rows @ others.T, 0))
    return lengths
