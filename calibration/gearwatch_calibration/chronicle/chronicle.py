"""Follows a diagnosis and keeps what its report needs. Memory does not grow with the signal."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from gearwatch_calibration.chronicle.moments import Moments
from gearwatch_calibration.chronicle.timeline import Bin, Timeline
from gearwatch_calibration.diagnosis import Step
from gearwatch_calibration.tally import Tally
from gearwatch_models.bundle import Bundle
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.verdict import Indicators, State, Verdict
from gearwatch_models.vibration.physics.drivetrain import Drivetrain
from gearwatch_models.vibration.physics.lines import lines_of

_MOST_FAILURES = 20
_LEAST_STREAM_S = 1.0


class Chronicle:
    """The streams follow each other on one timeline, without the time between them."""

    def __init__(self, bundle: Bundle) -> None:
        spec = bundle.manifest.input
        self.bundle, self.tally, self.timeline = bundle, Tally(), Timeline()
        self.channels = spec.channels if isinstance(spec, VibrationInput) else ()
        self.moments = Moments(self.channels)
        self.starts: list[tuple[float, Path]] = []
        self.end_s = 0.0
        self.units: set[str] = set()
        self.has_geometry = False
        self.failures: list[str] = []
        self.failure_count = 0
        self._is_stopped = False

    def note_failure(self, error: Exception) -> None:
        self.failure_count += 1
        self.failures = [*self.failures, str(error)][:_MOST_FAILURES]

    def following(self, steps: Iterable[Step], drivetrain: Drivetrain | None) -> Iterator[Step]:
        """Passes one stream's steps on."""
        start_s, last = self.end_s, None
        part_keys = lines_of(drivetrain).impact_keys if drivetrain else []
        self.has_geometry |= drivetrain is not None
        for step in steps:
            if step.verdicts and last is None:
                self.starts.append((start_s, step.path))
                self.end_s = start_s + _LEAST_STREAM_S  # a single frame is at 0 s
            for result in step.results:
                self._add(step.path, result, start_s + result.offset_s)
            self.moments.consider(step, start_s, part_keys, is_last=False)
            last = step if step.verdicts else last
            yield step
        if last:
            self.moments.consider(
                replace(last, results=last.verdicts[-1:]), start_s, part_keys, is_last=True
            )

    def _add(self, path: Path, result: Verdict | Indicators, at_s: float) -> None:
        self.end_s = max(self.end_s, at_s)
        if isinstance(result, Indicators):
            self.units.add(result.values["unit"])
            # The levels of a machine at rest would flatten every trend.
            numbers = {} if self._is_stopped else dict(_numbers(result))
            self.timeline.add(Bin(at_s, highest=numbers, is_measured=True))
            return
        self.tally.add(path, result)
        said = result.decision
        self._is_stopped = said.state == State.STOPPED
        lane = said.state, said.label if said.state == State.FAULT else None
        novelty = {"novelty": result.score.novelty} if result.score else {}
        self.timeline.add(Bin(at_s, {lane}, novelty))


def _numbers(indicators: Indicators) -> Iterator[tuple[str, float]]:
    """Of the highest channel."""
    for key, value in indicators.values.items():
        values = value if isinstance(value, list) else [value]
        if numbers := [each for each in values if isinstance(each, int | float)]:
            yield key, max(numbers)
