"""The simulated accelerometer signal: forces in the gearbox, passed through its housing."""

import math
from bisect import bisect_right

import numpy as np

from gearwatch.config.simulator import Rig
from gearwatch.simulator.housing import CASING, FILTER_DELAY, MESH, Contact, Housing, response_taps
from gearwatch.simulator.impacts import Damage
from gearwatch.simulator.motion import Drive, Motion
from gearwatch.simulator.pulses import PULSE_DELAY, pulse_train
from gearwatch.simulator.seeds import Stream, generator
from gearwatch.simulator.timeline import REFERENCE_SPEED_HZ, Stage, stages_of
from gearwatch.simulator.tones import tones_of
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError

RATE_HZ = 5120
AXES = 3

_MIN_RATE_HZ, _MAX_RATE_HZ = 500, 200_000
_RUNNING_NOISE_G_PER_ROOT_HZ = 0.0008
_SENSOR_NOISE_G = 0.0003
_KNOCK_G_S = 0.007


class Gearbox:
    """An endless three-axis signal in g.

    Another `take` is another recording of the same rig and mounting, with noise of its own.
    """

    def __init__(self, rig: Rig, *, rate_hz: int = RATE_HZ, take: int = 0) -> None:
        if not _MIN_RATE_HZ <= rate_hz <= _MAX_RATE_HZ:
            raise InputError(
                f"the simulator samples at {_MIN_RATE_HZ} to {_MAX_RATE_HZ} Hz, not {rate_hz} Hz"
            )
        self.rate_hz = rate_hz
        self._seed = rig.seed
        self._rng = generator(rig.seed, Stream.VIBRATION, take)
        self._drive = Drive(rate_hz, self._rng)
        self._damage = Damage(rig, self._rng)
        self._tones = {worn: tones_of(rig, worn=worn) for worn in (False, True)}
        self._housing = Housing(rig.seed, 0, rate_hz)
        self._stages = stages_of(rig)
        self._step_samples = [math.ceil(step.at_s * rate_hz) for step in rig.script]
        self._knock_samples = {math.ceil(step.at_s * rate_hz) for step in rig.script if step.knock}

        tail = response_taps(rate_hz) + 2 * PULSE_DELAY
        self._transform_size = 1 << (2 * tail).bit_length()
        self._chunk = self._transform_size - tail
        self._ringing: Floats = np.zeros((tail, AXES))
        self._unread: Floats = np.zeros((0, AXES), dtype=np.float32)
        # Starting early has the housing ringing by time 0, and makes up for the filters' delay.
        self._generated = -tail
        self._position = -tail - FILTER_DELAY - PULSE_DELAY
        self.read(-self._position)

    @property
    def speed_hz(self) -> float:
        """The scripted speed of the input shaft at the next sample."""
        return self._stage_at(self._position).speed_hz.at(self._position / self.rate_hz)

    def read(self, count: int) -> Floats:
        """The next samples, as a new float32 array of shape (count, 3)."""
        samples = np.empty((count, AXES), dtype=np.float32)
        filled = 0
        while filled < count:
            if not len(self._unread):
                self._unread = self._next_chunk()
            part = self._unread[: count - filled]
            samples[filled : filled + len(part)] = part
            self._unread = self._unread[len(part) :]
            filled += len(part)
        self._position += count
        return samples

    def _stage_at(self, sample: int) -> Stage:
        return self._stages[bisect_right(self._step_samples, sample)]

    def _next_chunk(self) -> Floats:
        """A chunk ends at its fixed size or at a step, so reads have no say in the samples."""
        start = self._generated
        done = bisect_right(self._step_samples, start)
        count = min([start + self._chunk, *self._step_samples[done : done + 1]]) - start
        stage = self._stages[done]
        if stage.mounting != self._housing.mounting:
            self._housing = Housing(self._seed, stage.mounting, self.rate_hz)

        forces = self._forces(stage, self._drive.turn(stage, start, count))
        if start in self._knock_samples:
            forces[CASING] = pulse_train(np.zeros(1), np.array([_KNOCK_G_S * self.rate_hz]), count)
        samples = self._housing.respond(forces, self._transform_size)
        tail = len(self._ringing)
        samples[:tail] += self._ringing
        self._ringing = samples[count : count + tail]
        self._generated += count
        return samples[:count] + self._rng.normal(0, _SENSOR_NOISE_G, (count, AXES))

    def _forces(self, stage: Stage, motion: Motion) -> dict[Contact, Floats]:
        count = len(motion.speed_hz)
        level = _level(motion)
        noise_g = _RUNNING_NOISE_G_PER_ROOT_HZ * math.sqrt(self.rate_hz / 2)
        steady = self._tones[stage.fault == "surface"].force(motion, self.rate_hz)
        steady += self._rng.normal(0, noise_g, count)
        forces = {MESH: np.concatenate((np.zeros(PULSE_DELAY), steady * level))}
        for blows in self._damage.blows(stage.fault, motion):
            levels = np.interp(blows.positions, np.arange(count), level)
            train = pulse_train(blows.positions, blows.impulses_g_s * levels * self.rate_hz, count)
            forces[blows.contact] = forces.get(blows.contact, 0) + train
        return forces


def _level(motion: Motion) -> Floats:
    """Forces relative to 30 Hz at half load. Even without load the gears drive their own drag."""
    level: Floats = motion.speed_hz / REFERENCE_SPEED_HZ * (0.7 + 0.6 * motion.load)
    return level
