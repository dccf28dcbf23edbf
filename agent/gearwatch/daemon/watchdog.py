"""Feeds systemd's watchdog, but only while every part of the pipeline moves."""

import logging
import time
from collections.abc import Callable

from gearwatch.daemon import systemd
from gearwatch.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)


class Watchdog:
    """A lost device or broker is no stall: a restart would not bring it back."""

    def __init__(self, pipeline: Pipeline, output_progressed_at: Callable[[], float]) -> None:
        self._pipeline, self._output_progressed_at = pipeline, output_progressed_at
        self._period_s = systemd.watchdog_period_s()
        self._due_at = 0.0
        self._stalled: str | None = None

    def stalled(self, limit_s: float) -> str | None:
        """The part that has not moved for this long. For any thread."""
        if name := self._pipeline.stalled(limit_s):
            return f"sensor {name}"
        return "the outbox" if time.monotonic() - self._output_progressed_at() > limit_s else None

    def tick(self) -> None:
        if self._period_s is None or time.monotonic() < self._due_at:
            return
        self._due_at = time.monotonic() + self._period_s / 8
        stalled = self.stalled(max(self._period_s / 2, 3))
        if stalled is None:
            systemd.notify("WATCHDOG=1")
        elif stalled != self._stalled:
            log.error("%s is stuck; unless it moves again, systemd will restart the agent", stalled)
        self._stalled = stalled
