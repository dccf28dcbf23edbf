"""The daemon as a subscriber on a real mosquitto sees it. Signals are simulated."""

import signal
import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from gearwatch_models.thermal.analyser import ThermalAnalyser
from tests.support.commands import diagnosed, is_alive, thermal, vibration, write_config
from tests.support.live import HOUSING, agent_in_this_process, played, unix_time
from tests.support.mqtt import Subscriber
from tests.support.signals import gearbox_g, write_wav
from tests.support.video import NetworkCamera
from tests.support.waiting import wait_for


def test_a_replay_publishes_what_diagnose_prints_and_ends(start_agent, subscriber, ect, tmp_path):
    samples = gearbox_g(60, 12_000, script=[{"at_s": 30, "fault": "miss"}])
    path = write_wav(tmp_path / "run.wav", samples, 12_000)
    agent = start_agent(
        {"housing": vibration(ect, type="file", path="run.wav", speed=0)}, tags={"load": 2}
    )
    assert agent.process.wait(30) == 0
    farewell = subscriber.wait("status", online=False)
    published, printed = subscriber.on(HOUSING), diagnosed(ect, path)

    assert len(published) == len(printed) == farewell["sensors"]["housing"]["counters"]["verdicts"]
    for seq, (message, line) in enumerate(zip(published, printed, strict=True)):
        live_only = {"machine": "rig", "sensor": "housing", "run": farewell["run"], "seq": seq}
        del line["file"], line["offset_s"]
        assert message == line | live_only | {"time": message["time"], "tags": {"load": "2"}}
    assert np.diff([unix_time(each) for each in published]) == pytest.approx(0.2, abs=0.002)
    assert subscriber.messages[0].topic == "status"
    assert len(subscriber.on("sensor/housing/indicators")) == 60
    machine = [(each["state"], each["code"], each["label"]) for each in subscriber.on("verdict")]
    assert (machine[0], machine[-1]) == (("settling", 1, None), ("fault", 5, "miss"))
    assert ("healthy", 0, "healthy") in machine


def test_no_window_spans_two_files_of_a_folder(start_agent, subscriber, ect, tmp_path):
    paths = [write_wav(tmp_path / "runs" / f"{n}.wav", gearbox_g(1.3)) for n in (1, 2)]
    start_agent({"housing": vibration(ect, type="file", path="runs", speed=0)})
    subscriber.wait("status", online=False)
    published = [each["novelty"] for each in subscriber.on(HOUSING)]
    assert published == [each["novelty"] for each in diagnosed(ect, *paths)]


def test_a_replay_waits_for_its_broker_and_loses_nothing(start_agent, broker, subscriber, ect):
    broker.kill()
    agent = start_agent({"housing": vibration(ect, type="simulator", speed=0, duration_s=300)})
    wait_for(lambda: "no broker at" in agent.log and "housing: healthy" in agent.log)
    broker.start()
    assert agent.process.wait(30) == 0
    subscriber.wait("status", online=False)
    verdicts = subscriber.on(HOUSING) + subscriber.on(f"{HOUSING}/late")
    assert sorted(each["seq"] for each in verdicts) == list(range(len(verdicts)))
    assert sum("probabilities" in each for each in verdicts) == 1499
    assert {each["source"] for each in verdicts} == {"simulated"}


def test_no_verdict_is_retained_and_a_killed_agent_leaves_its_will(
    start_agent, broker, subscriber, ect, sound_rig
):
    agent = start_agent({"housing": vibration(ect, type="soundcard", device="accel")})
    subscriber.wait(HOUSING, state="no_signal", reason="the signal is flat")
    children = agent.children()
    agent.process.kill()
    subscriber.wait("status", online=False, reason="connection lost")
    wait_for(lambda: not any(map(is_alive, children)), what="the driver to end")
    with closing(Subscriber(broker.port)) as latecomer:
        latecomer.wait("status", online=False)
        time.sleep(0.2)
    assert {each.topic.split("/")[0] for each in latecomer.messages} == {"status", "alarm"}


