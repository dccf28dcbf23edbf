"""examples/node-red.json in a real Node-RED, with a real agent. Signals are simulated."""

import json
import re
import signal
import time

import pytest

from gearwatch.demo.broker import HOST, free_port
from tests.support.commands import vibration
from tests.support.fleet import verdict
from tests.support.needs import REPOSITORY
from tests.support.waiting import wait_for


@pytest.fixture
def start_flow(installed, spawn, broker, subscriber, tmp_path):
    def start(expected=()):
        tab, connection, *nodes = json.loads((REPOSITORY / "examples/node-red.json").read_text())
        tab["env"][0]["value"] = json.dumps(expected)
        connection |= {"broker": HOST, "port": broker.port}
        (tmp_path / "flows.json").write_text(json.dumps([tab, connection, *nodes]))
        settings = {
            "uiHost": HOST,
            "uiPort": free_port(),
            "httpAdminRoot": False,
            "flowFile": "flows.json",
            "credentialSecret": False,
            "telemetry": {"enabled": False, "updateNotification": False},
            "externalModules": {"autoInstall": False, "palette": {"allowInstall": False}},
        }
        (tmp_path / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
        program = installed / "npm/node_modules/.bin/node-red"
        with log.open("w") as file:
            spawn(program, "--no-telemetry", "--userDir", tmp_path, stdout=file)
        wait_for(is_listening, 60)
        return comes_to

    def is_listening():
        """It logs that it is connected before it has subscribed."""
        subscriber.client.publish("gearwatch/probe/verdict", verdict("probe", time.time()))
        return last_words("probe")

    def last_words(machine):
        said = re.findall(r"\[debug:(.+?)\] (\{.*\})", log.read_text())
        said = [(output, json.loads(text)) for output, text in said]
        return [(output, e["state"]) for output, e in said if e["machine"] == machine][-1:]

    def comes_to(output, state, machine="rig", timeout_s=30):
        wait_for(lambda: last_words(machine) == [(output, state)], timeout_s, what=state)

    log = tmp_path / "node-red.log"
    yield start
    assert not re.search(r"\[(error|warn)\]", log.read_text().split("Starting flows")[1])


def test_it_follows_a_machine_until_it_is_killed(start_flow, start_agent, ect):
    comes_to = start_flow()
    script = [{"at_s": 5, "fault": "miss"}, {"at_s": 10, "fault": "healthy"}]
    sensors = {"housing": vibration(ect, type="simulator", script=script)}
    agent = start_agent(sensors, alarms={"fault": {"on_delay_s": 60}})
    comes_to("healthy", "healthy")
    comes_to("needs attention", "fault")
    comes_to("healthy", "healthy")
    agent.process.send_signal(signal.SIGSTOP)
    comes_to("needs attention", "silent", timeout_s=4)
    agent.process.send_signal(signal.SIGCONT)
    comes_to("healthy", "healthy")
    agent.process.kill()
    comes_to("needs attention", "offline", timeout_s=1)


def test_a_lost_broker_is_silence(start_flow, start_agent, broker):
    comes_to = start_flow()
    start_agent({"housing": vibration(None, type="simulator")})
    comes_to("not judged", "settling")
    broker.kill()
    comes_to("needs attention", "silent", timeout_s=4)


def test_machines_that_never_speak_and_old_verdicts_need_attention(start_flow, subscriber):
    publish = subscriber.client.publish
    publish("gearwatch/frozen/status", '{"online": true}', retain=True)
    publish("gearwatch/dead/status", '{"online": false, "reason": "stopped"}', retain=True)
    comes_to = start_flow(expected=["absent"])
    for machine, state in ("dead", "offline"), ("frozen", "silent"), ("absent", "silent"):
        comes_to("needs attention", state, machine, timeout_s=5)
    publish("gearwatch/old/verdict", "not JSON")
    publish("gearwatch/old/verdict", verdict("old", 1e9))
    comes_to("needs attention", "stale", "old")
    publish("gearwatch/old/verdict", verdict("old", 1e9, state="fault"))
    comes_to("needs attention", "fault", "old")


def test_healthy_needs_everything_else_in_order(start_flow, subscriber):
    comes_to = start_flow()
    for output, state, fields in [
        ("healthy", "healthy", {}),
        ("needs attention", "alarm", {"alarms": {"a:fault": "cleared"}}),
        ("needs attention", "degraded", {"degraded": True}),
        ("not judged", "shelved", {"alarms": {"a:fault": "shelved"}}),
        ("not judged", "maintenance", {"maintenance": True, "alarms": {"a:fault": "suppressed"}}),
        ("healthy", "healthy", {}),
        ("needs attention", "conflict", {"run": "twin"}),
    ]:
        subscriber.client.publish("gearwatch/rig/verdict", verdict("rig", time.time(), **fields))
        comes_to(output, state, timeout_s=2)
    subscriber.client.publish("gearwatch/rig/status", "")
    comes_to("needs attention", "silent", timeout_s=5)
