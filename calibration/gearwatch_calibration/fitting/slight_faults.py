"""Keeps a slight fault's name off healthy running that the model has not heard.

Faults share wide radii, which the gross ones set, and may gain any line, since the floor between
the lines still shows them. A slight fault's floor is much like a healthy machine's. With those
radii it would take in healthy running at a new speed, where `healthy` cannot outvote it.
"""

from dataclasses import replace

import numpy as np

from gearwatch_calibration.fitting.stretches import Modality
from gearwatch_models.arrays import Floats
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import Scoring
from gearwatch_models.scoring import Classes
from gearwatch_models.templates import BETWEEN, CLEAN, Matcher

_BANDS, _FLOOR, _POOLED = 0, 1, 1
_FLOOR_SHARE = 0.6  # of the way to healthy
# These are in healthy's radii.
_LEAST_FLOOR_REACH = 1.6
_FLOOR_SHIFT = 3.0  # another speed alone moves the floor nearly this far
_BANDS_REACH = 3.5  # room for a line to pass to the next band as the speed drifts
_STRICT_BANDS_REACH = 1.5
_MISSING_DB = 10


def with_slight_faults_narrowed(
    classes: Classes, labels: tuple[str, ...], scoring: Scoring, modality: Modality
) -> Classes:
    """Each starts from the shared radii again, so more of `healthy` can also widen it."""
    if HEALTHY not in labels or not modality.has_floor:
        return classes
    templates, healthy = classes.templates, labels.index(HEALTHY)
    matcher = Matcher(templates, classes.metric, scoring)
    radii, usual = classes.radii.copy(), classes.radii[healthy]
    bands = scoring.views[_BANDS].columns
    healthy_db = np.vstack([templates.of(healthy, level) for level in (BETWEEN, CLEAN)])[:, bands]
    for fault in set(range(len(labels))) - {healthy}:
        marks = templates.of(fault, CLEAN)[:: modality.variation_count]
        gaps = matcher.gaps(marks, healthy, CLEAN)[:, _FLOOR] / usual[_POOLED, CLEAN, _FLOOR]
        reaches = np.full(len(scoring.views), np.inf)
        reaches[_FLOOR] = max(_FLOOR_SHARE * gaps.min(), _LEAST_FLOOR_REACH)
        if len(slight_db := marks[gaps < _FLOOR_SHIFT, bands]):
            # Where healthy was never heard, only the exact lines say that this is not it.
            is_strict = any(_is_at_another_speed(each, healthy_db) for each in slight_db)
            reaches[_BANDS] = _STRICT_BANDS_REACH if is_strict else _BANDS_REACH
        radii[fault] = np.minimum(classes.new_fault_radii, reaches * usual)
    return replace(classes, radii=radii)


def _is_at_another_speed(fault_db: Floats, healthy_db: Floats) -> bool:
    """A fault adds lines. If it lacks one of every healthy template's, they have moved."""
    return bool((healthy_db - fault_db).max(axis=1).min() > _MISSING_DB)
