"""Lets an output's thread look at what only the main thread may touch."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures import TimeoutError as FutureTimeoutError

from gearwatch.daemon.recorder import Recorder
from gearwatch.daemon.watchdog import Watchdog
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.pipeline import Pipeline
from gearwatch.store.tape import Piece

_PATIENCE_S = 1.0
_STALL_S = 15.0  # as under the service's watchdog


class View:
    def __init__(
        self,
        inbox: Inbox,
        pipeline: Pipeline,
        recorder: Recorder,
        watchdog: Watchdog,
        has_broker: Callable[[], bool],
    ) -> None:
        self._inbox, self._pipeline, self._recorder = inbox, pipeline, recorder
        self._watchdog, self._has_broker = watchdog, has_broker

    @property
    def has_broker(self) -> bool:
        return self._has_broker()

    def stalled(self) -> str | None:
        return self._watchdog.stalled(_STALL_S)

    def readings(self, sensor: str, span_s: float) -> list[Piece]:
        answer: Future[list[Piece]] = Future()
        self._inbox.offer(lambda: answer.set_result(self._latest(sensor, span_s)))
        try:
            pieces = answer.result(_PATIENCE_S)
        except FutureTimeoutError:
            return []
        return [each for each in pieces if each.stretch == pieces[-1].stretch]

    def flush_history(self) -> None:
        done = threading.Event()
        self._inbox.offer(lambda: self._recorder.flush(done.set))
        done.wait(_PATIENCE_S)

    def _latest(self, name: str, span_s: float) -> list[Piece]:
        sensor = self._pipeline.sensors.get(name)
        if sensor is None:
            return []
        return sensor.tape.since(sensor.clock_s - max(span_s, sensor.setup.patience_s))
