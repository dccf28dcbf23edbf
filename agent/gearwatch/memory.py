"""Keeps a process that runs for months at the size that it needs."""

import ctypes

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, but under the interpreter's lock they only waste."""
    if set_option := getattr(ctypes.pythonapi, "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    """glibc keeps what a burst of work has freed, and a little more after each."""
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):
        trim(0)
