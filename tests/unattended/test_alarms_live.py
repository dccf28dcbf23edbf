"""Alarms and work on the rig, through the commands and a real mosquitto. Signals are simulated."""

import getpass
import json
import os
import socket
import stat
import time
from contextlib import closing
from pathlib import Path

import pytest

from gearwatch.control import places
from tests.support.commands import assert_refused, gearwatch, succeeds, vibration
from tests.support.live import HOUSING
from tests.support.mqtt import Subscriber
from tests.support.waiting import wait_for

FAULT = "alarm/housing:fault"


def broken(model, **source):
    return {"housing": vibration(model, type="simulator", fault="miss", speed=4, **source)}


def test_an_alarm_and_its_acknowledgement_survive_a_kill_and_a_lost_signal(
    start_agent, broker, subscriber, ect
):
    agent = start_agent(broken(ect))
    raised = subscriber.wait(FAULT, change="raised", state="unacknowledged", label="miss")
    assert raised["event"] in succeeds("alarms", "rig")
    succeeds("alarms", "--ack", "housing:fault", "--by", "night shift", "--note", "ordered")
    agent.process.kill()
    agent.process.wait()

    dead = vibration(ect, type="command", run=["true"], rate_hz=5120, format="int16")
    start_agent({"housing": dead}, alarms={"lost": {"on_delay_s": 1}, "fault": {"off_delay_s": 0}})
    subscriber.wait("alarm/housing:lost", active=True, reason="`true` ended with code 0")
    with closing(Subscriber(broker.port)) as latecomer:
        assert latecomer.wait(FAULT, state="acknowledged")["event"] == raised["event"]
    log = json.loads(succeeds("alarms", "rig", "--log", "--json"))
    assert [(each["what"], each["by"], each["note"]) for each in log[:2]] == [
        ("raised", None, None),
        ("acknowledged", f"night shift ({getpass.getuser()})", "ordered"),
    ]
    succeeds("alarms", "--reset", "housing:fault")
    subscriber.wait(FAULT, change="reset", state="normal")


def test_a_shelve_expires(start_agent, subscriber, ect):
    start_agent(broken(ect))
    subscriber.wait(FAULT, active=True)
    assert "shelved until" in succeeds("alarms", "--shelve", "housing:fault", "--for", "1s")
    subscriber.wait(FAULT, change="unshelved", state="unacknowledged", by=None)


def test_maintenance_and_tags_are_published_and_outlast_a_restart(
    start_agent, subscriber, ect, tmp_path
):
    healthy = {"housing": vibration(ect, type="simulator")}
    agent = start_agent(healthy, tags={"load": 1, "oil": "new"})
    subscriber.wait("verdict")
    succeeds("maintenance", tmp_path / "rig.yaml", "--for", "30m", "--note", "sun gear")
    assert succeeds("tag", "rig", "load=2", "part=sun 7", "oil=") == "load=2\npart=sun 7\n"
    agent.assert_ends_cleanly()

    mark = subscriber.mark()
    start_agent(broken(ect), tags={"load": 1, "oil": "changed"})
    tags = {"load": "2", "part": "sun 7", "oil": "changed"}
    subscriber.wait(HOUSING, mark, seq=40, state="fault", tags=tags)
    subscriber.wait("verdict", mark, maintenance=True)
    status = subscriber.wait("status", mark, online=True)
    assert status["maintenance"]["note"] == "sun gear"
    assert status["sensors"]["housing"]["health"] == "function_check"
    assert not subscriber.on(FAULT, active=True)

    succeeds("maintenance", "--for", "0.5s")
    subscriber.wait(FAULT, state="unacknowledged", tags=tags)
    assert "maintenance expired" in succeeds("alarms", "--log")


@pytest.mark.parametrize("is_allowed", [False, True])
def test_commands_over_mqtt(start_agent, broker, subscriber, ect, is_allowed):
    def send(retain=False, **command):
        text = json.dumps(command)
        subscriber.client.publish("gearwatch/rig/command", text, 1, retain).wait_for_publish()

    send(retain=True, command="maintenance", seconds=600)
    mqtt = {"host": "127.0.0.1", "port": broker.port} | ({"commands": True} if is_allowed else {})
    start_agent(broken(ect), mqtt=mqtt)
    subscriber.wait(FAULT, state="unacknowledged")
    send(retain=True, command="maintenance", seconds=601)
    send(command="reload")
    send(command="acknowledge", alarm="housing:fault", by="panel 2", id="7")
    if is_allowed:
        subscriber.wait(FAULT, state="acknowledged", by="panel 2 (MQTT)")
        subscriber.wait("command/result", id="7")
        assert [each["ok"] for each in subscriber.on("command/result")] == [False, True]
    else:
        assert "unacknowledged" in succeeds("alarms")
    assert not subscriber.on("verdict", maintenance=True)


def test_bad_commands_change_nothing(start_agent, subscriber):
    assert_refused(gearwatch("alarms", "rig"), "no agent is running for rig", exit_code=1)
    start_agent({"housing": vibration(None, type="simulator")})
    subscriber.wait("verdict")
    assert_refused(gearwatch("alarms", "--ack", "fault"), "no alarm `fault`", "housing:fault")
    assert_refused(gearwatch("maintenance", "--for", "30"), "Give it a unit")
    assert_refused(gearwatch("maintenance", "--for", "99d"), "7 days at most")
    assert_refused(gearwatch("tag", "a/b=1"), "cannot be part of")
    assert_refused(gearwatch("tag", *(f"t{n}=1" for n in range(33))), "over 32 tags")
    assert_refused(gearwatch("alarms", "other"), "Running: rig", exit_code=1)

    (path,) = Path(os.environ["RUNTIME_DIRECTORY"]).iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o660
    for line, words in ((b"x" * 20_000, b"the limit"), (b"[" * 9000, b"error")):
        with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as answers:
            client.connect(str(path))
            client.sendall(line + b"\n")
            assert words in [answers.readline(), answers.readline()][1]
    with socket.socket(socket.AF_UNIX) as idle:
        idle.connect(str(path))
        assert succeeds("tag") == "No tags.\n"
    path.unlink()  # as a cleaner of /tmp would
    wait_for(path.exists)


def test_a_folder_that_another_user_made_in_our_name_is_not_searched(tmp_path, monkeypatch):
    monkeypatch.delenv("RUNTIME_DIRECTORY")
    monkeypatch.setattr(places, "_TEMPORARY", tmp_path)
    maker = os.getuid()
    for user_id in (maker, maker + 1):
        monkeypatch.setattr(os, "getuid", lambda user_id=user_id: user_id)
        folder = places.socket_for(tmp_path).parent
        folder.mkdir()
        assert (folder in places.socket_folders()) == (user_id == maker)


def test_a_second_agent_on_one_state_folder_is_refused(start_agent, subscriber):
    sensors = {"housing": vibration(None, type="simulator")}
    start_agent(sensors)
    run = subscriber.wait("status")["run"]
    second = start_agent(sensors)
    assert second.process.wait(15) == 1
    assert "already running" in second.log
    time.sleep(0.1)
    assert {each["run"] for each in subscriber.on("status")} == {run}
    assert succeeds("tag") == "No tags.\n"
