"""The examples of a data set, run by run."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.paths import natural_order
from gearwatch_calibration.sampling import even_indices, spread_evenly
from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.errors import InputError
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import Evidence, VibrationInput
from gearwatch_models.thermal.features import contrast

# A stretch this far below its recording's loud part is a stop, not an example of the class.
STOPPED_SHARE = 0.1
EMPTY_SHARE = 0.6
"""Of the faintest picture's contrast, below which nothing is in view."""


@dataclass(frozen=True)
class Run:
    """The examples of one recording or image sequence, in time order."""

    entry: Entry
    samples: Floats


@dataclass(frozen=True)
class Framing:
    rate_hz: float = 5120
    window: int = 2048
    hop: int = 1024

    def __post_init__(self) -> None:
        if self.hop > self.window:
            raise InputError(f"--hop {self.hop} would skip signal: the window is {self.window}")

    @classmethod
    def of(cls, spec: VibrationInput) -> "Framing":
        return cls(spec.rate_hz, spec.window, spec.hop)

    @property
    def window_s(self) -> float:
        return self.window / self.rate_hz

    @property
    def shortest_s(self) -> float:
        """What is sure to give a window, however it is resampled."""
        return (self.window + 1) / self.rate_hz

    def seconds(self, window_count: int) -> float:
        return (self.window + (window_count - 1) * self.hop) / self.rate_hz

    def evidence(self) -> Evidence:
        """A second of signal gives a decision, and a change is followed within two."""
        minimum = math.ceil(0.75 * self._windows_in(1.0))
        return Evidence(minimum=minimum, span=max(minimum + 2, self._windows_in(1.61)))

    def _windows_in(self, duration_s: float) -> int:
        return max(1, int((duration_s * self.rate_hz - self.window) // self.hop) + 1)


@dataclass(frozen=True)
class Examples:
    runs: list[Run]
    timing: Framing | None = None
    """How the windows were cut. Pictures have none."""
    stride: int = 1
    """Examples from one live window to the next."""
    scale_g: float | None = None
    """Acceleration at a sample value of 1, if that is known."""
    fingerprints: Integers = field(default_factory=lambda: np.empty(0, np.uint64))
    """Of the files that were loaded."""

    @property
    def overlap(self) -> int:
        """How many later examples share samples with each one."""
        return (self.timing.window - 1) // self.timing.hop if self.timing else 0

    @property
    def labels(self) -> tuple[str, ...]:
        names = {run.entry.label for run in self.runs}
        return tuple(sorted(names, key=lambda name: (name != HEALTHY, natural_order(name), name)))

    def stacked(self) -> tuple[Floats, Integers]:
        """All samples, and the index of each one's label."""
        labels = self.labels
        targets = [np.full(len(run.samples), labels.index(run.entry.label)) for run in self.runs]
        return np.concatenate([run.samples for run in self.runs]), np.concatenate(targets)

    def runs_of(self, label: str) -> list[Run]:
        return [run for run in self.runs if run.entry.label == label]

    def some(self, most: int) -> Floats:
        """Spread evenly over the runs, and along each."""
        runs = [self.runs[index] for index in even_indices(len(self.runs), most)]
        per_run = math.ceil(most / len(runs))
        return spread_evenly(
            np.concatenate([spread_evenly(r.samples, per_run) for r in runs]), most
        )

    def some_of(self, label: str, most: int) -> Floats:
        return self.with_runs(self.runs_of(label)).some(most)

    def counts(self) -> Counter[str]:
        """Live windows, or frames, of each label."""
        return sum((Counter({r.entry.label: len(self.live(r))}) for r in self.runs), Counter())

    def amount(self, count: int) -> str:
        return f"{self.timing.seconds(count):.1f} s" if self.timing else f"{count} frame(s)"

    def quietest_rms(self) -> float:
        return float(min(each.std(axis=-1).max() for run in self.runs for each in self.live(run)))

    def least_contrast(self) -> float:
        return float(min(contrast(run.samples).min() for run in self.runs))

    def live(self, run: Run) -> Floats:
        """The windows that the agent would have cut."""
        return run.samples[:: self.stride]

    def with_runs(self, runs: list[Run]) -> "Examples":
        return replace(self, runs=runs)
