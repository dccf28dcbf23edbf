"""Real agents in a real Home Assistant. Signals are simulated."""

import json
import re
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.mqtt.entities import device_of, discovery_topic
from gearwatch.payloads import utc_text
from gearwatch_models.verdict import Decision, State
from tests.support.commands import thermal, vibration, write_config
from tests.support.waiting import wait_for

DRIVETRAIN = {"stages": [{"parallel": {"driving_teeth": 29, "driven_teeth": 100}}]}


class HomeAssistant:
    def __init__(self, installed, spawn, folder, port):
        self._changes, self._log = folder / "changes.jsonl", folder / "home-assistant.log"
        (folder / "configuration.yaml").touch()
        python, script = installed / "ha/bin/python", Path(__file__).with_name("home_assistant.py")
        command = python, "-I", "-W", "ignore:DSA is deprecated", script, folder, port
        with self._changes.open("w") as changes, self._log.open("w") as log:
            self.process = spawn(*command, stdout=changes, stderr=log)

    @property
    def log(self):
        """Without its note of each entity that it removes, which no payload avoids."""
        return re.sub(r".*:Removing sensor 'gearwatch_rig sensor/b/.*\n", "", self._log.read_text())

    def changes(self):
        return [json.loads(line) for line in self._changes.read_text().split("\n")[:-1]]

    def entities(self, machine="rig"):
        latest = {each["id"]: each for each in self.changes()}
        root = f"gearwatch/{machine}/"
        return {k.removeprefix(root): e for k, e in latest.items() if root in k and e["state"]}

    def states(self, machine="rig"):
        return {key: each["state"] for key, each in self.entities(machine).items()}

    def shows(self, wanted, timeout_s=60, machine="rig"):
        try:
            wait_for(lambda: self.states(machine).items() >= wanted.items(), timeout_s)
        except AssertionError:
            raise AssertionError(f"{wanted} is not in {self.states(machine)}\n{self.log}") from None

    def shows_nothing_within(self, timeout_s):
        self.shows(dict.fromkeys(self.states(), "unavailable"), timeout_s)


@pytest.fixture
def start_home(installed, spawn, tmp_path, broker):
    homes = []

    def start():
        homes.append(HomeAssistant(installed, spawn, tmp_path, broker.port))
        return homes[-1]

    yield start
    assert homes[-1].log == ""


@pytest.fixture
def mqtt(broker):
    return {"host": "127.0.0.1", "port": broker.port, "home_assistant": True}


def test_a_day_ends_with_a_frozen_and_a_killed_agent(start_home, start_agent, mqtt, ect, mspnet):
    home = start_home()
    script = [{"at_s": 30, "fault": "miss"}, {"at_s": 40, "speed_hz": 0}]
    regions = {"gears": {"box": [0.2, 0.2, 0.8, 0.8]}}
    sensors = {
        "housing": vibration(ect, type="simulator", script=script),
        "camera": thermal(mspnet, type="simulator") | {"regions": regions, "required": False},
    }
    agent = start_agent(sensors, mqtt=mqtt, drivetrain=DRIVETRAIN)
    home.shows({"state": "healthy", "problem": "off", "speed": "1800.0"})
    home.shows({"finding": "healthy (simulated)"})
    assert home.entities()["problem"]["entity"] == "binary_sensor.rig_problem"
    time.sleep(2)
    before, states = len(home.changes()), home.states()
    assert 0 < float(states["sensor/housing/rms"]) < float(states["sensor/housing/kurtosis"])
    assert 0 < float(states["sensor/housing/velocity_mm_s"]) < 20
    assert 20 < float(states["sensor/camera/regions/gears/max_c"]) < 90
    time.sleep(10)
    assert max(Counter(each["id"] for each in home.changes()[before:]).values(), default=0) <= 1

    home.shows({"state": "fault", "problem": "on", "alarms": "1"})
    home.shows({"finding": "fault: miss (alarms, simulated)"})
    assert home.entities()["alarms"]["attributes"]["alarms"] == {"housing:fault": "unacknowledged"}
    home.shows({"state": "stopped", "problem": "on", "speed": "0.0", "alarms": "1"})

    agent.process.send_signal(signal.SIGSTOP)
    home.shows({"state": "unavailable", "problem": "unavailable"}, timeout_s=3.5)
    home.shows_nothing_within(2.5)  # before the broker sends the will
    agent.process.send_signal(signal.SIGCONT)
    home.shows({"state": "stopped"})
    agent.process.kill()
    home.shows_nothing_within(1)


