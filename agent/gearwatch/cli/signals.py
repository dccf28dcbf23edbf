"""Orderly endings."""

import signal
import threading
from collections.abc import Callable


def on_termination(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stop())


def until_termination() -> Callable[[], bool]:
    """For a loop that asks whether to go on."""
    is_asked_to_end = threading.Event()
    on_termination(is_asked_to_end.set)
    return lambda: not is_asked_to_end.is_set()
