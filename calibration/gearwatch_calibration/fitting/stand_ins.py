"""Gives faults a template wherever `healthy` has one.

Healthy data usually covers more loads than fault data does. At a load that only `healthy` knows, a
slight fault lies nearer to healthy at that load than to itself at another, and would be called
healthy. So there the fault gets a stand-in: itself, moved as far as the load has moved `healthy`.
"""

from dataclasses import replace

import numpy as np

from gearwatch_calibration.examples.runs import Examples
from gearwatch_calibration.fitting.stretches import Modality
from gearwatch_calibration.fitting.templates import join_templates, require_room
from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import Scoring
from gearwatch_models.scoring import Classes, distances
from gearwatch_models.templates import CLEAN, Matcher, Templates

# A fault further than this many of healthy's radii from it cannot pass for it at any load.
_SLIGHT = 2.5
# Only part of how a fault shows carries over to another load, and the doubt goes against healthy.
_SYMPTOM_SHARES = (1.0, 0.5)


def with_stand_ins(
    classes: Classes,
    labels: tuple[str, ...],
    scoring: Scoring,
    modality: Modality,
    examples: Examples,
) -> Classes:
    """Once these examples have been learnt or enrolled."""
    has_several_runs = HEALTHY in scoring.beyond_network or len(examples.runs_of(HEALTHY)) > 1
    # Where one run drifts through several templates, they are no sign of several loads.
    if HEALTHY not in labels or (modality.drifts and not has_several_runs):
        return classes
    templates, healthy = classes.templates, labels.index(HEALTHY)
    matcher = Matcher(templates, classes.metric, scoring)

    def ways_of_running(label: int, level: int) -> Floats:
        marks = templates.of(label, level)
        count = 1 if level == scoring.drowned_level else modality.variation_count
        ways: Floats = marks.reshape(-1, count, marks.shape[1])
        return ways

    def places(marks: Floats) -> Floats:
        return matcher.whiten(marks, CLEAN)[:, scoring.views[0].columns]

    healthy_places = places(ways_of_running(healthy, CLEAN)[:, 0])
    parts = [templates]
    for fault in set(range(len(labels))) - {healthy}:
        marks = ways_of_running(fault, CLEAN)[:, 0]
        ratios = matcher.gaps(marks, healthy, CLEAN) / classes.radii[healthy, 1, CLEAN]
        moves = _moves(places(marks), healthy_places, ratios.max(axis=1) < _SLIGHT)
        for level in range(len(classes.metric.scales)):
            own, references = ways_of_running(fault, level), ways_of_running(healthy, level)
            symptoms = own[moves[0]] - references[moves[1]]
            moved = np.stack([references[moves[2]] + share * symptoms for share in _SYMPTOM_SHARES])
            rows = moved.reshape(-1, moved.shape[-1])
            parts.append(Templates(rows, *np.full((2, len(rows)), [[fault], [level]], np.int16)))
            require_room(sum(len(part.marks) for part in parts), rows.shape[1])
    return replace(classes, templates=join_templates(parts))


def _moves(fault: Floats, healthy: Floats, is_slight: Floats) -> Integers:
    """Three rows: a way that the fault ran, healthy's nearest to that, and one that it lacks."""
    partners = distances(fault, healthy).argmin(axis=1)
    slight = np.flatnonzero(is_slight)
    lacking = np.setdiff1d(np.arange(len(healthy)), partners)
    if not len(slight) or not len(lacking):
        return np.empty((3, 0), int)
    sources = slight[distances(healthy[lacking], healthy[partners[slight]]).argmin(axis=1)]
    return np.stack([sources, partners[sources], lacking])
