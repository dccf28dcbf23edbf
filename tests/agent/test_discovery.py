"""Home Assistant discovery on a real mosquitto. tests/consumers has the real Home Assistant."""

import json
import shutil
import time
from contextlib import closing, contextmanager

import pytest

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.mqtt.entities import device_of, discovery_topic
from tests.support.mqtt import Mosquitto, Subscriber, counter, output_to, publish_numbered
from tests.support.waiting import wait_for

TOPIC = "homeassistant/device/gearwatch_rig/config"


def machine(port=1883, sensors=("a", "b"), name="rig", **mqtt):
    sensor = {"type": "vibration", "source": {"type": "simulator"}}
    mqtt = {"host": "127.0.0.1", "port": port, "home_assistant": True} | mqtt
    return MachineConfig(machine=name, mqtt=mqtt, sensors=dict.fromkeys(sensors, sensor))


@contextmanager
def running(config, folder):
    with output_to(config.mqtt.port, folder, **config.mqtt.model_dump(exclude={"port"})) as output:
        output.configure(config)
        yield output


def listening(port):
    return closing(Subscriber(port, also="+/device/#"))


def test_it_is_announced_retained_and_again_when_home_assistant_starts(broker, tmp_path):
    with running(machine(broker.port), tmp_path):
        wait_for((tmp_path / "home-assistant.json").exists)
        with listening(broker.port) as latecomer:
            assert "sensor/b/state" in latecomer.wait(TOPIC)["components"]
            mark = latecomer.mark()
            latecomer.client.publish("homeassistant/status", "online")
            latecomer.wait(TOPIC, mark)


def test_a_broker_that_has_forgotten_it_is_told_again(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("gearwatch.outputs.mqtt.discovery._OWN_DOING_S", 0)
    with running(machine(broker.port), tmp_path):
        wait_for((tmp_path / "home-assistant.json").exists)
        broker.kill()
        with listening(broker.start().port) as latecomer:
            latecomer.wait(TOPIC)


def test_what_has_gone_between_two_runs_is_removed(broker, tmp_path):
    def run(config, count):
        mark, note = heard.mark(), tmp_path / "home-assistant.json"
        before = note.exists() and note.read_text()
        with running(config, tmp_path):
            wait_for(lambda: (note.exists() and note.read_text()) != before)
        wait_for(lambda: heard.mark() == mark + count)
        return [(each.topic, each.payload.get("components")) for each in heard.messages[mark:]]

    with listening(broker.port) as heard:
        run(machine(broker.port), 1)
        (_, farewell), (_, present) = run(machine(broker.port, sensors=["a"]), 2)
        assert farewell["sensor/b/state"] == {"platform": "sensor"}
        assert "sensor/b/state" not in present
        assert farewell.items() > present.items()
        moved = TOPIC.replace("homeassistant", "ha")
        elsewhere = machine(broker.port, sensors=["a"], home_assistant_prefix="ha/")
        assert run(elsewhere, 2) == [(TOPIC, None), (moved, present)]
        assert run(machine(broker.port, home_assistant=False), 1) == [(moved, None)]


def test_a_copied_state_folder_does_not_remove_the_other_machine(broker, tmp_path):
    (tmp_path / "first").mkdir()
    with running(machine(broker.port), tmp_path / "first"):
        wait_for((tmp_path / "first" / "home-assistant.json").exists)
    copy = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    with listening(broker.port) as heard, running(machine(broker.port, name="two"), copy):
        heard.wait(TOPIC.replace("rig", "two"))
        assert all(heard.on(TOPIC))


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_broker_that_refuses_it_costs_no_verdict(tmp_path, protocol):
    (tmp_path / "acl").write_text("topic readwrite gearwatch/rig/#\n")
    broker = Mosquitto(tmp_path, f"acl_file {tmp_path / 'acl'}").start()
    try:
        config = machine(broker.port, protocol=protocol)
        with closing(Subscriber(broker.port)) as heard, running(config, tmp_path) as output:
            for seq in range(100):
                publish_numbered(output, [seq])
                time.sleep(0.005)
            if protocol == "5":
                wait_for(lambda: output.report()["refused_topics"] == [TOPIC])
            heard.wait("verdict", seq=99)
            assert [each.payload["seq"] for each in heard.messages] == list(range(100))
            wait_for(lambda: counter(output, "waiting") == 0)
            output.configure(machine(broker.port, protocol=protocol, home_assistant=False))
            wait_for(lambda: output.report()["refused_topics"] == [])
    finally:
        broker.kill()


def test_a_broker_that_allows_one_connection_is_not_fought_over(tmp_path):
    broker = Mosquitto(tmp_path, "use_username_as_clientid true").start()
    try:
        with running(machine(broker.port, username="rig"), tmp_path) as output:
            wait_for((tmp_path / "home-assistant.json").exists)
            time.sleep(3)
            assert output.is_connected
    finally:
        broker.kill()
    assert (tmp_path / "mosquitto.log").read_text().count("New client connected") == 3


def test_similar_names_share_no_id():
    names = ["a.b", "a_b", "a-b", "A_b", "aäb", "aöb", "a", "a_sensor"]
    configs = [machine(sensors=[*names, "state"], name=name) for name in names]
    topics = {discovery_topic(each) for each in configs}
    ids = [e["unique_id"] for each in configs for e in device_of(each)["components"].values()]
    assert len(topics) == len(names)
    assert all(each.isascii() and "." not in each for each in topics)
    assert len(set(ids)) == len(ids) == len(names) * (5 + 4 * (len(names) + 1))


def test_every_entity_expires():
    device = json.loads(json.dumps(device_of(machine())))
    assert device["availability_topic"] == "gearwatch/rig/status"
    assert all(0 < each["expire_after"] <= 5 for each in device["components"].values())