def test_entities_follow_the_file(start_home, start_agent, broker, mqtt, ect, tmp_path):
    def reload(**more):
        write_config(tmp_path, broker.port, sensors, mqtt=mqtt | more)
        agent.process.send_signal(signal.SIGHUP)

    sensors = {name: vibration(ect, type="simulator") for name in ("a", "b")}
    home, agent = start_home(), start_agent(sensors, mqtt=mqtt)
    home.shows({"sensor/a/state": "healthy", "sensor/b/state": "healthy"})
    del sensors["b"]
    reload()
    wait_for(lambda: not any(key.startswith("sensor/b/") for key in home.states()))
    home.shows({"sensor/a/state": "healthy"})

    home.process.terminate()
    home.process.wait()
    assert home.log == ""
    broker.kill()
    broker.start()
    home = start_home()
    home.shows({"sensor/a/state": "healthy"})
    assert "sensor/b/state" not in home.states()
    reload(home_assistant=False)
    wait_for(lambda: not home.states())


def test_every_state_and_any_text_is_shown_as_it_is(start_home, subscriber):
    names = ["items", "get", "Gehäuse.1", "_x", "5"]
    sensors = dict.fromkeys(names, vibration(None, type="simulator"))
    config, home = MachineConfig(machine="Prüfstand.2", sensors=sensors), start_home()
    publish, root = subscriber.client.publish, "gearwatch/Prüfstand.2"
    publish(discovery_topic(config), json.dumps(device_of(config)), retain=True)
    publish(f"{root}/status", '{"online": true}', retain=True)

    def shows(decision, wanted, lag_s=0, **fields):
        said = decision.fields()
        more = {"sensors": dict.fromkeys(names, said), "alarms": {}, "maintenance": False}
        more |= {"degraded": False, "source": "live"} | fields

        def is_shown():
            publish(
                f"{root}/verdict", json.dumps(said | more | {"time": utc_text(time.time() - lag_s)})
            )
            time.sleep(0.1)
            return home.states(config.machine).items() >= wanted.items()

        wait_for(is_shown, 60, what=wanted)

    for state, word, problem in [
        (State.SETTLING, "settling", "unknown"),
        (State.STOPPED, "stopped", "unknown"),
        (State.NO_SIGNAL, "no_signal", "unknown"),
        (State.UNKNOWN, "unfamiliar", "on"),
    ]:
        shows(Decision(State.HEALTHY, "healthy", 1), {"problem": "off"})
        wanted = {"state": word, "problem": problem, "finding": f"{word}: why"}
        shows(Decision(state, reason="why"), wanted | {f"sensor/{e}/state": word for e in names})
    well, broken = Decision(State.HEALTHY, "healthy", 1), Decision(State.FAULT, "miss", 1)
    for fields, problem, note in [
        ({"alarms": {"a:fault": "cleared"}}, "on", "alarms"),
        ({"degraded": True}, "unknown", "degraded"),
        ({"alarms": {"a:fault": "shelved"}}, "unknown", "alarms"),
        ({"maintenance": True}, "unknown", "maintenance"),
        ({"source": "replay"}, "off", "replay"),
    ]:
        shows(well, {"problem": problem, "finding": f"healthy ({note})"}, **fields)
    for lag_s in (10, -300, 1.7e9):
        wanted = {"state": "stale", "sensor/get/state": "stale", "problem": "unknown"}
        shows(well, wanted | {"finding": "stale (late, or a clock is wrong)"}, lag_s)
        shows(broken, {"state": "fault", "sensor/get/state": "fault", "problem": "on"}, lag_s)
    for label in ["{{ 1 + 1 }}", "None", "unavailable", "<b>'\"", "ends with:"]:
        shows(Decision(State.FAULT, label, 1), {"finding": f"fault: {label}"})
    shows(Decision(State.FAULT, "x" * 300, 1), {"finding": f"fault: {'x' * 247}…"})
    over = Decision(State.FAULT, "over_limit", 1, "rms is over 2")
    shows(over, {"finding": "fault: over_limit: rms is over 2"})

    raw = {"seq": 1, "unit": "raw", "rms": [0.5, 0.6], "kurtosis": [None, 3.5, 3.1]}
    publish(f"{root}/sensor/items/indicators", json.dumps(raw))
    wanted = {"rms": "unknown", "velocity_mm_s": "unknown", "kurtosis": "3.5"}
    home.shows({f"sensor/items/{key}": e for key, e in wanted.items()}, 3, config.machine)
