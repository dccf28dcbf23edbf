"""Keeps a board up to date from a broker, over one connection after another."""

import math
import secrets
import time
from collections.abc import Iterable
from typing import Any

from paho.mqtt.client import MQTTMessage

from gearwatch.config.mqtt import MqttConfig
from gearwatch.fleet.board import Board
from gearwatch.fleet.machine import Moment
from gearwatch.outputs.mqtt.link import Acknowledged, Connected, Heard, Link
from gearwatch.outputs.mqtt.troubles import Trouble
from gearwatch.outputs.mqtt.versions import VersionChoice

_RETRY_S, _POLL_S = 1.0, 0.05
_REMEDY = "Let this user read gearwatch/#"
_TOPICS = ("gearwatch/+/status", "gearwatch/+/verdict")
# Asked for every retained alarm at once, mosquitto silently drops what overflows its queue.
_MACHINES_AT_A_TIME = 4


def present() -> Moment:
    return Moment(time.monotonic(), time.time())


class _WatchersLink(Link):
    """Unlike an agent, a watcher wants what is retained, and is blind without a subscription."""

    def subscribe(self, topics: Iterable[str]) -> None:
        if not self._answers_due:
            self._quiet_since = time.monotonic()
        self._answers_due += 1
        self._client.subscribe([(topic, 0) for topic in topics])

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        self.events.append(Heard(message.topic, bytes(message.payload)))

    def _on_subscribe(self, _client: Any, _data: Any, mid: int, codes: Any, _more: Any) -> None:
        if refusal := next((code for code in codes if code.is_failure), None):
            self._answered(Trouble(f"it refuses a subscription: {refusal}", _REMEDY))
        else:
            self._answered(Acknowledged(mid, None))


class Watcher:
    def __init__(self, config: MqttConfig) -> None:
        self.board, self.address = Board(), config.address
        self._config, self._versions = config, VersionChoice(config.protocol)
        self._link: _WatchersLink | None = None
        self._is_connected = self._awaits_answer = False
        self._dial_at = -math.inf

    @property
    def is_asking(self) -> bool:
        """Some machines' alarms may be yet to come."""
        return self._awaits_answer or bool(self.board.newcomers)

    def listen(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (now := time.monotonic()) < until:
            if self._link:
                self._link.exchange(min(until - now, _POLL_S))
                self._handle_news()
                self._ask_for_alarms()
            elif now >= self._dial_at:
                self._dial_at, client_id = now + _RETRY_S, f"gearwatch-watch-{secrets.token_hex(3)}"
                protocol = self._versions.protocol
                self._link = _WatchersLink(self._config, client_id, protocol, None, lambda: None)
            else:
                time.sleep(_POLL_S)

    def close(self) -> None:
        if self._link:
            self._link.close(politely=True)
        self._link, self._is_connected = None, False

    def _ask_for_alarms(self) -> None:
        newcomers = self.board.newcomers
        if self._link and self._is_connected and newcomers and not self._awaits_answer:
            names = [newcomers.pop() for _ in range(min(len(newcomers), _MACHINES_AT_A_TIME))]
            self._link.subscribe(f"gearwatch/{name}/alarm/+" for name in names)
            self._awaits_answer = True

    def _handle_news(self) -> None:
        while self._link and self._link.events:
            match self._link.events.popleft():
                case Heard(topic, payload):
                    self.board.hear(topic, payload, present())
                case Connected():
                    # Unlike a publisher, it loses nothing by settling for 3.1.1 at once.
                    self._is_connected = self._awaits_answer = True
                    self.board.start_afresh()
                    self._link.subscribe(_TOPICS)
                case Acknowledged():
                    self._awaits_answer = False
                    self.board.connect(present())
                case Trouble() as trouble:
                    if not self._is_connected and self._versions.failed(trouble):
                        self._dial_at = -math.inf
                    else:
                        self.board.disconnect(f"no broker at {self.address} to watch: {trouble}")
                    self.close()
