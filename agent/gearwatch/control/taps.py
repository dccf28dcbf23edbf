"""Copies of the readings for clients that listen. The main thread never waits for one."""

import hashlib
import json
import threading
from collections import Counter, deque
from dataclasses import replace
from pathlib import Path

from gearwatch.control.news import HEARTBEAT, News, encoded
from gearwatch.control.server import Stream
from gearwatch.pipeline.mailbox import End
from gearwatch.pipeline.sensor import Sensor
from gearwatch.pipeline.worker import Report
from gearwatch.sources.table import SourceConfig
from gearwatch_models.errors import GearwatchError
from gearwatch_models.verdict import State, Verdict

MAX_BYTES = 16 * 2**20
_MOST_TAPS = 4
_OVERHEAD_BYTES = 1024
_HEARTBEAT_S = 0.2


def described(source: SourceConfig) -> dict[str, str | None]:
    """The digest is equal in a copy of the file, and gives away no password."""
    settings = source.model_dump(mode="json")
    for key in settings.keys() & {"path", "device"}:
        if settings[key].startswith("/"):
            settings[key] = Path(settings[key]).name
    return {
        "type": source.type,
        "device": source.device if source.type in ("soundcard", "daq") else None,
        "digest": hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:6],
    }


def news_of(sensor: Sensor, report: Report, tags: dict[str, str]) -> News:
    result, loss = report.result, None
    if isinstance(result, End):
        loss = str(result.error) if result.error else None
    elif isinstance(result, Verdict) and report.signal_s is None:
        loss = result.decision.reason
    return News(
        sensor.name,
        report.pieces,
        sensor.origin,
        sensor.identity()["model"],
        sensor.rpm,
        tags,
        sensor.feed.timekeeper.measured_rate_hz,
        loss,
        is_last=isinstance(result, End),
        fault=sensor.decision.label if sensor.decision.state == State.FAULT else None,
    )


def _size_bytes(news: News) -> int:
    return sum((each.values.nbytes + _OVERHEAD_BYTES for each in news.pieces), _OVERHEAD_BYTES)


class _Tap:
    def __init__(self, names: list[str] | None) -> None:
        self._names = names
        self._waiting: deque[News] = deque()
        self._size_bytes = 0
        self._changed = threading.Condition()
        self._drops = Counter[str]()
        self._first_heard: dict[str, tuple[object, SourceConfig]] = {}

    def offer(self, news: News, sensor: Sensor) -> None:
        """What is dropped shows as a gap: the stretches after it have higher numbers."""
        if self._names is not None and news.sensor not in self._names:
            return
        reader = sensor.worker, sensor.config.source
        if self._first_heard.setdefault(news.sensor, reader) != reader:
            news = News(news.sensor, loss="a reload has changed its source", is_last=True)
        with self._changed:
            if self._size_bytes > MAX_BYTES:
                self._drops[news.sensor] += bool(news.pieces)
                return
            drops = self._drops[news.sensor]
            pieces = [replace(each, stretch=each.stretch + drops) for each in news.pieces]
            self._waiting.append(replace(news, pieces=pieces))
            self._size_bytes += _size_bytes(news)
            self._changed.notify()

    def take(self, timeout_s: float) -> News | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, timeout_s):
                return None
            self._size_bytes -= _size_bytes(self._waiting[0])
            return self._waiting.popleft()


class Taps:
    def __init__(self) -> None:
        self._taps: set[_Tap] = set()

    @property
    def are_open(self) -> bool:
        return bool(self._taps)

    def offer(self, news: News, sensor: Sensor) -> None:
        for tap in self._taps.copy():
            tap.offer(news, sensor)

    def stream(self, names: list[str] | None) -> Stream:
        """For a client's thread. Some of the socket's places stay free for commands."""
        if len(self._taps) >= _MOST_TAPS:
            raise GearwatchError(f"{_MOST_TAPS} commands listen to the agent already, the limit")
        return self._pour(_Tap(names))

    def _pour(self, tap: _Tap) -> Stream:
        self._taps.add(tap)
        try:
            while True:
                yield encoded(news) if (news := tap.take(_HEARTBEAT_S)) else HEARTBEAT
        finally:
            self._taps.remove(tap)