def test_sensors_share_one_device_and_a_silent_one_is_not_healthy(
    start_agent, subscriber, ect, tmp_path
):
    source = played(tmp_path, np.hstack([gearbox_g(3, fault="outer"), gearbox_g(3)]))
    agent = start_agent(
        {
            "housing": vibration(ect, **source, channels=[2]),
            "bearing": vibration(ect, **source, channels=[1]),
            "spare": vibration(None, **source, channels=[1], scale_g=2),
        }
    )
    healthy = subscriber.wait(HOUSING, state="healthy", source="live")
    assert abs(unix_time(healthy) - time.time()) < 1
    assert len(agent.children()) == 1
    subscriber.wait("sensor/spare/verdict", state="settling", reason="this sensor has no model yet")
    assert subscriber.wait("sensor/spare/indicators")["unit"] == "g"
    assert subscriber.wait("verdict", label="outer")["sensors"]["spare"]["state"] == "settling"

    subscriber.wait("verdict", state="no_signal", reason="housing: no data")
    wait_for(lambda: len(subscriber.on(HOUSING, state="no_signal")) >= 3)
    repeats = [unix_time(each) for each in subscriber.on(HOUSING, state="no_signal")]
    assert np.diff(repeats).min() > 0.9
    status = subscriber.on("status")[-1]["sensors"]["housing"]
    assert status["health"] == "failure"
    assert status["runtime"].startswith("tensorrt") or status["runtime_note"]


def test_votes_from_before_a_pause_do_not_count_after_it(start_agent, subscriber, ect, tmp_path):
    gearbox_g(2).tofile(tmp_path / "before")
    gearbox_g(2, fault="inner").tofile(tmp_path / "after")
    run = ["sh", "-c", "cat before; sleep 2.5; cat after; sleep 9"]
    start_agent(
        {"housing": vibration(ect, type="command", run=run, rate_hz=5120, format="float32")}
    )
    subscriber.wait(HOUSING, state="fault")
    states = [each["state"] for each in subscriber.on(HOUSING)]
    assert "healthy" in states
    assert "healthy" not in states[subscriber.wait(HOUSING, reason="no data")["seq"] :]


def test_a_damaged_frame_does_not_end_the_other_sensors(start_agent, subscriber, ect, tmp_path):
    (tmp_path / "frames").mkdir()
    cv2.imwrite(str(tmp_path / "frames" / "1.png"), np.eye(9, dtype=np.uint8))
    (tmp_path / "frames" / "2.png").write_bytes(b"damaged")
    camera = thermal(None, type="file", path="frames") | {"required": False}
    start_agent({"housing": vibration(ect, type="simulator"), "camera": camera})
    verdict = subscriber.wait("verdict", state="healthy", degraded=True)
    assert "2.png is damaged" in verdict["sensors"]["camera"]["reason"]


def test_a_command_that_ends_is_started_again(start_agent, subscriber, ect, tmp_path):
    gearbox_g(20).tofile(tmp_path / "samples.raw")
    source = {
        "type": "command",
        "run": ["cat", "samples.raw"],
        "rate_hz": 5120,
        "format": "float32",
    }
    start_agent({"housing": vibration(ect, **source)})
    lost = subscriber.wait(HOUSING, reason="`cat` ended with code 0")
    assert (lost["seq"], lost["state"]) == (99, "no_signal")
    wait_for(lambda: subscriber.on(HOUSING, state="healthy")[-1]["seq"] > 100)


def test_a_sound_card_that_comes_late_is_picked_up(start_agent, subscriber, ect, sound_rig):
    sound_rig.name_devices()
    start_agent({"housing": vibration(ect, type="soundcard", device="accel", scale_g=8)})
    assert "accel" in subscriber.wait("verdict", state="no_signal")["reason"]
    sound_rig.play(gearbox_g(15, 48_000)[:, 0] / 8)
    sound_rig.name_devices("other", "accel")
    subscriber.wait("verdict", state="healthy")


def test_a_lost_optional_camera_only_degrades_the_verdict(start_agent, subscriber, ect):
    camera = thermal(None, type="camera", device="/nonexistent/video0") | {"required": False}
    start_agent({"housing": vibration(ect, type="simulator"), "camera": camera})
    verdict = subscriber.wait("verdict", state="healthy", degraded=True)
    assert verdict["sensors"]["camera"]["state"] == "no_signal"


