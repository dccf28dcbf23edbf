"""Sets examples aside to calibrate on. Never at random: neighbours in time are near-copies."""

from collections.abc import Callable
from dataclasses import dataclass

from gearwatch_calibration.examples.runs import Examples, Run
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.paths import natural_order

_HELD_SHARE_OF_TIME = 0.2
_GROUPINGS: dict[str, Callable[[Entry], str]] = {
    "assembly": lambda entry: entry.assembly,
    "condition": lambda entry: entry.condition,
    "recording": lambda entry: f"{entry.path} {entry.condition} {entry.assembly}",
}


@dataclass(frozen=True)
class Split:
    fit: Examples
    held: Examples
    by: str


def hold_out(examples: Examples) -> Split:
    """Each class gives up the most independent part that it has more than one of."""
    fit: list[Run] = []
    held: list[Run] = []
    ways = set()
    for label in examples.labels:
        runs = examples.runs_of(label)
        way, groups = grouping_of(runs)
        ways.add(way)
        if groups:
            last = max(groups, key=natural_order)
            for run, group in zip(runs, groups, strict=True):
                (held if group == last else fit).append(run)
        else:
            for run in runs:
                early, late = _cut_in_time(run, examples.overlap)
                fit += early
                held += late
    by = ", else ".join(way for way in (*_GROUPINGS, "time") if way in ways)
    return Split(examples.with_runs(fit), examples.with_runs(held), by)


def fewest_examples(overlap: int) -> int:
    """That a run needs to be cut in two parts with no samples in common."""
    return 2 * (overlap + 1)


def grouping_of(runs: list[Run]) -> tuple[str, list[str]]:
    """What sets some of a class's runs most apart, and each one's group; none if only time does."""
    for way, group_of in _GROUPINGS.items():
        groups = [group_of(run.entry) for run in runs]
        if len(set(groups)) > 1 and all(groups):
            return way, groups
    return "time", []


def _cut_in_time(run: Run, gap: int) -> tuple[list[Run], list[Run]]:
    count = len(run.samples)
    if count < fewest_examples(gap):
        return [run], []
    cut = count - max(1, round(_HELD_SHARE_OF_TIME * (count - gap)))
    return [Run(run.entry, run.samples[: cut - gap])], [Run(run.entry, run.samples[cut:])]
