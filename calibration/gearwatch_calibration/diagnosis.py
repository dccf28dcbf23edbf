"""Verdicts for files, by the same code that live input goes through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import cycle, groupby
from pathlib import Path

from gearwatch_calibration.ahead import map_ahead
from gearwatch_calibration.bundle_data import counts_for, options_for, require_kind, suffixes_for
from gearwatch_calibration.recordings.paths import files_under
from gearwatch_calibration.recordings.pictures import (
    DEFAULT_FRAME_RATE_HZ,
    image_frames,
    is_one_frame,
    video_frames,
)
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import BLOCK_S, ReadOptions
from gearwatch_models.errors import InputError, blamed_on
from gearwatch_models.manifest import ThermalInput, VibrationInput
from gearwatch_models.model import Model
from gearwatch_models.thermal.analyser import ThermalAnalyser
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.indicators import ThermalMeter
from gearwatch_models.thermal.warm_up import DEFAULT_WARM_UP_S
from gearwatch_models.verdict import Decision, Indicators, Verdict
from gearwatch_models.vibration.monitor import Result, VibrationMonitor

Stream = list[Path]
"""One recording or video, or image files that form one sequence."""

_EXPLAINED_S = 15


class Detail(Enum):
    """Each costs more than the one before. None changes a decision."""

    DECISIONS = auto()
    SOME_EVIDENCE = auto()
    """For a finding's first seconds, and then now and again."""
    EVIDENCE = auto()
    INDICATORS = auto()
    """With all the evidence, in steps of a second."""


@dataclass(frozen=True)
class Step:
    path: Path
    results: Sequence[Verdict | Indicators]
    subject: VibrationMonitor | Frame
    """What they were read from. A monitor moves on with the next step."""

    @property
    def verdicts(self) -> list[Verdict]:
        return [each for each in self.results if isinstance(each, Verdict)]


def streams_of(paths: list[Path], model: Model) -> list[Stream]:
    """Images named one after another are a sequence, and so are those of each folder named."""
    is_vibration = model.bundle.manifest.input.type == "vibration"
    suffixes = suffixes_for(model.bundle.manifest)
    keyed: list[tuple[object, Path]] = []
    for index, path in enumerate(paths):
        found = files_under(path, suffixes, model.bundle.model_id) if path.is_dir() else []
        for file in found or [path]:
            sequence = (index, file.parent) if path.is_dir() else None
            is_frame = not is_vibration and is_one_frame(file)
            keyed.append((sequence if is_frame else len(keyed), file))
    return [[file for _, file in group] for _, group in groupby(keyed, key=lambda pair: pair[0])]


def diagnose(
    model: Model, stream: Stream, options: ReadOptions, *, is_warm: bool = False
) -> Iterator[tuple[Path, Verdict]]:
    """Without evidence."""
    for step in steps_through(model, stream, options, Detail.DECISIONS, is_warm=is_warm):
        yield from ((step.path, verdict) for verdict in step.verdicts)


def steps_through(
    model: Model, stream: Stream, options: ReadOptions, detail: Detail, *, is_warm: bool = False
) -> Iterator[Step]:
    spec, path = model.bundle.manifest.input, stream[0]
    require_kind(model.bundle.manifest, path)
    if isinstance(spec, VibrationInput):
        return _through_recording(model, spec, path, options, detail)
    analyser = ThermalAnalyser(model, 0 if is_warm else DEFAULT_WARM_UP_S)
    meter = ThermalMeter({}, spec.crop.ambient) if detail == Detail.INDICATORS else None
    return _through_frames(analyser, meter, frames_of(stream, spec, options))


def _through_recording(
    model: Model, spec: VibrationInput, path: Path, options: ReadOptions, detail: Detail
) -> Iterator[Step]:
    recording = open_recording(path, options_for(spec, options))
    is_measured = detail == Detail.INDICATORS
    with blamed_on(path, InputError):
        monitor = VibrationMonitor(
            model,
            recording.signal,
            options.drivetrain,
            with_indicators=is_measured,
            explains=_Explainer(detail),
        )

    def pushed() -> Iterator[list[Result]]:
        blocks = recording.blocks_with_tacho(1 if is_measured else BLOCK_S)
        cuts = (monitor.cut(samples, tacho, recording.rpm) for samples, tacho in blocks)
        yield from map(monitor.decide, map_ahead(monitor.examine, cuts))
        yield monitor.finish()

    has_verdict = False
    for results in pushed():
        step = Step(path, results, monitor)
        has_verdict = has_verdict or bool(step.verdicts)
        yield step
    if not has_verdict:
        raise InputError(f"{path} is shorter than one window, {spec.window / spec.rate_hz:.2g} s")


class _Explainer:
    """Chooses the verdicts that get evidence."""

    def __init__(self, detail: Detail) -> None:
        self._detail = detail
        self._seconds: dict[str | None, tuple[int, int]] = {}

    def __call__(self, offset_s: float, decision: Decision) -> bool:
        if self._detail != Detail.SOME_EVIDENCE:
            return self._detail != Detail.DECISIONS
        last, count = self._seconds.get(decision.label, (-1, 0))
        count += int(offset_s) != last
        self._seconds[decision.label] = int(offset_s), count
        return count <= _EXPLAINED_S or count % _EXPLAINED_S == 0


def _through_frames(
    analyser: ThermalAnalyser, meter: ThermalMeter | None, frames: Iterator[tuple[Path, Frame]]
) -> Iterator[Step]:
    for path, frame in frames:
        with blamed_on(path, InputError):
            verdict = analyser.push(frame)
            measured = [meter.measure(frame)] if meter and not frame.find_defect() else []
        yield Step(path, [*measured, verdict], frame)


def frames_of(
    stream: Stream, spec: ThermalInput, options: ReadOptions
) -> Iterator[tuple[Path, Frame]]:
    counts = counts_for(spec, options)
    if len(stream) == 1:
        frames = video_frames(stream[0], options.rate_hz, options=counts)
    else:
        frames = image_frames(stream, options.rate_hz or DEFAULT_FRAME_RATE_HZ, options=counts)
    return zip(cycle(stream), frames)
