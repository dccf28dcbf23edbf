"""The latest message of each topic. Keeping them is all that the page costs without a viewer."""

import math
import time
from collections.abc import Container
from typing import Any

from gearwatch.outputs.base import Message
from gearwatch.web.metrics import Metrics

Fields = dict[str, Any]


class Board:
    """The main thread writes, and any may read."""

    def __init__(self) -> None:
        self.metrics = Metrics()
        self._latest: dict[str, Fields] = {}
        self._verdict: tuple[Fields | None, float] = (None, -math.inf)

    def pin(self, message: Message) -> None:
        self.metrics.observe(message)
        if message.topic == "verdict":
            self._verdict = (message.payload, time.monotonic())
        elif message.payload:
            self._latest[message.topic] = message.payload
        else:
            self._latest.pop(message.topic, None)

    def keep_only(self, sensors: Container[str]) -> None:
        self._latest = {
            topic: payload
            for topic, payload in self._latest.items()
            if not topic.startswith("sensor/") or topic.split("/")[1] in sensors
        }

    def verdict(self) -> tuple[Fields | None, float]:
        """The machine's, and its age in seconds."""
        verdict, made_at = self._verdict
        return verdict, time.monotonic() - made_at

    @property
    def status(self) -> Fields:
        return self._latest.get("status", {})

    def of_sensor(self, name: str, kind: str) -> Fields:
        return self._latest.get(f"sensor/{name}/{kind}", {})

    def alarms(self) -> list[Fields]:
        return [each for topic, each in self._latest.copy().items() if topic.startswith("alarm/")]
