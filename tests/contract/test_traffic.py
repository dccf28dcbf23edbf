"""A real agent's messages, through mosquitto, against the schemas. Signals are simulated."""

import json
import re
import signal
import time

import cv2
import numpy as np
import soundfile
from jsonschema import Draft7Validator

from gearwatch.config.mqtt import MqttConfig
from gearwatch.outputs.mqtt.visit import try_broker
from gearwatch_models.verdict import State
from tests.support.commands import succeeds, thermal, vibration, write_config
from tests.support.live import HOUSING
from tests.support.physics import SIMULATED_SECTION
from tests.support.schemas import SCHEMAS, STRICT, schema_name
from tests.support.waiting import wait_for

PARALLEL = {"parallel": {"driving_teeth": 29, "driven_teeth": 100}}
DRIVETRAIN = SIMULATED_SECTION | {
    "stages": [*SIMULATED_SECTION["stages"], PARALLEL],
    "speed": {"mqtt": {"topic": "drive/speed"}},
}
QUICK_ALARMS = {kind: {"on_delay_s": 0} for kind in ("fault", "unknown", "limit", "lost")}
COMMANDS = [
    {"command": "acknowledge", "alarm": "all", "by": "day shift", "note": "seen", "id": "1"},
    {"command": "shelve", "alarm": "dead:lost", "seconds": 60, "id": "2"},
    {"command": "reset", "alarm": "no:such", "id": "3"},
    {"command": "maintenance", "seconds": 60, "by": "fitter", "id": "4"},
    {"command": "tag", "tags": {"load": "2"}, "id": "5"},
]


def all_kinds_of_sensors(folder, ect, mspnet):
    random = np.random.default_rng(0)
    for name, samples in {
        "noise": random.normal(0, 0.05, 30 * 5120),
        "drift": np.cumsum(np.cumsum(random.normal(0, 1e-3, 8 * 5120))),
    }.items():
        soundfile.write(folder / f"{name}.wav", samples, 5120, "FLOAT")
    succeeds("baseline", folder / "noise.wav", "--scale", 1, "--out", folder / "noise.gwm")
    (folder / "frames").mkdir()
    cv2.imwrite(str(folder / "frames" / "1.png"), random.integers(0, 255, (60, 80), np.uint8))
    script = [{"at_s": 5, "fault": "miss"}, {"at_s": 12, "speed_hz": 0}]
    hot = {"gears": {"box": [0.2, 0.2, 0.8, 0.8], "limits": {"max_c": 1}}}
    return {
        "housing": vibration(ect, type="simulator", speed=5, script=script, duration_s=18),
        "strange": vibration("noise.gwm", type="simulator", speed=5, fault="outer", duration_s=11),
        "drifting": vibration(None, type="file", path="drift.wav", scale_g=1, loop=True),
        "unscaled": vibration(None, type="file", path="noise.wav", loop=True)
        | {"limits": {"rms": 0.01}},
        "dead": vibration(None, type="command", run=["true"], rate_hz=5120, format="int16"),
        "camera": thermal(mspnet, type="simulator", speed=5) | {"regions": hot},
        "colour": thermal(None, type="file", path="frames", loop=True),
    }


def described(schema):
    """All fields at all depths, as (the object's title, the field)."""
    fields = schema.get("properties", {}) | schema.get("patternProperties", {})
    inner = [*fields.values(), *schema.get("anyOf", ())]
    inner += [schema.get(key) for key in ("items", "additionalProperties") if schema.get(key)]
    return {(schema["title"], name) for name in fields}.union(*map(described, inner))


def met(schema, value):
    """Those of the described fields that a valid value has."""
    if not isinstance(value, dict | list):
        return set()
    if "anyOf" in schema:
        return met(next(e for e in schema["anyOf"] if Draft7Validator(e).is_valid(value)), value)
    if isinstance(value, list):
        return set().union(*(met(schema["items"], each) for each in value))
    if "properties" not in schema:
        return set().union(*(met(schema["additionalProperties"], e) for e in value.values()))
    fields, patterns = schema["properties"], schema.get("patternProperties", ())
    names = value.keys() & fields.keys()
    found = names | {each for each in patterns if any(re.search(each, key) for key in value)}
    inner = (met(fields[name], value[name]) for name in names)
    return {(schema["title"], name) for name in found}.union(*inner)


