"""What the speed does to verdicts. All signals here are simulated."""

import json
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch.config.simulator import Rig
from gearwatch.simulator.gearbox import Gearbox
from gearwatch_models.verdict import Indicators, State, Verdict
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.monitor import VibrationMonitor
from gearwatch_models.vibration.physics.drivetrain import Drivetrain
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.physics import SIMULATED, simulated, simulated_normals
from tests.support.signals import noise, tone

SIGNAL = SignalFormat(5120, 1, scale_g=1)
BLOCK = 512
LISTED = replace(SIMULATED, listed_rpm=(1200, 1800))


def pulses(hz, seconds, rate_hz=5120, duty=0.1):
    turns = np.arange(round(seconds * rate_hz)) / rate_hz * hz
    return (turns % 1 < duty) + noise(seconds, rate_hz, rms=0.02)[:, 0]


def results_of(monitor, samples, rpm_at=lambda _: None, tacho=None):
    results = []
    for start in range(0, len(samples), BLOCK):
        part = slice(start, start + BLOCK)
        pulses = None if tacho is None else tacho[part]
        results += monitor.push(samples[part], tacho=pulses, rpm=rpm_at(start / 5120))
    return results + monitor.finish()


def verdicts_of(model, samples, rpm_at=lambda _: None, tacho=None, drivetrain=SIMULATED):
    results = results_of(VibrationMonitor(model, SIGNAL, drivetrain), samples, rpm_at, tacho)
    return [each for each in results if isinstance(each, Verdict)]


def said(verdicts, from_s=1.0, to_s=np.inf):
    words = [str(each.decision) for each in verdicts if from_s <= each.offset_s <= to_s]
    return [word for word, _ in groupby(words)]


def scripted(seconds, **rig):
    """The samples, and the speed at each time."""
    gearbox, blocks, speeds = Gearbox(Rig(**rig)), [], []
    for _ in range(seconds * 10):
        speeds.append(60 * gearbox.speed_hz)
        blocks.append(gearbox.read(BLOCK)[:, :1])
    return np.concatenate(blocks), lambda time_s: speeds[round(10 * time_s)]


def test_blocks_change_nothing_and_results_are_in_time_order(ect_model):
    samples = simulated(3.3, 12_000, fault="outer")
    samples[14_000] = np.nan
    tacho, normals = pulses(30, 3.3, 12_000), simulated_normals(speeds_hz=[30])

    def results(cuts, **options):
        monitor = VibrationMonitor(
            ect_model, SignalFormat(12_000, 1), SIMULATED, normals, **options
        )
        parts = [slice(*ends) for ends in pairwise([0, *sorted(cuts), len(samples)])]
        pushed = [each for part in parts for each in monitor.push(samples[part], tacho=tacho[part])]
        return pushed + monitor.finish()

    def summary(results):
        return [
            (each.offset_s, each.values)
            if isinstance(each, Indicators)
            else (each.offset_s, str(each.decision), each.rpm, each.evidence)
            for each in results
        ]

    whole = results([])
    assert [each.offset_s for each in whole] == sorted(each.offset_s for each in whole)
    assert [each.offset_s for each in whole if isinstance(each, Indicators)] == [1, 3]
    assert whole[-1].evidence[0].indicator == "drive_outer_race"
    verdicts = [each for each in whole if isinstance(each, Verdict)]
    assert summary(results([], with_indicators=False)) == summary(verdicts)

    @settings(max_examples=25)
    @given(st.lists(st.integers(0, len(samples)), max_size=30))
    def check(cuts):
        assert summary(results(cuts)) == summary(whole)

    check()


def test_without_a_speed_the_models_verdicts_pass_unchanged(ect_model):
    samples = np.concatenate([simulated(2), noise(2), simulated(1, speed_hz=0)])
    expected = VibrationAnalyser(ect_model, SIGNAL).push(samples)
    found = verdicts_of(ect_model, samples, drivetrain=None)
    assert [(each.decision, each.changed_bands) for each in found] == [
        (each.decision, each.changed_bands) for each in expected
    ]


