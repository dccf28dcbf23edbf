"""Keeps each topic's last message for Prometheus. All other work waits for a scrape."""

import time

from gearwatch.outputs.base import Message


class Metrics:
    def __init__(self) -> None:
        self._latest: dict[str, tuple[Message, float]] = {}

    def observe(self, message: Message) -> None:
        """On the main thread. The payload must not change afterwards."""
        if not message.payload:
            self._latest.pop(message.topic, None)
            return
        self._latest[message.topic] = message, time.monotonic()
        if message.topic == "status":
            sensors = message.payload["sensors"]
            self._latest = {
                topic: heard
                for topic, heard in self._latest.items()
                if not topic.startswith("sensor/") or heard[0].payload["sensor"] in sensors
            }

    def exposition(self) -> tuple[bytes, str]:
        """The body and its Content-Type header. From any thread."""
        from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

        from gearwatch.web.metric_families import Scrape

        scrape = Scrape(self._latest.copy(), time.monotonic())
        return generate_latest(scrape), CONTENT_TYPE_LATEST
