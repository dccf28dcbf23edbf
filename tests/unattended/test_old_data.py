"""`healthy` is never said of old data, wherever that has waited. Signals are simulated."""

import signal
import sys
import time

import pytest

from gearwatch.pipeline.stretch import Stretch
from gearwatch_models.model import Model
from tests.support.commands import vibration, write_config
from tests.support.live import HOUSING, agent_in_this_process, played, unix_time
from tests.support.signals import gearbox_g, tone
from tests.support.waiting import wait_for

# The gearbox breaks when the file `broken` appears. What was not written in time is written late.
RIG = """
import os, sys, time
tapes, loses = [open(name, "rb", 0) for name in ("healthy.raw", "faulty.raw")], sys.argv[1] == "1"
started = time.time()
for count in range(10**6):
    due_at = started + count * 0.05
    time.sleep(max(0, due_at - time.time()))
    if not (loses and time.time() > due_at + 2.5):
        is_broken = os.path.exists("broken") and os.path.getmtime("broken") < due_at
        os.write(1, tapes[is_broken].read(1024))
"""
LUMPS = """
import os, time
while not os.path.exists("go"):
    time.sleep(0.05)
tape, started = open("healthy.raw", "rb", 0), time.time()
for count in range(59):
    time.sleep(max(0, started + count - time.time()))
    os.write(1, tape.read(4 * (5120 if count else 4608)))
"""


def stall(process, seconds, meanwhile=lambda: None):
    process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(0.3)
        meanwhile()
        time.sleep(seconds - 0.3)
    finally:
        process.send_signal(signal.SIGCONT)


def states(subscriber, topic, since=0):
    return [each["state"] for each in subscriber.on(topic, since)]


def test_a_slow_analysis_says_healthy_only_in_time_and_does_not_flap(
    broker, subscriber, ect, tmp_path, monkeypatch
):
    sensors = {"housing": vibration(ect, **played(tmp_path, gearbox_g(60)))}
    with agent_in_this_process(write_config(tmp_path, broker.port, sensors)):
        subscriber.wait(HOUSING, state="healthy")
        mark, score = subscriber.mark(), Model.score
        monkeypatch.setattr(
            Model, "score", lambda self, f: time.sleep(0.3 * len(f.inputs)) or score(self, f)
        )
        subscriber.wait(HOUSING, mark, state="settling")  # its backlog has been dropped
    said = [each for each in subscriber.messages[mark:] if each.topic == HOUSING]
    assert max(e.at - unix_time(e.payload) for e in said if e.payload["state"] == "healthy") < 1.7
    heard = states(subscriber, HOUSING, mark)
    assert "healthy" not in heard[heard.index("no_signal") :]


@pytest.mark.parametrize(("who", "seconds", "loses"), [("agent", 7, 1), ("program", 4, 0)])
def test_a_backlog_does_not_pass_a_machine_that_has_broken_since_as_healthy(
    start_agent, subscriber, ect, tmp_path, who, seconds, loses
):
    healthy = gearbox_g(40).astype("<f4")
    healthy.tofile(tmp_path / "healthy.raw")
    (healthy + 3 * healthy.std() * tone(700, 40, 5120)).tofile(tmp_path / "faulty.raw")
    run = [sys.executable, "-c", RIG, loses]
    agent = start_agent(
        {"housing": vibration(ect, type="command", run=run, rate_hz=5120, format="float32")}
    )
    subscriber.wait(HOUSING, seq=12, state="healthy")
    marks = []

    def break_it():
        time.sleep(1)  # so that the backlog begins with enough for a verdict
        (tmp_path / "broken").touch()
        marks.append(subscriber.mark())

    stall(agent.process if who == "agent" else agent.children()[0], seconds - 1, break_it)
    broken_at = (tmp_path / "broken").stat().st_mtime
    wait_for(lambda: {"unknown", "fault"} & set(states(subscriber, HOUSING, marks[0])))
    said = [each for each in subscriber.messages[marks[0] :] if each.topic.endswith("verdict")]
    assert not [e for e in said if e.payload["state"] == "healthy" and e.at > broken_at + 1]


def test_a_short_stall_changes_no_verdict(start_agent, subscriber, ect, tmp_path):
    agent = start_agent({"housing": vibration(ect, **played(tmp_path, gearbox_g(60)))})
    first = subscriber.wait(HOUSING, seq=12, state="healthy")
    mark = subscriber.mark()
    for process in (agent.process, *agent.children()):
        stall(process, 0.7)
        time.sleep(0.5)
    subscriber.wait(HOUSING, seq=first["seq"] + 15)
    assert {*states(subscriber, HOUSING, mark), *states(subscriber, "verdict", mark)} == {"healthy"}


def test_a_program_that_writes_once_a_second_is_heard_again_after_a_lapse(
    start_agent, subscriber, tmp_path
):
    """Without a model, each of its lumps gives one verdict, here on samples that are 0.9 s old."""
    gearbox_g(60).astype("<f4").tofile(tmp_path / "healthy.raw")
    run = [sys.executable, "-c", LUMPS]
    source = {"type": "command", "run": run, "rate_hz": 5120, "format": "float32", "timeout_s": 60}
    start_agent({"housing": vibration(None, **source)})
    subscriber.wait(HOUSING, state="no_signal")
    (tmp_path / "go").touch()
    subscriber.wait(HOUSING, subscriber.mark(), state="settling")


def test_a_passed_limit_is_a_fault_however_late(broker, subscriber, ect, tmp_path, monkeypatch):
    housing = vibration(ect, **played(tmp_path, gearbox_g(60))) | {"limits": {"rms": 1e-6}}
    with agent_in_this_process(
        write_config(
            tmp_path, broker.port, {"housing": housing}, alarms={"lost": {"on_delay_s": 1}}
        )
    ):
        subscriber.wait(HOUSING, label="over_limit")
        mark, taken_at = subscriber.mark(), Stretch.taken_at
        monkeypatch.setattr(Stretch, "taken_at", lambda *given: taken_at(*given) - 2)
        wait_for(lambda: len(states(subscriber, HOUSING, mark)) > 5)
        assert set(states(subscriber, HOUSING, mark)) == {"fault"}
        subscriber.wait("alarm/housing:lost", active=True)  # the alarms take no old `healthy`
