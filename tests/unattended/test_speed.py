"""The shaft's speed, limits and spectra through a running agent. Signals are simulated."""

import json

import numpy as np
import pytest

from gearwatch.pipeline import speed
from tests.support.commands import vibration, write_config
from tests.support.live import HOUSING, agent_in_this_process
from tests.support.physics import SIMULATED_SECTION
from tests.support.signals import gearbox_g, noise, write_wav
from tests.support.waiting import wait_for

INDICATORS = "sensor/housing/indicators"
TACHO = SIMULATED_SECTION | {"speed": {"tacho": {"channel": 3}}}


def replayed(model, path="rig.wav", **source):
    return vibration(model, **{"type": "file", "path": path, "speed": 0, **source})


def pulses(speeds_hz):
    return 0.5 * (np.cumsum(speeds_hz) / 5120 % 1 < 0.2)


def states(subscriber, start_s, end_s):
    """Five verdicts a second."""
    return {each["state"] for each in subscriber.on(HOUSING)[5 * start_s : 5 * end_s]}


def run_to_the_end(agent, subscriber):
    assert agent.process.wait(60) == 0, agent.log
    subscriber.wait("status", online=False)
    json.dumps([each.payload for each in subscriber.messages], allow_nan=False)


def test_a_tacho_serves_its_own_device_and_another(start_agent, subscriber, ect, tmp_path):
    samples = gearbox_g(20)
    write_wav(tmp_path / "rig.wav", np.c_[samples, samples, pulses(np.full(len(samples), 30))])
    write_wav(tmp_path / "far.wav", 1e-3 * samples)
    sensors = {
        "housing": replayed(ect, channels=[1], speed=4),
        "beside": replayed(None, channels=[2], speed=4),
        "far": replayed(ect, "far.wav", speed=4),
    }
    start_agent(sensors, drivetrain=TACHO)
    for name, source in (("housing", "tacho"), ("beside", "tacho"), ("far", "told")):
        heard = subscriber.wait(f"sensor/{name}/indicators", rpm_from=source)
        assert heard["rpm"] == pytest.approx(1800, rel=0.002)
        assert len(heard["rms"]) == len(heard["stage1_mesh"]) == 1
    subscriber.wait(HOUSING, state="healthy")
    subscriber.wait("sensor/far/verdict", reason="the shaft turns, but the sensor is silent")


def test_a_ramp_settles_and_silence_is_a_stop_only_at_rest(start_agent, subscriber, ect, tmp_path):
    running = gearbox_g(12, script=[{"at_s": 6, "speed_hz": 20, "ramp_s": 6}])
    samples = np.concatenate([running, noise(12, rms=1e-4)])
    speeds_hz = np.interp(np.arange(len(samples)) / 5120, [6, 12, 18, 18.01], [30, 20, 20, 0])
    write_wav(tmp_path / "rig.wav", np.c_[samples, samples, pulses(speeds_hz)])
    agent = start_agent({"housing": replayed(ect, channels=[1])}, drivetrain=TACHO)
    run_to_the_end(agent, subscriber)
    assert states(subscriber, 2, 5) == {"healthy"}
    assert states(subscriber, 7, 11) == {"settling"}
    assert states(subscriber, 15, 17) == {"no_signal"}
    assert states(subscriber, 20, 23) == {"stopped"}
    assert "stage1_mesh" not in subscriber.on(INDICATORS)[9]


@pytest.mark.parametrize(
    ("settings", "payload"),
    [({}, "1800"), ({"key": "motor.hz", "factor": 60}, '{"motor": {"hz": -30}}')],
)
def test_a_told_speed_holds_until_it_is_stale(
    broker, subscriber, ect, tmp_path, monkeypatch, settings, payload
):
    monkeypatch.setattr(speed, "STALE_S", 1)
    write_wav(tmp_path / "rig.wav", noise(600, rms=1e-4))
    drivetrain = SIMULATED_SECTION | {"speed": {"mqtt": {"topic": "drive/speed", **settings}}}
    sensors = {"housing": replayed(ect, speed=8)}

    def tell_until(text, condition):
        wait_for(
            lambda: subscriber.client.publish("drive/speed", text, retain=True) and condition()
        )

    def problem():
        return subscriber.on("status")[-1]["problems"].get("speed")

    with agent_in_this_process(write_config(tmp_path, broker.port, sensors, drivetrain=drivetrain)):
        subscriber.wait(HOUSING, state="stopped", rpm=None)
        tell_until("NaN", problem)
        assert "drive/speed: the payload b'NaN' is not" in problem()
        tell_until(payload, lambda: subscriber.on(INDICATORS, rpm=1800) and not problem())
        subscriber.wait(HOUSING, state="no_signal", rpm=1800)
        subscriber.wait(HOUSING, subscriber.mark(), state="stopped", rpm=None)


