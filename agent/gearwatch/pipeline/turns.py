"""Lets the sensors of one source work one after another.

They all wake at once, and would else spend more time passing the interpreter's lock than working.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Longer work is a large model's, which leaves the interpreter free and can use another core.
_LONGEST_TURN_S = 0.02


class Turns:
    def __init__(self) -> None:
        self._next_in_line, self._turn = threading.Lock(), threading.Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        """A sensor that is slow or stuck loses its turn, and works on beside the others."""
        with self._next_in_line:
            if not self._turn.acquire(timeout=_LONGEST_TURN_S):
                self._turn = threading.Lock()
                self._turn.acquire()
            turn = self._turn
        try:
            yield
        finally:
            turn.release()
