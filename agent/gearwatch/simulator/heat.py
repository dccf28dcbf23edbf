"""Warm-up and cool-down of lumped masses, solved for the whole script in advance."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gearwatch.simulator.hotspots import PARTS, TIME_CONSTANTS_S, steady_rises_k
from gearwatch.simulator.timeline import REFERENCE_SPEED_HZ, Stage
from gearwatch_models.arrays import Floats

# Heat is not linear in time while speed and load both move, so a ramp is cut into pieces.
_RAMP_PIECES = 16
# The first mass is the metal following the room, which it does as slowly as the body warms.
_TIME_CONSTANTS_S = np.concatenate((TIME_CONSTANTS_S[:1], TIME_CONSTANTS_S))


@dataclass(frozen=True)
class _Piece:
    """A stretch of time in which each mass chases a goal that moves in a straight line."""

    stage: Stage
    start_s: float
    initial: Floats
    goal: Floats
    goal_per_s: Floats

    def at(self, time_s: float) -> Floats:
        elapsed_s = time_s - self.start_s
        approach = -np.expm1(-elapsed_s / _TIME_CONSTANTS_S)
        gap = self.goal - self.initial - self.goal_per_s * _TIME_CONSTANTS_S
        masses: Floats = self.initial + gap * approach + self.goal_per_s * elapsed_s
        return masses


class Heat:
    def __init__(self, stages: list[Stage]) -> None:
        self._pieces: list[_Piece] = []
        masses = np.concatenate(([stages[0].room_c.goal], np.zeros(len(PARTS))))
        ends_s = [stage.start_s for stage in stages[1:]] + [_still_after_s(stages[-1]) + 1]
        for stage, end_s in zip(stages, ends_s, strict=True):
            if stage.settled:
                masses = _goal(stage, _still_after_s(stage))
            for start_s, stop_s in pairwise(_cuts_s(stage, end_s)):
                goal = _goal(stage, start_s)
                slope = (_goal(stage, stop_s) - goal) / (stop_s - start_s)
                self._pieces.append(_Piece(stage, start_s, masses, goal, slope))
                masses = self._pieces[-1].at(stop_s)
        self._starts_s = [piece.start_s for piece in self._pieces]

    def at(self, time_s: float) -> tuple[Stage, float, Floats]:
        """The stage, the temperature of unheated metal, and each part's rise above that."""
        piece = self._pieces[bisect_right(self._starts_s, time_s) - 1]
        masses = piece.at(time_s)
        return piece.stage, float(masses[0]), masses[1:]


def _goal(stage: Stage, time_s: float) -> Floats:
    # Churning the oil costs power at any load; friction between the teeth grows with it.
    power = stage.speed_hz.at(time_s) / REFERENCE_SPEED_HZ * (0.6 + 0.8 * stage.load.at(time_s))
    return np.concatenate(([stage.room_c.at(time_s)], power * steady_rises_k(stage.thermal_fault)))


def _still_after_s(stage: Stage) -> float:
    return max(stage.start_s, stage.speed_hz.end_s, stage.load.end_s, stage.room_c.end_s)


def _cuts_s(stage: Stage, end_s: float) -> list[float]:
    cuts_s = {stage.start_s, end_s}
    for ramp in (stage.speed_hz, stage.load, stage.room_c):
        cuts_s.update(np.linspace(ramp.start_s, ramp.end_s, _RAMP_PIECES + 1).tolist())
    return sorted(cut_s for cut_s in cuts_s if stage.start_s <= cut_s <= end_s)
