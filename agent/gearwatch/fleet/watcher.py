"""Keeps a board up to date from a broker."""

import time

from gearwatch.config.mqtt import MqttConfig
from gearwatch.fleet.board import Board
from gearwatch.fleet.machine import Moment
from gearwatch.outputs.mqtt.link import Acknowledged, Connected, Heard
from gearwatch.outputs.mqtt.reader import Reader
from gearwatch.outputs.mqtt.troubles import Trouble

_POLL_S = 0.05
_TOPICS = ["gearwatch/+/status", "gearwatch/+/verdict"]
# Asked for every retained alarm at once, mosquitto silently drops what overflows its queue.
_MACHINES_AT_A_TIME = 4


def present() -> Moment:
    return Moment(time.monotonic(), time.time())


class Watcher:
    def __init__(self, config: MqttConfig) -> None:
        self.board, self.address = Board(), config.address
        self._reader = Reader(config, "watch", _TOPICS, hears_retained=True)

    @property
    def is_asking(self) -> bool:
        """Some machines' alarms may be yet to come."""
        return not self._reader.is_subscribed or bool(self.board.newcomers)

    def listen(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (now := time.monotonic()) < until:
            for event in self._reader.news(min(until - now, _POLL_S)):
                match event:
                    case Heard(topic, payload):
                        self.board.hear(topic, payload, present())
                    case Connected():
                        self.board.start_afresh()
                    case Acknowledged():
                        self.board.connect(present())
                    case Trouble():
                        self.board.disconnect(f"no broker at {self.address} to watch: {event}")
            self._ask_for_alarms()

    def close(self) -> None:
        self._reader.close()

    def _ask_for_alarms(self) -> None:
        newcomers = self.board.newcomers
        if newcomers and self._reader.is_subscribed:
            names = [newcomers.pop() for _ in range(min(len(newcomers), _MACHINES_AT_A_TIME))]
            self._reader.subscribe([f"gearwatch/{name}/alarm/+" for name in names])
