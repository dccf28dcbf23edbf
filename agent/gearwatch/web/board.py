"""The latest message of each topic. Keeping them is all that the page costs without a viewer."""

import math
import time
from collections.abc import Container
from typing import Any

from gearwatch.outputs.base import Message

Fields = dict[str, Any]


class Board:
    """The main thread writes, and any may read. A payload must not change once it is pinned."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[Fields, float]] = {}

    def pin(self, message: Message) -> None:
        if message.payload:
            self._latest[message.topic] = message.payload, time.monotonic()
        else:
            self._latest.pop(message.topic, None)

    def keep_only(self, sensors: Container[str]) -> None:
        self._latest = {
            topic: pinned
            for topic, pinned in self._latest.items()
            if not topic.startswith("sensor/") or topic.split("/")[1] in sensors
        }

    def copy(self) -> "Board":
        """For a reader that needs every topic as of one moment."""
        still = Board()
        still._latest = self._latest.copy()
        return still

    def aged(self, topic: str) -> tuple[Fields, float]:
        """Its payload, which is empty if there is none, and its age in seconds."""
        payload, pinned_at = self._latest.get(topic, ({}, -math.inf))
        return payload, time.monotonic() - pinned_at

    @property
    def status(self) -> Fields:
        return self.aged("status")[0]

    def of_sensor(self, name: str, kind: str) -> Fields:
        return self.aged(f"sensor/{name}/{kind}")[0]

    def alarms(self) -> list[Fields]:
        return [e for topic, (e, _) in self._latest.copy().items() if topic.startswith("alarm/")]
