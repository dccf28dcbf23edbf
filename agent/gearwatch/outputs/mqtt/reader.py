"""Reads from a broker and publishes nothing, over one connection after another."""

import math
import secrets
import time
from collections.abc import Iterator

from gearwatch.config.mqtt import MqttConfig
from gearwatch.outputs.mqtt.link import Acknowledged, Connected, Link, LinkEvent
from gearwatch.outputs.mqtt.troubles import Trouble
from gearwatch.outputs.mqtt.versions import VersionChoice

_RETRY_S = 1.0


class Reader:
    """For one thread. It subscribes to `topics` anew at each `Connected`."""

    def __init__(
        self, config: MqttConfig, purpose: str, topics: list[str], *, hears_retained: bool
    ) -> None:
        self._config, self._purpose, self._topics = config, purpose, topics
        self._hears_retained, self._versions = hears_retained, VersionChoice(config.protocol)
        self._link: Link | None = None
        self._is_connected = self._awaits_answer = False
        self._dial_at = -math.inf

    @property
    def is_subscribed(self) -> bool:
        """Connected, with every subscription answered."""
        return self._is_connected and not self._awaits_answer

    def subscribe(self, topics: list[str]) -> None:
        """Only while `is_subscribed`. They last as long as the connection."""
        assert self._link
        self._link.subscribe(topics)
        self._awaits_answer = True

    def news(self, timeout_s: float) -> Iterator[LinkEvent]:
        """`Acknowledged` is a granted subscription. A `Trouble` has ended the connection."""
        if not self._link and time.monotonic() >= self._dial_at:
            self._dial()
        if self._link:
            self._link.exchange(timeout_s)
        else:
            time.sleep(timeout_s)
        while self._link and self._link.events:
            match event := self._link.events.popleft():
                case Connected():
                    # Unlike a publisher, it loses nothing by settling for 3.1.1 at once.
                    self._is_connected = True
                    self.subscribe(self._topics)
                case Acknowledged():
                    self._awaits_answer = False
                case Trouble():
                    has_other_version = not self._is_connected and self._versions.failed(event)
                    self.close()
                    if has_other_version:
                        self._dial_at = -math.inf
                        return
            yield event

    def close(self) -> None:
        if self._link:
            self._link.close(politely=True)
        self._link, self._is_connected = None, False

    def _dial(self) -> None:
        self._dial_at = time.monotonic() + _RETRY_S
        client_id = f"gearwatch-{self._purpose}-{secrets.token_hex(3)}"
        self._link = Link(
            self._config, client_id, self._versions.protocol, hears_retained=self._hears_retained
        )