@pytest.mark.parametrize("seconds", [1, 1.1])
def test_one_second_is_enough_for_evidence(ect_model, seconds):
    verdicts = verdicts_of(ect_model, simulated(seconds, fault="inner"), drivetrain=LISTED)
    faults = [each.fields() for each in verdicts if each.decision.state == State.FAULT]
    assert {each["evidence"][0]["indicator"] for each in faults} == {"drive_inner_race"}
    assert json.loads(json.dumps(faults[-1]))["rpm"] == pytest.approx(1800, abs=3)


def test_a_shorter_file_still_has_its_verdicts(ect_model):
    assert said(verdicts_of(ect_model, simulated(0.9, fault="inner")), 0)[-1] == "fault: inner"


def test_a_defect_empties_the_buffer():
    samples = np.concatenate([10 * tone(100, 3, 5120), noise(1) * np.nan, noise(1)])
    monitor = VibrationMonitor(None, SIGNAL)
    results = monitor.push(samples)
    assert results[-3].decision.state == State.NO_SIGNAL
    assert results[-1].values == VibrationMonitor(None, SIGNAL).push(noise(1))[-1].values
    assert monitor.spectra().seconds == 1


def test_a_ramp_is_settling_and_a_stop_is_stopped(ect_model):
    script = [{"at_s": 3, "speed_hz": 0, "ramp_s": 8}, {"at_s": 15, "speed_hz": 30, "ramp_s": 6}]
    verdicts = verdicts_of(ect_model, *scripted(26, script=script))
    ramp, rest = "settling (the speed is changing)", "stopped (the shaft's speed is zero)"
    assert said(verdicts) == ["healthy", ramp, rest, ramp, "healthy"]


def test_the_spectrum_shows_a_ramp_between_listed_speeds(ect_model):
    samples, _ = scripted(14, script=[{"at_s": 3, "speed_hz": 20, "ramp_s": 6}])
    verdicts = verdicts_of(ect_model, samples, drivetrain=LISTED)
    assert said(verdicts, 5, 9) == ["settling (the speed is changing)"]
    assert verdicts[-1].rpm == pytest.approx(1200, abs=3)


@pytest.mark.parametrize("fault", ["miss", "surface", "combo"])
def test_a_new_fault_is_no_ramp(ect_model, fault):
    samples = simulated(8, script=[{"at_s": 3, "fault": fault}])
    words = said(verdicts_of(ect_model, samples, drivetrain=LISTED))
    assert "settling (the speed is changing)" not in words


def test_a_wobbling_speed_hides_no_fault_for_long(ect_model):
    def wobble(time_s):
        return 1800 + 90 * np.sin(2 * time_s)

    faulty = simulated(15, fault="outer")
    assert said(verdicts_of(ect_model, faulty, wobble), 7) == ["fault: outer"]
    standing = verdicts_of(ect_model, faulty, lambda time_s: wobble(max(time_s - 5, 0)))
    assert said(standing) == ["fault: outer"]


def test_a_noisy_speed_leaves_a_healthy_machine_healthy(ect_model):
    told_rpm = np.random.default_rng(0).normal(1800, 30, 151)
    verdicts = verdicts_of(ect_model, simulated(15), lambda time_s: told_rpm[round(10 * time_s)])
    assert said(verdicts, 7) == ["healthy"]


def test_an_endless_ramp_hides_a_fault_for_a_minute_at_most(ect_model):
    verdicts = verdicts_of(ect_model, simulated(63, fault="outer"), lambda s: 10 * 1.15**s)
    assert said(verdicts) == ["settling (the speed is changing)", "fault: outer"]


def test_silence_is_stopped_unless_the_shaft_turns(ect_model):
    silence, deaf = (
        simulated(3, speed_hz=0),
        "no_signal (the shaft turns, but the sensor is silent)",
    )
    assert said(verdicts_of(ect_model, silence, drivetrain=LISTED))[0].startswith("stopped")
    assert said(verdicts_of(ect_model, silence, lambda _: 1800)) == [deaf]
    assert said(verdicts_of(ect_model, silence, tacho=pulses(30, 3))) == [deaf]