def test_limits_on_velocity_and_a_line_and_the_spectrum(start_agent, subscriber, tmp_path):
    times_s = np.arange(24 * 5120) / 5120
    shaft_g = np.where(times_s < 6, 0.01, 0.2) * np.sin(2 * np.pi * 30 * times_s)
    write_wav(tmp_path / "rig.wav", noise(24, rms=1e-3)[:, 0] + shaft_g)
    sensors = {
        "housing": replayed(None, scale_g=1) | {"limits": {"velocity_mm_s": 5, "input_shaft": 0.1}},
        "unscaled": replayed(None),
    }
    agent = start_agent(sensors, drivetrain={"speed": {"rpm": 1800}})
    run_to_the_end(agent, subscriber)
    last = subscriber.on(INDICATORS)[-1]
    assert last["velocity_mm_s"] == [pytest.approx(0.2 * 9806.65 / (60 * np.pi * 2**0.5), rel=0.01)]
    assert last["input_shaft"] == [pytest.approx(0.2, rel=0.01)]
    for key in ("velocity_mm_s", "input_shaft"):
        assert subscriber.on(f"alarm/housing:limit:{key}", active=True)
    assert subscriber.on(HOUSING)[3]["state"] == "settling"
    assert subscriber.on(HOUSING)[-1]["label"] == "over_limit"

    unscaled = subscriber.on("sensor/unscaled/indicators")[-1]
    assert (unscaled["unit"], unscaled.get("velocity_mm_s")) == ("raw", None)
    for name, unit in (("housing", "g"), ("unscaled", "raw")):
        _, spectra = subscriber.on(f"sensor/{name}/spectrum")
        plot = spectra["spectrum"]
        assert spectra["unit"] == unit
        assert plot["hz"][np.argmax(plot["amplitudes"][0])] == pytest.approx(30, abs=8)


def test_a_line_without_a_speed_is_not_healthy(start_agent, subscriber, ect, tmp_path):
    write_wav(tmp_path / "rig.wav", gearbox_g(8))
    sensors = {"housing": replayed(ect) | {"limits": {"stage1_mesh": 99}}}
    alarms = {"unwatched": {"on_delay_s": 4}}
    run_to_the_end(start_agent(sensors, drivetrain=SIMULATED_SECTION, alarms=alarms), subscriber)
    assert states(subscriber, 1, 7) == {"settling"}
    (alarm,) = subscriber.on("alarm/housing:unwatched", active=True)
    assert "stage1_mesh: the speed is not known" in alarm["reason"]
    assert subscriber.on("status")[-1]["problems"] == {"limits": f"housing: {alarm['reason']}"}


def test_a_stop_clears_a_lines_limit_as_any_other(start_agent, subscriber, ect, tmp_path):
    write_wav(tmp_path / "rig.wav", np.concatenate([gearbox_g(7), noise(20, rms=1e-4)]))
    limits = {"limits": {"stage1_mesh": 1e-3, "rms": 1e-3}}
    sensors = {"housing": replayed(ect) | limits, "bare": replayed(None) | limits}
    drivetrain = SIMULATED_SECTION | {"speed": {"rpm": 1800}}
    alarms = {"unwatched": {"on_delay_s": 5}}
    run_to_the_end(start_agent(sensors, drivetrain=drivetrain, alarms=alarms), subscriber)
    for name in sensors:
        for key in limits["limits"]:
            assert subscriber.on(f"alarm/{name}:limit:{key}")[-1]["state"] == "cleared"
    assert not subscriber.on("alarm/housing:unwatched", active=True)
    assert states(subscriber, 23, 26) == {"stopped"}
