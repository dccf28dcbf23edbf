"""Bad disks, wrong clocks and floods of log lines. Signals are simulated."""

import csv
import io
import logging
import os
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

from gearwatch import logs
from gearwatch.store.journal import Journal
from tests.support.commands import succeeds, vibration, write_config
from tests.support.live import HOUSING, agent_in_this_process, played, unix_time
from tests.support.signals import gearbox_g
from tests.support.waiting import wait_for

FAULT = "alarm/housing:fault"


def broken(model):
    return {"housing": vibration(model, type="simulator", fault="miss", speed=20)}


def problems(subscriber):
    return subscriber.on("status")[-1]["problems"]


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "state"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]).returncode:
        pytest.skip("mounting a small disk takes root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("how", ["full", "read-only"])
def test_verdicts_and_alarms_go_on_without_a_disk(small_disk, start_agent, subscriber, ect, how):
    if how == "full":
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(5 * 2**20))
    else:
        subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    agent = start_agent(broken(ect))
    event = subscriber.wait(FAULT, active=True)["event"]
    wait_for(lambda: {"alarms", "captures", "history"} <= set(problems(subscriber)))
    subscriber.wait("verdict", subscriber.mark(), state="fault")

    subprocess.run(["mount", "-o", "remount,rw,size=200m", small_disk], check=True)
    wait_for(lambda: not {"alarms", "history"} & set(problems(subscriber)))
    agent.assert_ends_cleanly()
    mark = subscriber.mark()
    start_agent({"housing": vibration(None, type="simulator")})
    subscriber.wait(FAULT, mark, change="restated", active=True, event=event)


def test_a_store_that_cannot_be_read_at_the_start_loses_no_alarm(
    start_agent, subscriber, ect, tmp_path
):
    agent = start_agent(broken(ect))
    event = subscriber.wait(FAULT, active=True)["event"]
    agent.assert_ends_cleanly()
    mark = subscriber.mark()
    with closing(sqlite3.connect(tmp_path / "state" / "alarms.db")) as somebody:
        somebody.execute("BEGIN EXCLUSIVE")
        start_agent({"housing": vibration(None, type="simulator")})
        wait_for(lambda: "locked" in problems(subscriber).get("alarms", ""))
    subscriber.wait(FAULT, mark, change="restated", event=event)
    assert not subscriber.on(FAULT, mark, active=False)


def test_a_disk_that_hangs_stops_no_verdict(broker, subscriber, ect, tmp_path, monkeypatch):
    released, write = threading.Event(), Journal._write
    monkeypatch.setattr(Journal, "_write", lambda *given: released.wait() and write(*given))
    with agent_in_this_process(write_config(tmp_path, broker.port, broken(ect))):
        subscriber.wait(FAULT, active=True)
        wait_for(lambda: "too slow" in problems(subscriber).get("alarms", ""))
        released.set()
        wait_for(lambda: Journal(tmp_path / "state").latest(9))
    assert [each["what"] for each in Journal(tmp_path / "state").latest(9)] == ["raised"]


def test_damaged_stores_are_kept_aside(start_agent, subscriber, ect, tmp_path):
    (tmp_path / "state").mkdir()
    names, junk = ("alarms", "history", "outbox"), os.urandom(9000)
    for name in names:
        (tmp_path / "state" / f"{name}.db").write_bytes(junk)
    start_agent(broken(ect))
    subscriber.wait(FAULT, active=True)
    wait_for(lambda: all("was damaged" in problems(subscriber).get(name, "") for name in names))
    for name in names:
        (aside,) = (tmp_path / "state").glob(f"{name}.db.damaged-??????")
        assert aside.read_bytes() == junk
    assert ",fault," in succeeds("export")


@pytest.mark.parametrize(
    "error_s", [3600, -3600, 30 - time.time()], ids=["ahead", "behind", "1970"]
)
def test_setting_the_clock_raises_no_alarm_and_later_times_are_right(
    broker, subscriber, ect, tmp_path, monkeypatch, error_s
):
    sensors = {"housing": vibration(ect, **played(tmp_path, gearbox_g(60)))}
    config = write_config(tmp_path, broker.port, sensors, alarms={"lost": {"on_delay_s": 2}})
    true_time, errors_s = time.time, [error_s]
    monkeypatch.setattr(time, "time", lambda: true_time() + errors_s[0])
    with agent_in_this_process(config):
        subscriber.wait(HOUSING, state="healthy")
        succeeds("maintenance", "--for", "10m")
        errors_s[0], mark = 0, subscriber.mark()
        wait_for(lambda: len(subscriber.on(HOUSING, mark, state="healthy")) > 8)
        assert unix_time(subscriber.on(HOUSING)[-1]) == pytest.approx(true_time(), abs=5)
        until = subscriber.on("status")[-1]["maintenance"]["until"]
        assert unix_time({"time": until}) == pytest.approx(true_time() + 600, abs=30)
    assert not [each for each in subscriber.messages if each.payload.get("active")]
    rows = list(csv.DictReader(io.StringIO(succeeds("export", config, "--from", "5m"))))
    assert any(abs(unix_time(row) - true_time()) < 30 for row in rows)


def test_a_flapping_sensor_does_not_flood_the_log_or_lose_its_last_word(monkeypatch, capfd):
    log, handler = logging.Logger("test"), logs.DaemonLog()
    log.addHandler(handler)
    for count in range(1000):
        log.info("%s: %s", "housing", count)
    log.warning("%s: %s", "camera", "two\nlines")
    later = time.monotonic() + 60
    monkeypatch.setattr(time, "monotonic", lambda: later)
    handler.release_due()
    lines = capfd.readouterr().err.splitlines()
    assert lines[20:] == ["WARNING camera: two; lines", "INFO housing: 999 (979 like it left out)"]


def test_an_alarm_that_could_not_be_stored_at_first_is_at_a_stop(start_agent, subscriber, tmp_path):
    sensors = {"housing": vibration(None, type="simulator") | {"limits": {"rms": 1e-6}}}
    agent = start_agent(sensors)
    subscriber.wait(HOUSING)
    with closing(sqlite3.connect(tmp_path / "state" / "alarms.db")) as reader:
        reader.execute("BEGIN EXCLUSIVE")
        event = subscriber.wait("alarm/housing:limit:rms", active=True)["event"]
    agent.assert_ends_cleanly()
    with closing(Journal(tmp_path / "state")) as journal:
        assert event in [each.event for each in journal.load().alarms]


def test_alarms_says_when_nobody_hears_them(start_agent, broker, subscriber):
    start_agent({"housing": vibration(None, type="simulator")})
    subscriber.wait(HOUSING)
    assert "Problem" not in succeeds("alarms")
    broker.kill()
    wait_for(lambda: "Problem: no connection to the broker" in succeeds("alarms"))
