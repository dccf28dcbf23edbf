"""A speed reading's noise is no ramp. All signals here are simulated."""

import numpy as np
import pytest

from gearwatch_models.vibration.physics.running import SpeedLog

TIMES_S = np.arange(0, 240, 0.25)
# The reading's scatter as a share, the drive's step in rpm, and the seconds between readings.
READINGS = [(0.01, 1e-3, 0.25), (0.02, 1e-3, 1), (0.02, 1e-3, 5), (0.002, 60, 0.25), (0.01, 60, 1)]


def is_changing(true_rpm, scatter=0, step_rpm=1e-3, period_s=0.25):
    noisy = true_rpm * np.random.default_rng(0).normal(1, scatter, len(TIMES_S))
    held = round(4 * period_s)
    log, found = SpeedLog(10), []
    for time_s, rpm in zip(TIMES_S, noisy[::held].repeat(held), strict=True):
        log.note_speed(time_s, round(rpm / step_rpm) * step_rpm)
        found.append(log.is_changing)
    return np.array(found)


@pytest.mark.parametrize("reading", READINGS)
def test_noise_and_coarse_steps_are_steady(reading):
    assert is_changing(1230, *reading)[TIMES_S > 30].mean() < 0.02


@pytest.mark.parametrize("reading", [each for each in READINGS if each[2] <= 1])
@pytest.mark.parametrize("end_rpm", [0, 2400])
def test_a_ramp_shows_through_them(reading, end_rpm):
    found = is_changing(np.interp(TIMES_S, [60, 72], [1230, end_rpm]), *reading)
    assert found[(TIMES_S >= 63) & (TIMES_S <= 72)].all()
    assert found[TIMES_S > 78].mean() < 0.02


@pytest.mark.parametrize(("other_rpm", "held_s"), [(1700, 20), (1200, 5)])
def test_steps_to_and_fro_are_not_learnt_as_noise(other_rpm, held_s):
    found = is_changing(np.where(TIMES_S // held_s % 2, other_rpm, 1800))
    assert found[TIMES_S % held_s == 0][1:].all()
    assert not found[TIMES_S % held_s == 3].any()
