"""Keeps a process at the size that it needs, and its garbage collector out of the way."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_M_ARENA_MAX = -8


@contextmanager
def loading_for_good() -> Iterator[None]:
    """What a command loads at its start stays, so searching that for garbage only delays it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, but under the interpreter's lock they only waste."""
    if set_option := getattr(ctypes.pythonapi, "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    """glibc keeps what a burst of work has freed, and a little more after each."""
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):
        trim(0)
