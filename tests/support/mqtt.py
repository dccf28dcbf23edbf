"""A real mosquitto on loopback, and a subscriber that keeps all it hears."""

import getpass
import json
import signal
import socket
import subprocess
import threading
import time
from dataclasses import dataclass

import paho.mqtt.client as paho

from gearwatch.config.machine import MachineConfig
from gearwatch.config.mqtt import MqttConfig
from gearwatch.demo.broker import HOST, free_port
from gearwatch.outputs.base import Message
from gearwatch.outputs.mqtt import MqttOutput
from tests.support.needs import program
from tests.support.waiting import wait_for


class Mosquitto:
    def __init__(self, folder, extra_settings=""):
        self.port = free_port()
        self.folder = folder
        self.process = None
        self.extra_settings = extra_settings

    def start(self):
        settings = self.folder / "mosquitto.conf"
        anonymous = "false" if "password_file" in self.extra_settings else "true"
        settings.write_text(
            f"listener {self.port} {HOST}\nallow_anonymous {anonymous}\nuser {getpass.getuser()}\n"
            f"max_queued_messages 0\n{self.extra_settings}\n"
        )
        with (self.folder / "mosquitto.log").open("ab") as log:
            self.process = subprocess.Popen(
                [program("mosquitto"), "-c", settings], stdout=log, stderr=log
            )
        wait_for(self._listens, what="mosquitto")
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        """Cleanly, so that it saves its sessions."""
        self.process.terminate()
        self.process.wait()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


@dataclass
class Received:
    topic: str
    payload: dict
    retained: bool
    qos: int
    at: float


class Subscriber:
    def __init__(self, port, machine="rig", also=None):
        self.root = f"gearwatch/{machine}/"
        self.messages = []
        subscribed = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.reconnect_delay_set(0.02, 0.02)
        filters = [(each, 1) for each in (self.root + "#", also) if each]
        self.client.on_connect = lambda *_: self.client.subscribe(filters)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = self._keep
        self.client.connect(HOST, port)
        self.client.loop_start()
        assert subscribed.wait(10)

    def _keep(self, _client, _data, message):
        topic, payload = message.topic.removeprefix(self.root), json.loads(message.payload or "{}")
        self.messages.append(Received(topic, payload, message.retain, message.qos, time.time()))

    def on(self, topic, since=0, **fields):
        """Payloads on a topic that have these values, from message number `since`."""
        return [
            message.payload
            for message in self.messages[since:]
            if message.topic == topic
            and all(message.payload.get(key) == value for key, value in fields.items())
        ]

    def wait(self, topic, since=0, timeout_s=15, **fields):
        try:
            return wait_for(lambda: self.on(topic, since, **fields), timeout_s)[0]
        except AssertionError:
            raise AssertionError(f"no {fields} on {topic}; last: {self.on(topic)[-2:]}") from None

    def seqs(self, *topics, **fields):
        return [payload["seq"] for topic in topics for payload in self.on(topic, **fields)]

    def mark(self):
        return len(self.messages)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


def output_to(port, state_dir, run="abc", **settings):
    """The agent's output alone, for the machine `rig`."""
    config = MqttConfig(**{"host": HOST, "port": port, **settings})
    will = Message("status", {"run": run, "online": False}, retained=True)
    return MqttOutput(config, "rig", run, will, state_dir=state_dir)


def reload(output, mqtt):
    sensors = {"housing": {"type": "vibration", "source": {"type": "simulator"}}}
    output.configure(MachineConfig(machine="rig", mqtt=mqtt, sensors=sensors))


def publish_numbered(output, numbers, topic="verdict", **fields):
    for seq in numbers:
        output.publish(Message(topic, {"run": "abc", "seq": seq, **fields}))


def alarm(seq, name="fault"):
    return Message(f"alarm/{name}", {"run": "abc", "seq": seq}, retained=True, durable=True)


def counter(output, name):
    return output.report()["counters"][f"messages_{name}"]
