"""Turns a script into the state of the rig at any time."""

from dataclasses import dataclass

import numpy as np

from gearwatch.config.simulator import Fault, Rig, Step, ThermalFault
from gearwatch_models.arrays import Floats

REFERENCE_SPEED_HZ = 30
"""Forces and heat are stated for this speed, at half load."""

# Bearing faults are absent: an early crack makes too little heat to see.
_HEAT_OF: dict[Fault, ThermalFault] = {
    "chipped": "driving_break",
    "miss": "driving_break",
    "root": "driving_crack",
    "surface": "driving_spalling",
}


@dataclass(frozen=True)
class Ramp:
    """A value that moves in a straight line from `origin` to `goal` and stays there."""

    origin: float
    goal: float
    start_s: float = 0.0
    end_s: float = 0.0

    def over(self, times_s: Floats) -> Floats:
        if self.end_s == self.start_s:
            return np.full(len(times_s), self.goal, dtype=float)
        values: Floats = np.interp(times_s, (self.start_s, self.end_s), (self.origin, self.goal))
        return values

    def at(self, time_s: float) -> float:
        return float(self.over(np.array([time_s]))[0])

    def towards(self, goal: float | None, step: Step) -> "Ramp":
        if goal is None:
            return self
        return Ramp(self.at(step.at_s), goal, step.at_s, step.at_s + step.ramp_s)


@dataclass(frozen=True)
class Stage:
    """The rig from one step of the script until the next."""

    start_s: float
    fault: Fault
    thermal_fault: ThermalFault
    speed_hz: Ramp
    load: Ramp
    room_c: Ramp
    mounting: int
    settled: bool


def stages_of(rig: Rig) -> list[Stage]:
    """The rig's first state, then one stage for each step."""
    stages = [
        Stage(
            start_s=0.0,
            fault=rig.fault,
            thermal_fault=rig.thermal_fault or _HEAT_OF.get(rig.fault, "healthy"),
            speed_hz=Ramp(rig.speed_hz, rig.speed_hz),
            load=Ramp(rig.load, rig.load),
            room_c=Ramp(rig.room_c, rig.room_c),
            mounting=0,
            settled=rig.warm,
        )
    ]
    for step in rig.script:
        stages.append(_after(stages[-1], step))
    return stages


def _after(stage: Stage, step: Step) -> Stage:
    implied = _HEAT_OF.get(step.fault, "healthy") if step.fault else stage.thermal_fault
    return Stage(
        start_s=step.at_s,
        fault=step.fault or stage.fault,
        thermal_fault=step.thermal_fault or implied,
        speed_hz=stage.speed_hz.towards(step.speed_hz, step),
        load=stage.load.towards(step.load, step),
        room_c=stage.room_c.towards(step.room_c, step),
        mounting=stage.mounting + step.remount,
        settled=step.settled,
    )
