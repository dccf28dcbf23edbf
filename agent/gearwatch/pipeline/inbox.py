"""The bounded queue through which everything reaches the main thread."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Full, Queue

from gearwatch.pipeline.worker import Report

Item = Report | Exception | Callable[[], object]
"""An error ends the agent. A function is called."""

_MAX_ITEMS = 128
_POLL_S = 0.1


class Inbox:
    def __init__(self) -> None:
        self._items: Queue[Item] = Queue(_MAX_ITEMS)
        self._closed = threading.Event()

    def post(self, item: Item) -> None:
        """Waits for room, until the inbox is closed."""
        while not self._closed.is_set():
            with suppress(Full):
                return self._items.put(item, timeout=_POLL_S)
        return None

    def offer(self, item: Item) -> None:
        """For a thread that must not wait long."""
        with suppress(Full):
            self._items.put(item, timeout=_POLL_S)

    def take(self, timeout_s: float) -> Item | None:
        with suppress(Empty):
            return self._items.get(timeout=max(timeout_s, 0))
        return None

    def close(self) -> None:
        self._closed.set()
