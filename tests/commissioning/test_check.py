import json
import threading

import numpy as np
import pytest
from paho.mqtt.publish import single

from gearwatch.commissioning.listening import listen
from gearwatch.commissioning.model_checks import model_findings
from gearwatch.commissioning.sampler import Sampler
from gearwatch.commissioning.shaker import measure_tone
from gearwatch.commissioning.signal_checks import signal_findings
from gearwatch.config.load import load_config
from gearwatch_models.errors import GearwatchError
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.commands import (
    assert_refused,
    gearwatch,
    succeeds,
    thermal,
    vibration,
    write_config,
)
from tests.support.live import played
from tests.support.physics import SIMULATED_SECTION
from tests.support.signals import gearbox_g, noise, tone, write_wav

GEARS = SIMULATED_SECTION["stages"]
FAST = {"type": "simulator", "speed": 0}
HUM = noise(8, rms=0.01) + 0.02 * tone(50, 8, 5120) + 0.01 * tone(150, 8, 5120)


def findings(folder, sensor, port=1, seconds=5, is_new=True, **settings):
    path = write_config(folder, port, {"housing": sensor}, **settings)
    config = load_config(path, needs_models=False)
    sampler = Sampler("housing", config.sensors["housing"], seconds)
    listen(config, None, {"housing": sampler}, lambda: True)
    found = [*signal_findings(sampler, config), *model_findings(sampler, config, is_new=is_new)]
    assert all(each.remedy for each in found if each.grade == "FAIL")
    return "\n".join(map(str, found))


def replayed(folder, samples, model=None, rate_hz=5120):
    path = write_wav(folder / f"{rate_hz}.wav", samples, rate_hz, "PCM_16")
    return vibration(model, type="file", path=path, speed=0)


