"""Lets the sensors of one source work one after another, and report together.

They all wake at once. With each other, and with the threads that their reports wake, they would
else spend more time passing the interpreter's lock than working.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Longer work is a large model's, which leaves the interpreter free and can use another core.
_LONGEST_TURN_S = 0.02
_LONGEST_ROUND_S = 0.1

Deed = Callable[[], None]


class Turns:
    def __init__(self) -> None:
        self._next_in_line, self._turn = threading.Lock(), threading.Lock()
        self._put_off: deque[tuple[Deed, float]] = deque()
        self._doing = threading.Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        """A sensor that is slow or stuck loses its turn, and works on beside the others."""
        with self._next_in_line:
            if not self._turn.acquire(timeout=_LONGEST_TURN_S):
                self._turn = threading.Lock()
                self._turn.acquire()
                self._catch_up()
            turn = self._turn
        try:
            yield
        finally:
            is_last = not self._next_in_line.locked()
            turn.release()
            self._catch_up(0 if is_last else _LONGEST_ROUND_S)

    def after_the_round(self, deed: Deed) -> None:
        """During a turn. Deeds are done in order, by whoever has the last turn."""
        self._put_off.append((deed, time.monotonic()))

    def _catch_up(self, if_older_than_s: float = 0) -> None:
        with self._doing:
            if self._put_off and time.monotonic() - self._put_off[0][1] >= if_older_than_s:
                while self._put_off:
                    self._put_off.popleft()[0]()
