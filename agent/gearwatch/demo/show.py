"""Runs the real agent on the simulator, and prints what an ordinary subscriber receives."""

import json
import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from gearwatch.cli.terminal import say
from gearwatch.config.machine import MachineConfig
from gearwatch.config.web import DEFAULT_PORT
from gearwatch.daemon.agent import Agent
from gearwatch.demo.broker import HOST, find_mosquitto, free_port, local_broker
from gearwatch_models.errors import GearwatchError

BUNDLES = Path(__file__).parent / "bundles"
_ROOT = "gearwatch/demo"
_FAULTS = ("healthy", "chipped", "outer")
_SHORTEST_ACT_S, _REPEATED_ACT_S, _REPEATED_FOR_S = 3.0, 15.0, 3600
_SUBSCRIBE_LIMIT_S = 5
_COLUMNS = "{:<11} {:<10} {:<21} {:<11} {:<15} {}"
_GEARS = {"sun_teeth": 20, "planet_teeth": 40, "ring_teeth": 100, "planets": 3}
_BALLS = {"elements": 9, "element_diameter": 7.94, "pitch_diameter": 39.04}
DRIVETRAIN = {"stages": [{"planetary": _GEARS}], "bearings": {"input": {"geometry": _BALLS}}}


def demo_config(
    seconds: float, act_s: float, port: int, page_port: int, state_folder: str
) -> MachineConfig:
    rig = {
        "type": "simulator",
        "duration_s": seconds,
        # `settled` skips the half hour that a real housing takes to warm up.
        "script": [
            {"at_s": act * act_s, "fault": _FAULTS[act % len(_FAULTS)], "settled": True}
            for act in range(1, max(round(seconds / act_s), len(_FAULTS)))
        ],
    }
    housing = {"type": "vibration", "model": BUNDLES / "ect.gwm", "source": rig}
    camera = {
        "type": "thermal",
        "model": BUNDLES / "mspnet.gwm",
        "source": {**rig, "rate_hz": 4},
        "max_warm_up_s": 0,
        "regions": {"casing": {"box": [0.24, 0.27, 0.8, 0.77]}},
    }
    return MachineConfig.model_validate(
        {
            "machine": "demo",
            # The embedded broker leaves an MQTT 5 client waiting for seconds.
            "mqtt": {"host": HOST, "port": port, "protocol": "3.1.1"},
            "web": {"host": HOST, "port": page_port},
            "runtime": "cpu",
            "drivetrain": DRIVETRAIN,
            # So that each round of the story has alarms of its own, on a bounded disk.
            "alarms": {"fault": {"off_delay_s": 3}},
            "captures": {"max_mb": 50},
            "state_dir": state_folder,
            "sensors": {"housing": housing, "camera": camera},
        }
    )


class Show:
    def __init__(self, seconds: float | None, port: int | None, *, embedded_broker: bool) -> None:
        """Without `seconds` the story repeats, for somebody who takes time over the page."""
        logging.getLogger("gearwatch").setLevel(logging.WARNING)  # the table tells the story
        logging.getLogger("gearwatch.daemon.desk").setLevel(logging.ERROR)
        self._repeats = seconds is None
        self._act_s = max(seconds / len(_FAULTS), _SHORTEST_ACT_S) if seconds else _REPEATED_ACT_S
        seconds = seconds or _REPEATED_FOR_S
        self._port = free_port(port)
        try:
            self._page_port = free_port(None if self._port == DEFAULT_PORT else DEFAULT_PORT)
        except GearwatchError:
            self._page_port = free_port()
        self._state = tempfile.TemporaryDirectory(prefix="gearwatch-demo-")
        self._agent = Agent(
            demo_config(seconds, self._act_s, self._port, self._page_port, self._state.name)
        )
        self._mosquitto = None if embedded_broker else find_mosquitto()
        self._last_window = ""
        self._last_states: list[str] = []

    def stop(self) -> None:
        self._agent.stop()

    def run(self) -> None:
        length = "while this runs. For longer: --seconds 180"
        if self._repeats:
            length = "until you press Ctrl-C.\nThe story repeats, for an hour at most."
        with self._state, local_broker(self._port, self._mosquitto), self._subscriber():
            say(
                "All of this is simulated: a planetary gearbox at 1800 rpm, and both its sensors.\n"
                f"At {self._act_s:.0f} s a gear tooth chips. At {2 * self._act_s:.0f} s the gear "
                "is replaced, and a bearing's outer race cracks.\n\n"
                f"The live page is at http://{HOST}:{self._page_port}/ {length}\n\n"
                f"The broker is {'mosquitto' if self._mosquitto else 'embedded'}. To listen in:\n"
                f"  mosquitto_sub -h {HOST} -p {self._port} -t 'gearwatch/#' -v\n\n"
                f"{'Changes received' if self._repeats else 'Received'} on {_ROOT}/verdict:\n"
                + _COLUMNS.format(
                    "time (UTC)", "source", "machine", "confidence", "housing", "camera"
                )
            )
            self._agent.run()
        if self._last_window:
            say(f"\nThe last message on {_ROOT}/sensor/housing/verdict:\n{self._last_window}")

    @contextmanager
    def _subscriber(self) -> Iterator[None]:
        subscribed = threading.Event()
        client = paho.Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: self._receive(message)
        client.connect(HOST, self._port)
        client.subscribe(f"{_ROOT}/#")
        client.loop_start()
        try:
            if not subscribed.wait(_SUBSCRIBE_LIMIT_S):
                raise GearwatchError("the demo's broker does not answer")
            yield
        finally:
            client.disconnect()
            client.loop_stop()

    def _receive(self, message: paho.MQTTMessage) -> None:
        if message.topic == f"{_ROOT}/sensor/housing/verdict":
            self._last_window = message.payload.decode()
        elif message.topic == f"{_ROOT}/verdict":
            verdict = json.loads(message.payload)
            states = [_words(each) for each in verdict["sensors"].values()]
            if self._repeats and states == self._last_states:
                return  # a row a second would scroll the link away
            self._last_states = states
            try:
                say(_row(verdict, states))
            except BrokenPipeError:  # as with `| head`
                self.stop()


def _words(said: dict[str, Any]) -> str:
    return f"fault: {said['label']}" if said["state"] == "fault" else str(said["state"])


def _row(verdict: dict[str, Any], states: list[str]) -> str:
    confidence = f"{verdict['confidence']:.2f}" if verdict["confidence"] else ""
    return _COLUMNS.format(
        verdict["time"][11:21], verdict["source"], _words(verdict), confidence, *states
    )