def test_the_camera_follows_a_stop_and_disagreement_shows(start_agent, subscriber, ect, mspnet):
    rig = {"type": "simulator", "fault": "outer", "script": [{"at_s": 2.5, "speed_hz": 0}]}
    camera = thermal(mspnet, **rig, rate_hz=5) | {"max_warm_up_s": 0}
    start_agent({"housing": vibration(ect, **rig), "camera": camera})
    verdict = subscriber.wait("verdict", agreement="disagree")
    assert [said["label"] for said in verdict["sensors"].values()] == ["outer", "healthy"]
    subscriber.wait("sensor/camera/verdict", state="stopped")
    subscriber.wait("verdict", state="stopped", agreement=None)


def test_recordings_at_full_speed_keep_step(start_agent, subscriber, ect, mspnet):
    stop = [{"at_s": 60, "speed_hz": 0}]
    rig = {"type": "simulator", "speed": 0, "duration_s": 90, "script": stop}
    agent = start_agent({"housing": vibration(ect, **rig), "camera": thermal(mspnet, **rig)})
    assert agent.process.wait(60) == 0
    assert 55 <= subscriber.wait("sensor/camera/verdict", state="stopped")["seq"] <= 67


def test_a_temperature_limit_holds_while_an_optional_camera_settles(
    start_agent, subscriber, ect, mspnet
):
    camera = thermal(mspnet, type="simulator", warm=False, speed=200) | {
        "required": False,
        "regions": {"mesh": {"box": [0.4, 0.4, 0.6, 0.6], "limits": {"rise_c": 4}}},
    }
    start_agent({"housing": vibration(ect, type="simulator", speed=10), "camera": camera})
    wait_for(
        lambda: any(
            each["sensors"]["camera"]["state"] == "settling"
            for each in subscriber.on("verdict", state="healthy")
        )
    )
    subscriber.wait("sensor/camera/verdict", reason="still warming up")
    assert (
        subscriber.wait("verdict", label="overheating")["reason"] == "camera: mesh rise_c is over 4"
    )
    mesh = subscriber.wait("sensor/camera/indicators", over_limit=["mesh.rise_c"])["regions"][
        "mesh"
    ]
    assert mesh["rate_c_per_min"] > 0.1


def test_a_stuck_thermal_model_does_not_hold_vibration_up(
    broker, subscriber, ect, mspnet, tmp_path, monkeypatch
):
    release = threading.Event()
    monkeypatch.setattr(ThermalAnalyser, "push", lambda *_, **__: release.wait() and 1 / 0)
    sensors = {
        "camera": thermal(mspnet, type="simulator"),
        "housing": vibration(ect, type="simulator", speed=0, duration_s=20),
    }
    with agent_in_this_process(write_config(tmp_path, broker.port, sensors)):
        subscriber.wait(HOUSING, seq=98, state="healthy")
        assert not subscriber.on("verdict", state="healthy")
    release.set()


def test_two_agents_under_one_name_say_so(start_agent, subscriber, tmp_path):
    sensors = {"housing": vibration(None, type="simulator")}
    first = start_agent(sensors)
    run = subscriber.wait("status")["run"]
    second = start_agent(sensors, state_dir="elsewhere")
    assert subscriber.wait("status", other_agent=run)["run"] != run
    wait_for(lambda: "another agent" in first.log and "another agent" in second.log)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("all_hang", [False, True])
def test_a_signal_ends_it_promptly_and_leaves_no_child(
    start_agent, broker, subscriber, sound_rig, ect, how, all_hang
):
    stubborn = "trap '' TERM INT; sleep 600 & while :; do head -c 1024 /dev/urandom; sleep .1; done"
    command = {"type": "command", "run": ["sh", "-c", stubborn], "rate_hz": 5120, "format": "int16"}
    with closing(NetworkCamera(np.full((48, 64, 3), 99, np.uint8))) as camera:
        sensors = {
            "housing": vibration(ect, type="soundcard", device="accel"),
            "daq": vibration(ect, **command),
            "camera": thermal(None, type="camera", device=camera.url),
        }
        agent = start_agent(sensors)
        subscriber.wait(HOUSING, reason="the signal is flat")
        subscriber.wait("sensor/camera/indicators")
        if all_hang:
            camera.stalled = True
            sound_rig.freeze()
            broker.freeze()
            time.sleep(0.5)
        assert len(agent.children()) >= 4
        agent.assert_ends_cleanly(how)
    broker.thaw()
    subscriber.wait("status", online=False)
    assert all_hang or subscriber.on("status")[-1]["reason"] == "stopped"
