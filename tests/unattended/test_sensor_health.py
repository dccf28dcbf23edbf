"""A deaf sensor is never healthy: through PortAudio on PulseAudio. Signals are simulated."""

import time

import numpy as np
import pytest

from gearwatch_models.model import Model
from tests.support.commands import vibration, write_config
from tests.support.live import HOUSING, agent_in_this_process, played, unix_time
from tests.support.signals import gearbox_g, write_wav
from tests.support.waiting import wait_for


def health(subscriber, since=0, **fields):
    def found():
        sensors = [each["sensors"]["housing"] for each in subscriber.on("status", since)]
        return [each for each in sensors if fields.items() <= each.items()]

    return wait_for(found, what=f"the health {fields}")[-1]


@pytest.mark.parametrize("how", ["kill", "freeze"])
def test_a_dead_sound_server_is_reported_and_outlived(start_agent, subscriber, ect, sound_rig, how):
    samples = gearbox_g(40, 48_000)[:, 0] / 8
    sound_rig.play(samples)
    sensors = {
        "housing": vibration(ect, type="soundcard", device="accel", scale_g=8),
        "other": vibration(ect, type="simulator"),
    }
    start_agent(sensors)
    subscriber.wait(HOUSING, state="healthy")
    mark = subscriber.mark()
    getattr(sound_rig, how)()
    lost = subscriber.wait(HOUSING, mark, state="no_signal")
    health(subscriber, mark, health="failure")
    subscriber.wait(HOUSING, mark, seq=lost["seq"] + 3)
    assert {each["state"] for each in subscriber.on(HOUSING)[lost["seq"] :]} == {"no_signal"}
    assert {each["state"] for each in subscriber.on("sensor/other/verdict")[10:]} == {"healthy"}

    mark = subscriber.mark()
    if how == "kill":
        sound_rig.start().play(samples)
    else:
        sound_rig.thaw()
    subscriber.wait(HOUSING, mark, state="healthy")


def test_each_defect_is_named_and_never_healthy(start_agent, subscriber, ect, tmp_path):
    samples = gearbox_g(14)
    second = [slice(5120 * n, 5120 * (n + 1)) for n in range(14)]
    samples[second[2]] = 0
    samples[second[5]] = np.nan
    samples[second[8]] = np.clip(samples[second[8]], -samples[:999].std(), samples[:999].std())
    samples[5120 * 11 :] *= 1e-3
    start_agent({"housing": vibration(ect, **played(tmp_path, samples))})
    subscriber.wait(HOUSING, state="stopped", timeout_s=30)
    health(subscriber, health="failure", cause="flat")
    health(subscriber, health="failure", cause="not_a_number")
    health(subscriber, health="out_of_specification", cause="clipping")
    wait_for(lambda: subscriber.on("status")[-1]["sensors"]["housing"]["health"] != "failure")
    states = [each["state"] for each in subscriber.on(HOUSING)]
    for start in (10, 25, 40):
        assert set(states[start : start + 4]) == {"no_signal"}


def test_a_sensor_that_is_never_left_time_to_decide_is_lost(start_agent, subscriber, ect, tmp_path):
    samples = gearbox_g(60)
    samples[::4096] = np.nan
    write_wav(tmp_path / "run.wav", samples)
    start_agent({"housing": vibration(ect, type="file", path="run.wav", speed=0)})
    subscriber.wait("alarm/housing:lost", active=True)
    subscriber.wait(HOUSING, reason="the signal is interrupted too often to judge")


def test_a_late_device_that_does_not_suit_its_model_ends_nothing(
    start_agent, subscriber, ect, tmp_path
):
    run = ["sh", "-c", "test -e here && exec head -c 99999 /dev/urandom"]
    agent = start_agent(
        {"housing": vibration(ect, type="command", run=run, rate_hz=512, format="int16")}
    )
    subscriber.wait(HOUSING, state="no_signal")
    (tmp_path / "here").touch()
    assert "too slow" in health(subscriber, cause="unusable")["reason"]
    agent.assert_ends_cleanly()


def test_a_wrong_rate_ends_the_verdicts(start_agent, subscriber, ect, tmp_path):
    start_agent({"housing": vibration(ect, **played(tmp_path, gearbox_g(60), pace=1.25))})
    assert "not 5120" in health(subscriber, health="failure", cause="wrong_rate")["reason"]
    subscriber.wait("verdict", state="no_signal")


def test_samples_lost_without_a_word_are_noticed(start_agent, subscriber, ect, tmp_path):
    source = played(tmp_path, gearbox_g(30))
    source["run"][2] = source["run"][2].replace(
        "    os.write", "    started += count == 60\n    os.write"
    )
    start_agent({"housing": vibration(ect, **source)})
    status = health(subscriber, health="maintenance_required", cause="missing_samples")
    assert status["counters"]["gaps"] >= 1
    subscriber.wait(HOUSING, subscriber.mark(), state="healthy")


def test_a_model_slower_than_real_time_skips_and_counts(
    broker, subscriber, ect, tmp_path, monkeypatch
):
    score = Model.score
    monkeypatch.setattr(
        Model, "score", lambda self, f: time.sleep(0.6 * len(f.inputs)) or score(self, f)
    )
    sensors = {"housing": vibration(ect, **played(tmp_path, gearbox_g(60)))}
    with agent_in_this_process(write_config(tmp_path, broker.port, sensors)):
        assert wait_for(lambda: health(subscriber)["counters"]["windows_skipped"] >= 9)
        subscriber.wait(HOUSING, seq=12)
    said = [each for each in subscriber.messages if each.topic == HOUSING]
    delays_s = [e.at - unix_time(e.payload) for e in said if e.payload["state"] != "no_signal"]
    assert max(delays_s) < 2
