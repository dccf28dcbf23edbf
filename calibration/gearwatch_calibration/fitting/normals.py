"""Learns the healthy spectra that a verdict's evidence is measured against."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gearwatch_calibration.recordings.alike import open_alike
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.recording import ReadOptions, Recording
from gearwatch_calibration.sampling import even_indices
from gearwatch_models.arrays import Floats
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.vibration.monitor import NO_MODEL, ExplainedVerdict, VibrationMonitor
from gearwatch_models.vibration.physics.drivetrain import Drivetrain
from gearwatch_models.vibration.physics.normals import HealthyStream, Normals, fit_normals

_EXCERPT_S, _MOST_FILES, _EXCERPTS_BEFORE_THINNING = 4, 256, 64


def normals_of(
    entries: Iterable[Entry], options: ReadOptions, spec: VibrationInput, known: Normals | None
) -> Normals | None:
    """`known`, with the healthy ones among the entries added."""
    healthy = list(dict.fromkeys(entry for entry in entries if entry.label == HEALTHY))
    if not healthy:
        return known
    some = [healthy[index] for index in even_indices(len(healthy), _MOST_FILES)]
    recordings, _ = open_alike([each.path for each in some], replace(options, event_only=True))
    allowance = max(2, _EXCERPTS_BEFORE_THINNING // len(some))
    streams = (
        stream
        for entry, recording in zip(some, recordings, strict=True)
        for stream in _excerpts(recording, entry, options.drivetrain, spec, allowance)
    )
    return fit_normals(streams, known)


def _excerpts(
    recording: Recording,
    entry: Entry,
    drivetrain: Drivetrain | None,
    spec: VibrationInput,
    allowance: int,
) -> Iterator[HealthyStream]:
    """Ever further apart, so that hours cost little more than minutes."""
    signal = replace(recording.signal, scale_g=recording.signal.scale_g or spec.scale_g)
    stated_rpm, due = entry.rpm or recording.rpm, 0
    can_tell = recording.has_tacho or bool(drivetrain and drivetrain.listed_rpm and not stated_rpm)
    for index, (samples, tacho) in enumerate(recording.blocks_with_tacho(_EXCERPT_S)):
        if index < due or _is_stopped(samples, spec, signal.scale_g):
            continue
        due, rpm = index + 1 + index // allowance, stated_rpm
        if can_tell:
            monitor = VibrationMonitor(None, signal, drivetrain, with_indicators=False)
            verdicts = monitor.push(samples, tacho=tacho)
            if not verdicts or not isinstance(last := verdicts[-1], ExplainedVerdict):
                continue
            if last.decision != NO_MODEL:  # a ramp or a stop
                continue
            rpm = last.rpm
        yield HealthyStream(signal, [samples], rpm)


def _is_stopped(samples: Floats, spec: VibrationInput, scale_g: float | None) -> bool:
    return bool(samples.std(axis=0).max() * spec.gain_for(scale_g) < spec.stopped_rms)