def test_every_message_fits_its_schema_and_every_described_field_is_sent(
    start_agent, broker, subscriber, ect, mspnet, tmp_path
):
    sensors = all_kinds_of_sensors(tmp_path, ect, mspnet)
    mqtt = {"host": "127.0.0.1", "port": broker.port, "commands": True}
    settings = {"mqtt": mqtt, "drivetrain": DRIVETRAIN, "alarms": QUICK_ALARMS}
    agent = start_agent(sensors, **settings)
    subscriber.wait(HOUSING, timeout_s=60, state="stopped")
    subscriber.wait("sensor/strange/spectrum")
    subscriber.wait("alarm/dead:lost", active=True)

    def doubts_the_speed():
        subscriber.client.publish("drive/speed", "0")
        return any("rpm_note" in each for each in subscriber.on("sensor/unscaled/indicators"))

    subscriber.client.publish("drive/speed", "1800")
    subscriber.wait("sensor/unscaled/indicators", rpm=1800)
    subscriber.wait("sensor/unscaled/verdict", subscriber.mark(), rpm=1800)
    wait_for(doubts_the_speed)
    for command in COMMANDS:
        subscriber.client.publish("gearwatch/rig/command", json.dumps(command))
        subscriber.wait("command/result", id=command["id"])
    assert subscriber.wait("verdict", maintenance=True)["alarms"]["dead:lost"] == "shelved"
    assert try_broker(MqttConfig(**mqtt), "rig") is None

    del sensors["dead"]
    write_config(tmp_path, broker.port, sensors, **settings)
    agent.process.send_signal(signal.SIGHUP)
    subscriber.wait("alarm/dead:lost", change="removed")
    broker.freeze()
    wait_for(lambda: "no broker" in agent.log)
    broker.thaw()
    subscriber.wait("verdict/late")
    subscriber.wait("status", reason="connection lost")
    agent.assert_ends_cleanly()
    subscriber.wait("status", reason="stopped")

    seen = {name: set() for name in SCHEMAS if name != "config"}
    for message in subscriber.messages:
        name, payload = schema_name(subscriber.root + message.topic), message.payload
        if payload or name != "alarm":
            STRICT[name].validate(payload)
            seen[name] |= met(SCHEMAS[name], payload)
    assert seen.pop("command")
    assert {name: described(SCHEMAS[name]) - fields for name, fields in seen.items()} == {
        name: set() for name in seen
    }
    verdicts = [each.payload for each in subscriber.messages if each.topic.endswith("/verdict")]
    assert {each["state"] for each in verdicts} == {each.word for each in State}

    for topic, payload in {each.topic: each.payload for each in subscriber.messages}.items():
        name = schema_name(subscriber.root + topic)
        if payload and name != "command":
            newer, poorer = payload | {"added": 1}, dict(list(payload.items())[:-1])
            Draft7Validator(SCHEMAS[name]).validate(newer)
            assert not STRICT[name].is_valid(newer)
            assert not STRICT[name].is_valid(poorer)


def test_an_agent_that_stood_still_does_not_repeat_an_expired_healthy(start_agent, subscriber, ect):
    sensor = vibration(ect, type="simulator")
    agent = start_agent({"spare": sensor | {"required": False}, "housing": sensor})
    subscriber.wait("verdict", state="healthy")
    agent.process.send_signal(signal.SIGSTOP)
    time.sleep(2.2)
    mark = subscriber.mark()
    agent.process.send_signal(signal.SIGCONT)
    subscriber.wait("verdict", mark)
    topics = [each.topic for each in subscriber.messages[mark:]]
    assert HOUSING in topics[: topics.index("verdict")]
