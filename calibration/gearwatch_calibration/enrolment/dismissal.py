"""Enrols a false alarm's recordings as healthy, and tries the result before anybody uses it."""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gearwatch_calibration.diagnosis import Stream, diagnose
from gearwatch_calibration.enrolment.enrolling import enrol
from gearwatch_calibration.examples.loading import sequences_of
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.sampling import even_indices
from gearwatch_models.bundle import Bundle
from gearwatch_models.errors import InputError
from gearwatch_models.labels import HEALTHY
from gearwatch_models.model import Model
from gearwatch_models.runtimes.choice import open_runtime
from gearwatch_models.verdict import State
from gearwatch_models.vibration.physics.drivetrain import Drivetrain

log = logging.getLogger(__name__)

_HEALTHY_SHARE, _MOST_LOST_SHARE = 0.9, 0.05
_MOST_FAULT_STREAMS, _MOST_VERDICTS = 200, 150
_EVENT = ReadOptions(event_only=True)


@dataclass(frozen=True)
class Dismissal:
    bundle: Bundle
    tried_count: int
    """The recordings of faults that it was tried on, beside the bundle's own examples."""


def dismissed(
    bundle: Bundle,
    files: list[Path],
    data: list[Entry],
    drivetrain: Drivetrain | None,
    *,
    is_sure: bool,
) -> Dismissal | None:
    """None if the files already read healthy."""
    streams = [[file] for file in files]
    with closing(_model(bundle)) as old:
        if _healthy_share(old, streams) >= _HEALTHY_SHARE:
            return None
        changed = enrol(bundle, files, HEALTHY, ReadOptions(drivetrain=drivetrain), is_sure=is_sure)
        with closing(_model(changed)) as new:
            if (share := _healthy_share(new, streams)) < _HEALTHY_SHARE:
                raise InputError(
                    f"refused: once learnt, only {share:.0%} of this capture would read healthy. "
                    "Knocks and ramps cannot be learnt. If it is a steady way of running, record "
                    "that for longer and enrol it"
                )
            return Dismissal(changed, _try_on_faults(old, new, data))


def _model(bundle: Bundle) -> Model:
    return Model(bundle, open_runtime(bundle, "cpu"))


def _healthy_share(model: Model, streams: Iterable[Stream], most: int | None = None) -> float:
    states = Counter(
        verdict.decision.state
        for stream in streams
        for _, verdict in islice(diagnose(model, stream, _EVENT, is_warm=True), most)
    )
    return states[State.HEALTHY] / max(states.total() - states[State.SETTLING], 1)


def _try_on_faults(old: Model, new: Model, data: list[Entry]) -> int:
    """The data may hold faults that the bundle has never learnt, and catches as `unknown`."""
    sequences, tried_count = sequences_of([each for each in data if each.label != HEALTHY]), 0
    for index in even_indices(len(sequences), _MOST_FAULT_STREAMS) if sequences else ():
        first, stream = sequences[index][0], [each.path for each in sequences[index]]
        try:
            after = _healthy_share(new, [stream], _MOST_VERDICTS)
            before = after and _healthy_share(old, [stream], _MOST_VERDICTS)
        except InputError as error:
            log.warning("not tried on one recording of `%s`: %s", first.label, error)
            continue
        if after > before + _MOST_LOST_SHARE:
            raise InputError(
                f"refused: with this capture learnt, {after:.0%} of {first.path} (`{first.label}`) "
                "would read healthy. Check that the machine had no such fault."
            )
        tried_count += 1
    return tried_count
