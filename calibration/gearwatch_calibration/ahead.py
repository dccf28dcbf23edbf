"""Puts a second core to work on a long recording."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_MOST_AHEAD = 2


def ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """The same items and errors, made in another thread while the caller uses the last one."""
    with ThreadPoolExecutor(1) as worker:
        coming = deque(worker.submit(next, items, None) for _ in range(_MOST_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
