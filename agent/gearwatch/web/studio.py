"""A thread for slow answers. Viewers share them, and it rests, so their number costs no more."""

import asyncio
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from gearwatch.web.board import Fields

_Result = TypeVar("_Result")

_KEPT_ANSWERS = 8
_REST_OVER_WORK, _LONGEST_REST_S = 4, 0.5

to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class Studio:
    def __init__(self, name: str) -> None:
        self.is_closed = threading.Event()
        """Long work looks at this."""
        self._thread = ThreadPoolExecutor(1, name)
        self._answers: dict[str, tuple[float, bytes]] = {}
        self._rested_at = 0.0

    async def do(self, work: Callable[[], _Result]) -> _Result:
        """Work for a client that has hung up is not begun."""
        return await asyncio.wrap_future(self._thread.submit(self._rested, work))

    async def answer(self, key: str, fresh_s: float, work: Callable[[], Fields]) -> bytes:
        """The same, as JSON, which others who ask for `key` get too while it is fresh."""
        return await asyncio.wrap_future(self._thread.submit(self._answer, key, fresh_s, work))

    def close(self) -> None:
        self.is_closed.set()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _rested(self, work: Callable[[], _Result]) -> _Result:
        self.is_closed.wait(self._rested_at - time.monotonic())
        started_s = time.thread_time()
        try:
            return work()
        finally:
            rest_s = min(_REST_OVER_WORK * (time.thread_time() - started_s), _LONGEST_REST_S)
            self._rested_at = time.monotonic() + rest_s

    def _answer(self, key: str, fresh_s: float, work: Callable[[], Fields]) -> bytes:
        stale_at, body = self._answers.pop(key, (0, b""))
        if time.monotonic() >= stale_at:
            body = self._rested(lambda: to_json(work()).encode())
            stale_at = time.monotonic() + fresh_s
        self._answers[key] = stale_at, body
        if len(self._answers) > _KEPT_ANSWERS:
            del self._answers[next(iter(self._answers))]
        return body