def test_a_speed_of_zero_is_stopped_beside_a_noisy_neighbour_and_without_a_model(ect_model):
    neighbour = simulated(5, speed_hz=23) / 5
    assert said(verdicts_of(ect_model, neighbour))[-1].startswith("unknown")
    for model in (ect_model, None):
        verdicts = verdicts_of(model, neighbour, lambda _: 0)
        assert said(verdicts) == ["stopped (the shaft's speed is zero)"]
        assert verdicts[-1].rpm == 0


@pytest.mark.parametrize(
    ("samples", "state"), [(simulated(9, fault="outer"), State.FAULT), (noise(9), State.UNKNOWN)]
)
def test_a_dead_tacho_hides_no_trouble(ect_model, samples, state):
    tacho = np.concatenate([pulses(30, 2), noise(7, rms=0.02)[:, 0]])
    for model, expected in ((ect_model, state), (None, State.SETTLING)):
        results = results_of(VibrationMonitor(model, SIGNAL, SIMULATED), samples, tacho=tacho)
        states = [each.decision.state for each in results if isinstance(each, Verdict)]
        assert State.STOPPED not in states
        assert states[-1] == expected
        values = [each.values for each in results if isinstance(each, Indicators)][-1]
        assert values["rpm"] is None
        assert "reads zero" in values["rpm_note"]


def tacho_rpm(tacho, per_turn=1, rate_hz=5120):
    monitor = VibrationMonitor(
        None, SignalFormat(rate_hz, 1), Drivetrain(tacho_pulses_per_turn=per_turn)
    )
    return [each.values["rpm"] for each in monitor.push(noise(5, rate_hz), tacho=tacho)[1::2]]


@pytest.mark.parametrize(
    ("tacho", "per_turn", "rpm"),
    [
        (pulses(29.7, 5), 1, 1782),
        (5 - 3 * pulses(29.7, 5, duty=0.03), 1, 1782),
        (pulses(24.1 * 60, 5, duty=0.5), 60, 1446),
        (tone(24.1 * 4, 5, 5120)[:, 0] / 100, 4, 1446),
        (np.diff(pulses(29.7, 5), prepend=0), 1, 1782),
        (pulses(1.3, 5), 1, 78),
    ],
    ids=["pulses", "inverted", "encoder", "magnetic pickup", "AC coupled", "slow"],
)
def test_a_tacho_gives_the_speed(tacho, per_turn, rpm):
    assert tacho_rpm(tacho, per_turn)[-2:] == pytest.approx([rpm, rpm], rel=0.002)


@pytest.mark.parametrize("level", [0, 1e-3, np.nan])
def test_a_tacho_input_with_only_noise_reads_zero(level):
    assert tacho_rpm(level * noise(5)[:, 0]) == [None, None, 0, 0, 0]


def test_mains_hum_on_a_tacho_that_has_fallen_silent_is_no_speed():
    tacho = np.concatenate([pulses(30, 1), np.zeros(4 * 5120)]) + 0.01 * tone(50, 5, 5120)[:, 0]
    assert tacho_rpm(tacho)[-1] is None


@pytest.mark.parametrize(("rpm", "state"), [(1800, State.NO_SIGNAL), (0, State.STOPPED)])
def test_a_noisy_speed_does_not_keep_silence_settling(ect_model, rpm, state):
    errors = np.random.default_rng(0).normal(0, 0.5 + 0.02 * rpm, 200)
    verdicts = verdicts_of(ect_model, noise(15, rms=1e-4), lambda s: rpm + errors[round(10 * s)])
    assert {each.decision.state for each in verdicts if each.offset_s > 9} == {state}


@pytest.mark.parametrize("rate_hz", [5000, 5120, 44_100, 48_000, 51_200.4])
@pytest.mark.parametrize("has_model", [True, False])
def test_no_result_comes_before_it_is_said_to_be_due(ect_model, rate_hz, has_model):
    monitor = VibrationMonitor(ect_model if has_model else None, SignalFormat(rate_hz, 1))
    samples, at, counts = simulated(4, rate_hz), 0, []
    while at < 2.2 * rate_hz:
        due = monitor.samples_until_due()
        assert not monitor.push(samples[at : at + due - 1])
        length = 1 if due > 1 else 100
        counts.append(len(monitor.push(samples[at + due - 1 : at + due - 1 + length])))
        at += due - 1 + length
    assert any(counts)
    assert all(counts) or rate_hz != 5120