@pytest.mark.parametrize(
    ("samples", "words", "fails"),
    [
        (0.1 * tone(300, 8, 5120) + 0.15, "RMS 0.0707, peak 0.1, DC 0.15, headroom 12 dB", False),
        (noise(8, rms=0.01) + 0.3, "the DC offset takes 30%", False),
        (noise(8, rms=0.15), "little headroom", False),
        (np.clip(noise(8, rms=0.6), -1, 1), "clipping", True),
        (np.zeros((60_000, 1)), "flat", True),
        (noise(8, rms=4e-5), "nearly silent", True),
        (HUM, "50 Hz and 1 harmonic(s) hold 7", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_levels_and_what_is_wrong_with_them(tmp_path, samples, words, fails):
    said = findings(tmp_path, replayed(tmp_path, samples))
    assert words in said
    assert ("FAIL" in said) == fails
    assert ("hum" in said) == (samples is HUM)


@pytest.mark.parametrize(("rpm", "is_certain"), [(3000, False), (1500, False), (1750, True)])
def test_a_line_that_the_shaft_could_make_is_not_called_hum(tmp_path, rpm, is_certain):
    pulses = 0.5 * (tone(rpm / 60, 8, 5120) > 0.9)
    sensor, tacho = replayed(tmp_path, np.hstack([HUM, pulses])), {"tacho": {"channel": 2}}
    said = findings(tmp_path, sensor, drivetrain={"speed": tacho})
    assert "ok    housing speed" in said
    assert ("mains hum: 50 Hz" in said, "either" in said) == (is_certain, not is_certain)


@pytest.mark.parametrize(
    ("rpm", "words"), [(1800, "1800 rpm, and the shaft and mesh lines fit"), (1300, "fits none")]
)
def test_the_listed_speeds_are_held_against_the_spectrum(tmp_path, rpm, words):
    sensor = replayed(tmp_path, gearbox_g(6) / 20)
    assert words in findings(
        tmp_path, sensor, drivetrain={"stages": GEARS, "speed": {"rpm": [rpm]}}
    )


def test_a_speed_is_heard_over_mqtt(tmp_path, broker):
    ended = threading.Event()

    def tell():
        while not ended.wait(0.1):
            single("drive", json.dumps({"hz": 22}), hostname="127.0.0.1", port=broker.port)

    threading.Thread(target=tell, daemon=True).start()
    drivetrain = {"stages": GEARS, "speed": {"mqtt": {"topic": "drive", "key": "hz", "factor": 60}}}
    sensor = vibration(None, **played(tmp_path, gearbox_g(9)))
    try:
        said = findings(tmp_path, sensor, broker.port, 3, drivetrain=drivetrain)
    finally:
        ended.set()
    assert "1320 rpm, but the shaft and mesh lines do not stand out" in said


def test_a_source_that_runs_too_fast_fails(tmp_path):
    said = findings(tmp_path, vibration(None, **played(tmp_path, noise(60), pace=2)), seconds=7)
    assert "FAIL  housing: about 10" in said


def test_models_are_tried_on_the_signal(tmp_path, ect, mspnet):
    def said(sensor):
        return findings(tmp_path, sensor).splitlines()[-1]

    assert said(vibration(ect, **FAST)) == "ok    housing verdict: healthy"
    assert said(vibration(ect, **FAST, fault="chipped")) == "note  housing verdict: fault: chipped"
    assert said(thermal(mspnet, **FAST)) == "ok    housing verdict: healthy"
    for misfit in (
        vibration(ect, **FAST, channels=[1, 2]),
        vibration(mspnet, **FAST),
        replayed(tmp_path, noise(6, 2000), ect, rate_hz=2000),
        replayed(tmp_path, noise(6)) | {"limits": {"velocity_mm_s": 8}},
    ):
        assert said(misfit).startswith("FAIL  housing verdict")


def test_a_limit_that_is_passed_is_a_fault_here_too(tmp_path, ect, mspnet):
    hot = {"gears": {"box": [0.2, 0.2, 0.8, 0.8], "limits": {"max_c": 1}}}
    for sensor, words in (
        (vibration(ect, **FAST) | {"limits": {"rms": 0.01}}, "over_limit (rms is over 0.01)"),
        (vibration(None, **FAST) | {"limits": {"rms": 0.01}}, "over_limit (rms is over 0.01)"),
        (thermal(mspnet, **FAST) | {"regions": hot}, "overheating (gears max_c is over 1)"),
    ):
        assert findings(tmp_path, sensor, seconds=2).endswith(f"verdict: fault: {words}")
    assert findings(tmp_path, vibration(ect, **FAST) | {"limits": {"rms": 9}}).endswith("healthy")


def test_a_limit_that_cannot_be_judged_is_named(tmp_path):
    sensor = replayed(tmp_path, noise(4)) | {"limits": {"input_shaft": 1, "rms": 9}}
    said = findings(tmp_path, sensor, seconds=2, drivetrain={})
    assert "note  housing limits: no value for the limit on input_shaft: the speed is not" in said


@pytest.mark.parametrize(
    ("model", "is_new", "grade"),
    [
        ("rig-housing.gwm", True, "next"),
        ("rig-housnig.gwm", True, "FAIL"),
        ("rig-housing.gwm", False, "FAIL"),
    ],
)
def test_only_a_new_machines_first_model_may_be_missing(tmp_path, model, is_new, grade):
    said = findings(tmp_path, vibration(model, **FAST), is_new=is_new)
    assert f"{grade}  housing model: {model}" in said


def test_every_check_runs_after_others_have_failed(tmp_path, broker):
    broker.kill()
    (tmp_path / "bad.gwm").write_text("no bundle")
    (tmp_path / "state").touch()
    command = {"type": "command", "rate_hz": 5120, "format": "int16"}
    sensors = {
        "absent": vibration(None, **command, run=["./no-such-program"]),
        "dying": vibration(None, **command, run=["false"]),
        "good": vibration("bad.gwm", **FAST),
        "camera": thermal(None, **FAST),
    }
    result = gearwatch("check", write_config(tmp_path, broker.port, sensors))
    failed = [e[6:].split(":")[0] for e in result.stdout.splitlines() if e.startswith("FAIL")]
    assert failed == ["state folder", "broker 127.0.0.1", "absent", "dying", "good model"]
    assert "ok    good channel 1: RMS" in result.stdout
    assert "temperatures from" in result.stdout
    assert result.returncode == 1


def shaken(hz=159.2, rate_hz=5120):
    return 0.2 * tone(hz, 5.5, rate_hz)


@pytest.mark.parametrize(("hz", "rate_hz"), [(159.2, 48_000), (160.5, 5120), (15.92, 5120)])
def test_a_tone_is_measured_through_noise_offset_and_hum(hz, rate_hz):
    axis = (
        shaken(hz, rate_hz) + noise(5.5, rate_hz, rms=0.015) + 0.3 + 0.02 * tone(60, 5.5, rate_hz)
    )
    samples = np.hstack([0.03 * axis, axis])
    found = measure_tone(samples, SignalFormat(rate_hz, 2, 1), 159.2 if hz > 100 else hz)
    assert (found.column, found.rms) == (1, pytest.approx(0.2 / np.sqrt(2), rel=0.003))


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (noise(5.5), "noise"),
        (gearbox_g(5.5) / 20, "noise"),
        (0 * shaken(), "flat"),
        (np.clip(6 * shaken(), -1, 1), "clipping"),
        (np.clip(shaken(), -0.19, 0.19), "clipping"),
        (np.tanh(8 * shaken()) / 2, "distorted"),
        (shaken() * np.linspace(1, 0.95, len(shaken()))[:, None], "unsteady"),
        (shaken(100), "100.0 Hz"),
        (shaken()[:10_000], "3 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_give_a_wrong_scale_is_refused(samples, words):
    with pytest.raises(GearwatchError, match=words):
        measure_tone(samples, SignalFormat(5120, 1, 1), 159.2)


def test_a_faint_tone_on_a_quiet_converter_is_not_taken_for_clipping():
    samples = np.round(200 * tone(159.2, 5, 48_000)) / 2**15
    found = measure_tone(samples, SignalFormat(48_000, 1, 1), 159.2)
    assert found.rms == pytest.approx(200 / 2**15 / np.sqrt(2), rel=0.001)


def test_a_password_that_only_the_service_has_holds_nothing_else_up(tmp_path):
    login = {"host": "127.0.0.1", "port": 1, "username": "rig", "password_env": "NOT_SET_HERE"}
    sensors = {"housing": vibration(None, type="simulator", speed=0)}
    config = write_config(tmp_path, 1, sensors, mqtt=login)
    checked = gearwatch("check", config, "--seconds", 2)
    assert_refused(checked, "1 check(s) failed", exit_code=1)
    assert "no such environment variable" in checked.stdout
    succeeds("record", config, "--label", "healthy", "--out", tmp_path / "data", "--seconds", 3)
