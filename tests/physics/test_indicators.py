"""Signals whose indicators have a closed form."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from gearwatch_models.vibration.monitor import VibrationMonitor
from gearwatch_models.vibration.physics.analyst import indicator_keys
from gearwatch_models.vibration.physics.drivetrain import Drivetrain, ParallelStage
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.physics import BEARING_6205, SIMULATED, each_second, simulated
from tests.support.signals import noise, tone

PAIR = Drivetrain((ParallelStage("pair", 23, 61),), (BEARING_6205,))
RATES_HZ = [5120, 10_007, 25_641.03, 44_100, 48_000]
SHAFT_HZ = 24.73


def last(samples, rate_hz=5120, drivetrain=None, **options):
    return each_second(samples, rate_hz, drivetrain, **options)[-1][0]


def velocity_of(amplitude_g, hz):
    return amplitude_g * 9806.65 / (2 * np.pi * hz) / 2**0.5


@pytest.mark.parametrize("seconds", [1, 6])
@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_a_sine(rate_hz, seconds):
    values = last(tone(159.3, seconds, rate_hz) / 16 + 0.2, rate_hz, scale_g=8)
    measured = [values[key][0] for key in indicator_keys(None)]
    assert measured == pytest.approx(
        [0.5**1.5, 0.5, 2**0.5, 1.5, velocity_of(0.5, 159.3)], rel=0.01
    )
    assert (values["unit"], values["zone"]) == ("g", "B")
    assert values["zone_table"] == "ISO 20816-9 class II"


@pytest.mark.parametrize("seconds", [1, 6])
@pytest.mark.parametrize(("hz", "rpm"), [(12.5, None), (990.4, None), (5.3, 318)])
def test_velocity_near_the_ends_of_its_band(hz, rpm, seconds):
    samples = tone(hz, seconds, 5120) + tone(1500, seconds, 5120) + noise(seconds, rms=1e-4)
    values = last(samples, drivetrain=Drivetrain(severity_table="10816-1-I"), rpm=rpm)
    assert values["velocity_mm_s"] == pytest.approx([velocity_of(1, hz)], rel=0.01)


def test_gaussian_noise():
    values = last(noise(1, 400_000), 400_000)
    assert (*values["rms"], *values["kurtosis"]) == pytest.approx((0.1, 3), rel=0.01)


def test_without_a_scale_nothing_is_in_g_or_mm_s():
    values = last(simulated(2), drivetrain=SIMULATED, rpm=1800, scale_g=None)
    assert values["unit"] == "raw"
    assert not {"velocity_mm_s", "zone", "zone_table"} & set(values)


def test_a_ski_slope_gives_no_velocity():
    drift = np.cumsum(noise(5, rms=0.02, seed=1), axis=0)
    values = last(np.hstack([simulated(5), simulated(5) + drift]))
    assert values["velocity_mm_s"] == [last(simulated(5))["velocity_mm_s"][0], None]
    assert values["zone"] is None
    assert "overloaded" in values["velocity_note"]


@pytest.mark.parametrize("seconds", [1, 5])
@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_shaft_mesh_sideband_and_envelope_lines(rate_hz, seconds):
    def sine(hz):
        return tone(hz, seconds, rate_hz)

    slipping_hz = 0.98 * BEARING_6205.orders.outer_race * SHAFT_HZ
    mesh = 0.4 * sine(23 * SHAFT_HZ) * (1 + 0.3 * sine(SHAFT_HZ))
    ringing = 0.5 * sine(1900) * (1 + 0.4 * sine(slipping_hz))
    samples = 0.07 * sine(SHAFT_HZ) + mesh + ringing + noise(seconds, rate_hz, rms=1e-4)
    values = last(samples, rate_hz, PAIR, rpm=1500)  # as a drive would tell it, without the slip
    expected = {
        "input_shaft": 0.07,
        "pair_mesh": 0.4,
        "pair_sidebands": 0.06 * 2**0.5,
        "pair_sideband_ratio": 0.3,
        "input_once_a_turn": 0.4 * 0.3 / (1 + 0.3**2 / 2) ** 0.5,
        "drive_outer_race": 0.5 * 0.4 / (1 + 0.4**2 / 2) ** 0.5,
    }
    assert {key: values[key][0] for key in expected} == pytest.approx(expected, rel=0.01)
    assert values["drive_inner_race"][0] < 1e-3


@pytest.mark.parametrize(("orders", "kurtosis"), [([10], 1.5), ([7, 12], 2.25)])
def test_fm4_is_the_kurtosis_of_what_is_left_though_the_speed_wanders(orders, kurtosis):
    times_s = np.arange(5 * 12_800)[:, None] / 12_800
    angles = 2 * np.pi * (SHAFT_HZ * times_s + 0.005 * np.sin(3 * times_s))
    regular = np.sin(23 * angles) * (1 + 0.3 * np.sin(angles)) + 0.4 * np.sin(46 * angles)
    samples = regular + 0.1 * sum(np.sin(order * angles) for order in orders)
    equal = Drivetrain((ParallelStage("pair", 23, 23),))
    values = last(samples + noise(5, 12_800, rms=1e-3), 12_800, equal, rpm=60 * SHAFT_HZ)
    assert values["pair_fm4"] == pytest.approx([kurtosis], rel=0.01)


def test_fm4_rises_with_a_damaged_tooth_and_needs_a_mesh_line():
    def fm4(samples):
        return last(samples, drivetrain=SIMULATED, rpm=1800)["stage1_fm4"][0]

    assert fm4(simulated(4)) < 4 < 6 < fm4(simulated(4, fault="chipped"))
    assert fm4(noise(4)) is None


@pytest.mark.parametrize("speed_hz", [19.5, 30, 40])
def test_the_spectrum_picks_a_listed_speed(speed_hz):
    listed = replace(SIMULATED, listed_rpm=(1200, 1800, 2400))
    for values, _ in each_second(simulated(3, speed_hz=speed_hz, fault="miss"), 5120, listed):
        assert values["rpm"] == pytest.approx(60 * speed_hz, rel=0.002)
        assert values["rpm_from"] == "spectrum"
        assert set(indicator_keys(listed)) <= set(values)


@pytest.mark.parametrize("speed_hz", [0, 15, 20, 27, 33, 45, 60])
def test_no_line_is_named_when_no_listed_speed_fits(speed_hz):
    samples = simulated(3, speed_hz=speed_hz, fault="outer")
    for values, evidence in each_second(samples, 5120, replace(SIMULATED, listed_rpm=(1800,))):
        assert (values["rpm"], values["rpm_from"], evidence) == (None, None, ())
        assert "stage1_mesh" not in values


@pytest.mark.parametrize(("rate_hz", "hz"), [(5120, 12.25), (12_000, 5200), (48_000, 9000)])
def test_spectra_show_each_line_at_its_place_and_height(rate_hz, hz):
    monitor = VibrationMonitor(None, SignalFormat(rate_hz, 1, scale_g=2), SIMULATED)
    assert monitor.spectra() is None
    monitor.push(simulated(12, rate_hz, fault="outer") + tone(hz, 12, rate_hz), rpm=1800)
    spectra = monitor.spectra()
    spectrum, envelope = spectra.spectrum, spectra.envelope
    assert spectrum.hz[spectrum.amplitudes.argmax()] == pytest.approx(hz, abs=0.06)
    assert (
        spectrum.compact().amplitudes.max()
        == spectrum.amplitudes.max()
        == pytest.approx(2, rel=0.02)
    )
    outer = next(mark for mark in envelope.marks if mark.indicator == "drive_outer_race")
    assert envelope.hz[envelope.amplitudes.argmax()] == pytest.approx(outer.hz, rel=0.01)
    assert len(json.dumps(spectra.fields(), allow_nan=False)) < 15_000


@pytest.mark.parametrize("drivetrain", [None, SIMULATED])
def test_spectra_take_little_memory(drivetrain):
    monitor = VibrationMonitor(None, SignalFormat(48_000, 1, scale_g=1), drivetrain)
    monitor.push(noise(12, 48_000), rpm=1800)
    tracemalloc.start()
    monitor.spectra()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5e6


@pytest.mark.parametrize("rpm", [None, 1, 100, 1800, 200_000])
@pytest.mark.parametrize("rate_hz", [100, 700, 2000, 192_000])
def test_any_rate_and_speed_gives_plain_json(rate_hz, rpm):
    drivetrain = replace(SIMULATED, stages=SIMULATED.stages + PAIR.stages, listed_rpm=(1, 1e5))
    monitor = VibrationMonitor(None, SignalFormat(rate_hz, 2, scale_g=1), drivetrain)
    results = monitor.push(noise(2, rate_hz, channels=2), rpm=rpm)
    assert monitor.evidence() == ()
    assert json.dumps([results[-1].values, monitor.spectra().fields()], allow_nan=False)
