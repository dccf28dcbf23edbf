"""When damage strikes, where, and how hard."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gearwatch.config.simulator import Fault, Rig
from gearwatch.simulator import housing
from gearwatch.simulator.kinematics import orders_of
from gearwatch.simulator.motion import Motion
from gearwatch.simulator.tones import PASSING_DECAY
from gearwatch_models.arrays import Floats, Integers

# For each tooth fault, its blows as (mesh periods after the tooth engages, impulse in g s).
_TOOTH_BLOWS: dict[Fault, tuple[housing.Contact, tuple[tuple[float, float], ...]]] = {
    # The broken edge catches once.
    "chipped": (housing.TOOTH_EDGE, ((0.0, 0.0020),)),
    # The load falls into the gap, and the next tooth slams in.
    "miss": (housing.WHOLE_TOOTH, ((0.0, -0.0013), (1.0, 0.0039))),
    # The cracked tooth gives way under load, and springs back as it leaves the mesh.
    "root": (housing.TOOTH_ROOT, ((0.0, -0.0035), (1.6, 0.0025))),
}
_PIT_G_S = 0.0007
_OUTER_G_S = 0.0014
_INNER_G_S = 0.0021
_BALL_G_S = 0.0020
_SPREAD = 0.12
# A damaged ring tooth stays at one place, here an eighth of a turn from the sensor.
_RING_DAMAGE_TURNS = 0.125


@dataclass(frozen=True)
class Blows:
    contact: housing.Contact
    # In samples from the start of the chunk, with fractions.
    positions: Floats
    impulses_g_s: Floats


class Damage:
    """Impulses are those at the reference speed and load."""

    def __init__(self, rig: Rig, rng: np.random.Generator) -> None:
        self._rig = rig
        self._orders = orders_of(rig)
        self._rng = rng

    def blows(self, fault: Fault, motion: Motion) -> Iterator[Blows]:
        if fault in _TOOTH_BLOWS:
            contact, blows = _TOOTH_BLOWS[fault]
            for delay, impulse_g_s in blows:
                positions, weights = self._tooth(motion.shaft_turns - delay / self._orders.mesh)
                yield self._uneven(contact, positions, impulse_g_s * weights)
        if fault == "surface":
            yield self._pits(motion)
        if fault in ("outer", "combo"):
            yield self._outer_race(motion)
        if fault in ("inner", "combo"):
            yield self._inner_race(motion)
        if fault == "ball":
            yield self._ball(motion)

    def _tooth(self, shaft_turns: Floats) -> tuple[Floats, Floats]:
        """Where the damaged tooth meshes, and how well the sensor hears it from there."""
        orders = self._orders
        if self._rig.damaged_gear == "sun":
            numbers, positions = _passes(shaft_turns * orders.sun_fault)
            return positions, _nearness(numbers / orders.sun_fault)
        if self._rig.damaged_gear == "ring":
            numbers, positions = _passes(shaft_turns * orders.ring_fault)
            return positions, _nearness(np.full(len(numbers), _RING_DAMAGE_TURNS))
        # A planet's tooth meets the ring and the more distant sun in turn.
        order = 2 * orders.planet_fault
        numbers, positions = _passes(shaft_turns * order)
        return positions, _nearness(numbers / order * orders.carrier) * _alternating(numbers)

    def _pits(self, motion: Motion) -> Blows:
        """Every tooth is pitted, and each meeting of two flanks is different."""
        _, positions = _passes(motion.shaft_turns * self._orders.mesh)
        return Blows(housing.FLANK, positions, _PIT_G_S * self._rng.uniform(-1, 1, len(positions)))

    def _outer_race(self, motion: Motion) -> Blows:
        _, positions = _passes(self._cage_turns(motion) * self._rig.bearing_balls)
        return self._uneven(housing.OUTER_RACE, positions, np.full(len(positions), _OUTER_G_S))

    def _inner_race(self, motion: Motion) -> Blows:
        overtaken_turns = motion.shaft_turns - self._cage_turns(motion)
        _, positions = _passes(overtaken_turns * self._rig.bearing_balls)
        loads = _load_zone(motion.shaft_turns[positions.astype(int)])
        return self._uneven(housing.INNER_RACE, positions, _INNER_G_S * loads)

    def _ball(self, motion: Motion) -> Blows:
        """The crack meets the outer and the inner race in turn, while the cage carries it round."""
        numbers, positions = _passes(motion.rolled_turns * 2 * self._orders.ball_spin)
        loads = _load_zone(self._cage_turns(motion)[positions.astype(int)])
        return self._uneven(housing.BALL, positions, _BALL_G_S * loads * _alternating(numbers))

    def _cage_turns(self, motion: Motion) -> Floats:
        return motion.rolled_turns * self._orders.cage

    def _uneven(self, contact: housing.Contact, positions: Floats, impulses_g_s: Floats) -> Blows:
        spread = self._rng.uniform(1 - _SPREAD, 1 + _SPREAD, len(positions))
        return Blows(contact, positions, impulses_g_s * spread)


def _passes(cycles: Floats) -> tuple[Integers, Floats]:
    """The whole numbers that a rising count passes, and at which samples."""
    numbers = np.arange(math.ceil(cycles[0]), math.ceil(cycles[-1]))
    positions: Floats = np.interp(numbers, cycles, np.arange(len(cycles)))
    return numbers, positions


def _nearness(turns_from_sensor: Floats) -> Floats:
    """The size of a force on the ring as it reaches the sensor: 1 when right under it."""
    decay = PASSING_DECAY
    distance = np.sqrt(1 - 2 * decay * np.cos(2 * np.pi * turns_from_sensor) + decay**2)
    nearness: Floats = (1 - decay) / distance
    return nearness


def _load_zone(turns: Floats) -> Floats:
    """Stribeck's load on a ball round the bearing, over a preload that never lets it run free."""
    load: Floats = 0.3 + 0.7 * np.maximum(np.cos(2 * np.pi * turns), 0) ** 1.5
    return load


def _alternating(numbers: Integers) -> Floats:
    strengths: Floats = np.where(numbers % 2, 0.7, 1.0)
    return strengths
