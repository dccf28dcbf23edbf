"""Lets the sensors of one source work one after another.

They all wake at once, and would else spend more time passing the interpreter's lock than working.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_TURN_S = 0.2


class Turns:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taken_at = 0.0

    @contextmanager
    def take(self) -> Iterator[None]:
        """Nobody waits for a sensor that is slow or stuck."""
        is_mine = self._lock.acquire(blocking=False)
        while not is_mine and (left_s := self._taken_at + _LONGEST_TURN_S - time.monotonic()) > 0:
            is_mine = self._lock.acquire(timeout=left_s)
        if is_mine:
            self._taken_at = time.monotonic()
        try:
            yield
        finally:
            if is_mine:
                self._lock.release()
