"""Puts a second core to work on a long recording."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_AHEAD, _ENOUGH_READY = 4, 2


def map_ahead(work: Callable[[_Item], _Result], items: Iterator[_Item]) -> Iterator[_Result]:
    """The results and errors of `map`, for work that may be done in any order.

    Another thread makes the items, and works on them too whenever the caller is the slower. A
    third would only fight these two for the interpreter's lock.
    """
    coming: deque[Future[Callable[[], _Result] | None]] = deque()

    def prepare() -> Callable[[], _Result] | None:
        if (item := next(items, None)) is None:
            return None
        if sum(each.done() for each in coming.copy()) < _ENOUGH_READY:
            return partial(work, item)
        result = work(item)
        return lambda: result

    with ThreadPoolExecutor(1) as worker:
        coming.extend([worker.submit(prepare) for _ in range(_MOST_AHEAD)])
        while finish := coming.popleft().result():
            coming.append(worker.submit(prepare))
            yield finish()
