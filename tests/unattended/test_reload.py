"""Reloading, and what systemd is told. Signals are simulated."""

import shutil
import signal
import socket
import threading
import time
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest

from gearwatch.demo.show import BUNDLES
from gearwatch_models.vibration.monitor import VibrationMonitor
from tests.support.commands import (
    assert_refused,
    gearwatch,
    succeeds,
    thermal,
    vibration,
    write_config,
)
from tests.support.live import HOUSING, agent_in_this_process, played, unix_time
from tests.support.mqtt import Mosquitto, Subscriber
from tests.support.signals import gearbox_g
from tests.support.waiting import wait_for


@pytest.fixture
def from_systemd(monkeypatch, tmp_path):
    """Gives the lines that have come since it was last called."""
    name = f"gearwatch-test-{time.monotonic_ns()}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    monkeypatch.setenv("WATCHDOG_USEC", "1000000")
    lines = []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")

        def listen():
            with suppress(OSError):
                while text := manager.recv(4096):
                    lines.extend(text.decode().split("\n"))

        threading.Thread(target=listen, daemon=True).start()
        yield lines
        manager.shutdown(socket.SHUT_RDWR)


def test_a_new_model_takes_over_without_losing_a_window(
    start_agent, subscriber, ect, tmp_path, from_systemd
):
    model = shutil.copy(ect, tmp_path / "model.gwm")
    agent = start_agent({"housing": vibration(model, **played(tmp_path, gearbox_g(60)))})
    old = subscriber.wait(HOUSING, seq=30, state="healthy")
    (child,) = agent.children()
    shutil.copy(BUNDLES / "ect.gwm", model)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: sum(each["model"] != old["model"] for each in subscriber.on(HOUSING)) > 8)

    verdicts = subscriber.on(HOUSING)[30:]
    assert {each["state"] for each in verdicts} == {"healthy"}
    assert np.diff([unix_time(each) for each in verdicts]) == pytest.approx(0.2, abs=0.05)
    seconds = [unix_time(each) for each in subscriber.on("sensor/housing/indicators")[3:]]
    assert np.diff(seconds) == pytest.approx(1, abs=0.05)
    assert agent.children() == [child]
    agent.assert_ends_cleanly()
    told = [line for line in from_systemd if line.startswith(("READY", "RELOADING", "STOPPING"))]
    assert told == ["READY=1", "RELOADING=1", "READY=1", "STOPPING=1"]
    assert "STATUS=healthy" in from_systemd


def test_a_bad_file_leaves_the_old_one_running(
    start_agent, broker, subscriber, ect, mspnet, tmp_path
):
    slow = played(tmp_path, gearbox_g(60)) | {"rate_hz": 2560, "format": "float64"}
    np.random.default_rng(0).standard_normal(2560 * 60).tofile(tmp_path / "samples.raw")
    agent = start_agent({"housing": vibration(None, **slow)})
    subscriber.wait(HOUSING)
    (tmp_path / "damaged.gwm").write_bytes(b"PK")
    for sensor, settings, words in (
        (vibration(None, **slow), {"taggs": {}}, "taggs"),
        (vibration(None, **slow), {"machine": "other"}, "takes a restart"),
        (vibration("damaged.gwm", **slow), {}, "is damaged"),
        (vibration(mspnet, **slow), {}, "is a thermal model"),
        (vibration(ect, **slow), {}, "too slow for a 5120 Hz model"),
    ):
        write_config(tmp_path, broker.port, {"housing": sensor}, **settings)
        assert_refused(gearwatch("reload"), "old settings run on", words)
    wait_for(lambda: "too slow" in subscriber.on("status")[-1]["problems"].get("reload", ""))
    subscriber.wait(HOUSING, subscriber.mark(), state="settling")
    assert not subscriber.on(HOUSING, state="no_signal")

    write_config(tmp_path, broker.port, {"housing": vibration(ect, **slow | {"rate_hz": 2000})})
    assert_refused(gearwatch("reload"), "old settings run on", "2000 Hz is too slow")
    subscriber.wait(HOUSING, subscriber.mark(), reason="this sensor has no model yet")

    write_config(tmp_path, broker.port, {"housing": vibration(None, **slow)})
    succeeds("reload", "rig")
    wait_for(lambda: not subscriber.on("status")[-1]["problems"])
    agent.assert_ends_cleanly()


@pytest.mark.parametrize("fate", ["replaced", "removed"])
def test_a_refused_source_brings_back_the_old_model_whatever_became_of_its_file(
    start_agent, broker, subscriber, ect, tmp_path, fate
):
    model, source = shutil.copy(ect, tmp_path / "model.gwm"), played(tmp_path, gearbox_g(60))
    agent = start_agent({"housing": vibration(model, **source)})
    old = subscriber.wait(HOUSING, state="healthy")
    if fate == "replaced":
        shutil.copy(BUNDLES / "ect.gwm", model)
    else:
        model.unlink()
    write_config(tmp_path, broker.port, {"housing": vibration(ect, **source | {"rate_hz": 2000})})
    assert_refused(gearwatch("reload"), "old settings run on", "2000 Hz is too slow")
    subscriber.wait(HOUSING, subscriber.mark(), state="healthy", model=old["model"])
    agent.assert_ends_cleanly()


