"""The figures of an evaluation, as plain data. A share of nothing is None."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np

from gearwatch_calibration.evaluation.trials import Outcome, Trial
from gearwatch_calibration.recordings.paths import natural_order
from gearwatch_models.bundle import Bundle
from gearwatch_models.labels import HEALTHY
from gearwatch_models.verdict import State

FORMAT_VERSION = 1
NOT_JUDGED = "(not judged)"
_CONFIDENCE_BINS = 10
_NOVELTY_EDGES = np.linspace(0, 2, 41)

Judged = list[tuple[str, Outcome]]
"""Outcomes, each with its true label."""


def figures(bundle: Bundle, trials: list[Trial]) -> dict[str, Any]:
    labels, origin = bundle.manifest.labels, bundle.manifest.origin
    judged = _judged(trials)
    known = [(truth, each) for truth, each in judged if truth in labels]
    untrained = [(truth, each) for truth, each in judged if truth not in labels]
    learnt = set(bundle.witnesses.fingerprints.tolist())
    conditions = sorted({trial.entry.condition for trial in trials}, key=natural_order)
    return {
        "format_version": FORMAT_VERSION,
        "model": bundle.model_id,
        "kind": bundle.manifest.input.type,
        "simulated": origin.simulated or any(trial.entry.simulated for trial in trials),
        "recordings": len(trials),
        "also_trained_on": [
            str(each.entry.path) for each in trials if learnt.intersection(each.fingerprints)
        ],
        **_overview(judged, labels),
        "false_alarms": _false_alarms(trials),
        "classes": {label: _class_figures(known, label) for label in labels},
        "untrained_classes": {
            label: _published([pair for pair in untrained if pair[0] == label])
            for label in dict(untrained)
        },
        "confusion": _confusion(judged, labels),
        "conditions": {
            name: _overview(_judged(t for t in trials if t.entry.condition == name), labels)
            for name in conditions
            if conditions != [""]
        },
        "noise": [
            {"level": level, **_overview(_judged(trials, level), labels)}
            for level in trials[0].noisy_outcomes
        ],
        "calibration": _calibration(known),
        "novelty": {
            "edges": _NOVELTY_EDGES.round(2).tolist(),
            "trained": _novelty_counts(known),
            "untrained": _novelty_counts(untrained),
        },
    }


def _judged(trials: Iterable[Trial], noise: float | None = None) -> Judged:
    return [
        (trial.entry.label, outcome)
        for trial in trials
        for outcome in (trial.outcomes if noise is None else trial.noisy_outcomes[noise])
    ]


def _share(flags: Iterable[bool]) -> float | None:
    counts = Counter(flags)
    return counts[True] / counts.total() if counts else None


def _overview(judged: Judged, labels: tuple[str, ...]) -> dict[str, Any]:
    """A class that the model lacks can only be missed, so it counts there and nowhere else."""
    known = [(truth, each) for truth, each in judged if truth in labels]
    faults = [each for truth, each in judged if truth != HEALTHY and each.is_counted]
    return {
        "examples": len(known),
        "accuracy": _share(each.top_label == truth for truth, each in known),
        "published": _published(known),
        "missed_fault": _share(each.state == State.HEALTHY for each in faults),
    }


def _published(judged: Judged) -> dict[str, Any]:
    counted = [(truth, each) for truth, each in judged if each.is_counted]
    return {
        "count": len(counted),
        "right": _share(each.label == truth for truth, each in counted),
        "wrong": _share(each.label not in (truth, None) for truth, each in counted),
        "healthy": _share(each.state == State.HEALTHY for _, each in counted),
        "unknown": _share(each.state == State.UNKNOWN for _, each in counted),
        "no_verdict": _share(State.HEALTHY < each.state < State.UNKNOWN for _, each in counted),
    }


def _class_figures(known: Judged, label: str) -> dict[str, Any]:
    named = [truth == label for truth, each in known if each.top_label == label]
    found = [each.top_label == label for truth, each in known if truth == label]
    return {
        "examples": len(found),
        "precision": _share(named),
        "recall": _share(found),
        "f1": _share(named + found) if found else None,  # twice the hits, over both totals
        "published": _published([pair for pair in known if pair[0] == label]),
    }


def _confusion(judged: Judged, labels: tuple[str, ...]) -> dict[str, dict[str, int]]:
    """By true label, then by top class."""
    counts = Counter((truth, each.top_label or NOT_JUDGED) for truth, each in judged)
    columns = [*labels, *{NOT_JUDGED} & {top for _, top in counts}]
    truths = {truth for truth, _ in counts}
    rows = [*(label for label in labels if label in truths), *sorted(truths - set(labels))]
    return {truth: {top: counts[truth, top] for top in columns} for truth in rows}


def _false_alarms(trials: list[Trial]) -> dict[str, Any]:
    """Spells of `fault` or `unknown` on a healthy machine. Frames carry no time to count."""
    spells, seconds = 0, 0.0
    for trial in trials:
        if trial.entry.label == HEALTHY:
            alarmed = [each.state >= State.UNKNOWN for each in trial.outcomes if each.is_counted]
            spells += sum(is_alarm for is_alarm, _ in groupby(alarmed))
            seconds += len(alarmed) * (trial.interval_s or 0)
    is_timed = all(trial.interval_s for trial in trials if trial.entry.label == HEALTHY)
    hours = seconds / 3600 if is_timed else 0
    # Byar's approximation to the upper end of a Poisson count's one-sided 95 % interval.
    most = (spells + 1) * (1 - 1 / (9 * (spells + 1)) + 1.645 / (3 * math.sqrt(spells + 1))) ** 3
    return {
        "count": spells,
        "hours": round(hours, 6),
        "per_hour": round(spells / hours, 3) if hours else None,
        "per_hour_at_most": round(most / hours, 3) if hours else None,
    }


def _calibration(known: Judged) -> dict[str, Any]:
    pairs = [
        (each.top_probability, each.top_label == truth) for truth, each in known if each.top_label
    ]
    confidence, is_right = np.array(pairs, float).reshape(-1, 2).T
    places = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    bins = [
        {
            "count": int((places == place).sum()),
            "confidence": round(float(confidence[places == place].mean()), 4),
            "accuracy": round(float(is_right[places == place].mean()), 4),
        }
        for place in np.unique(places)
    ]
    error = sum(each["count"] * abs(each["confidence"] - each["accuracy"]) for each in bins)
    return {"expected_error": round(error / len(pairs), 5) if pairs else None, "bins": bins}


def _novelty_counts(judged: Judged) -> list[int]:
    novelties = [min(each.novelty, 2) for _, each in judged if each.novelty is not None]
    counts: list[int] = np.histogram(novelties, _NOVELTY_EDGES)[0].tolist()
    return counts