def test_sensors_limits_and_the_broker_can_change(start_agent, broker, subscriber, ect, tmp_path):
    housing = vibration(ect, type="simulator", speed=3)
    spare = vibration(None, **played(tmp_path, gearbox_g(60)))
    agent = start_agent({"housing": housing, "spare": spare})
    subscriber.wait("sensor/spare/verdict")
    subscriber.wait(HOUSING, state="healthy")
    process = psutil.Process(agent.process.pid)

    extra = vibration(None, type="simulator")
    sensors = {"housing": housing | {"limits": {"rms": 1e-6}}, "extra": extra}
    write_config(tmp_path, broker.port, sensors)
    succeeds("reload")
    subscriber.wait("alarm/housing:limit:rms", active=True, setting="sensors.housing.limits.rms")
    assert list(subscriber.wait("verdict", label="over_limit")["sensors"]) == ["housing", "extra"]
    wait_for(lambda: not agent.children())
    with closing(Subscriber(broker.port)) as latecomer:
        latecomer.wait("verdict")
        assert latecomer.on("alarm/extra:lost")
        assert not latecomer.on("alarm/spare:lost")

    threads, descriptors = process.num_threads(), process.num_fds()
    for _ in range(4):
        succeeds("reload")
    wait_for(lambda: process.num_threads() <= threads and process.num_fds() <= descriptors)

    (tmp_path / "other").mkdir()
    other = Mosquitto(tmp_path / "other").start()
    try:
        with closing(Subscriber(other.port)) as there:
            write_config(tmp_path, other.port, sensors)
            succeeds("reload")
            there.wait("alarm/housing:limit:rms", active=True)
    finally:
        other.kill()


def test_a_camera_does_not_follow_an_accelerometer_that_is_gone(
    start_agent, broker, subscriber, ect, tmp_path
):
    camera = {"camera": thermal(None, type="simulator", rate_hz=5)}
    start_agent(camera | {"housing": vibration(ect, type="simulator", speed_hz=0)})
    subscriber.wait("sensor/camera/verdict", state="stopped")
    write_config(tmp_path, broker.port, camera)
    succeeds("reload")
    subscriber.wait("verdict", subscriber.mark(), state="settling")


def test_the_watchdog_is_fed_without_a_device_or_a_broker_but_not_while_stuck(
    broker, ect, tmp_path, from_systemd, monkeypatch, caplog
):
    flowing, push = threading.Event(), VibrationMonitor.push
    flowing.set()
    monkeypatch.setattr(
        VibrationMonitor, "push", lambda *given, **named: flowing.wait() and push(*given, **named)
    )
    broker.kill()
    sensors = {
        "housing": vibration(ect, type="simulator"),
        "absent": vibration(None, type="command", run=["false"], rate_hz=5120, format="int16"),
    }
    with agent_in_this_process(write_config(tmp_path, broker.port, sensors)):
        wait_for(lambda: from_systemd.count("WATCHDOG=1") > 18)
        assert "stuck" not in caplog.text
        flowing.clear()
        wait_for(lambda: "sensor housing is stuck" in caplog.text)
        from_systemd.clear()
        time.sleep(0.6)
        assert "WATCHDOG=1" not in from_systemd
        flowing.set()
        wait_for(lambda: "WATCHDOG=1" in from_systemd)


def test_a_refused_source_costs_no_alarm_or_tag_though_the_old_program_is_gone(
    start_agent, broker, subscriber, tmp_path
):
    source, program = played(tmp_path, gearbox_g(60)), tmp_path / "read"
    program.write_text('#!/bin/sh\nexec "$@"\n')
    program.chmod(0o755)
    housing = vibration(None, **source | {"run": ["./read", *source["run"]]})
    agent = start_agent({"housing": housing | {"limits": {"rms": 1e-6}}}, tags={"load": "1"})
    event = subscriber.wait("alarm/housing:limit:rms", active=True)["event"]
    succeeds("tag", "load=2")
    program.unlink()
    casing = vibration(BUNDLES / "ect.gwm", **source | {"rate_hz": 2000})
    write_config(tmp_path, broker.port, {"casing": casing}, tags={"load": "3"})
    assert_refused(gearwatch("reload"), "old settings run on", "2000 Hz is too slow")
    verdict = subscriber.wait("verdict", subscriber.mark(), state="no_signal")
    assert (list(verdict["sensors"]), verdict["tags"]) == (["housing"], {"load": "2"})
    assert verdict["alarms"] == {"housing:limit:rms": "unacknowledged"}
    assert subscriber.on("alarm/housing:limit:rms")[-1]["event"] == event
    agent.assert_ends_cleanly()
