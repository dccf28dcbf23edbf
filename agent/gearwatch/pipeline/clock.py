"""Gives a place in a stream its time of day, and notices when that clock is set."""

import math
import time

_SPAN_S = 10.0
_LEAST_STEP_S = 2.0


def _wall_lead_s() -> float:
    """Unix time less monotonic time. Another thread can come between the two readings."""
    for _ in range(5):
        before, lead_s = time.monotonic(), time.time() - time.monotonic()
        if time.monotonic() - before < 2e-4:
            break
    return lead_s


class StreamClock:
    """Counts in signal time, which is even, and for live streams keeps that tied to real time.

    Data can arrive late but never early, so the smallest recent lag is the true one. Forgetting
    older lags follows a converter whose clock drifts.
    """

    def __init__(self, *, is_live: bool) -> None:
        self._is_live = is_live
        self._start_at = self._start_at_before = math.inf
        self._span_ends_at = -math.inf

    def observe(self, offset_s: float, arrived_at: float) -> None:
        """The stream had reached `offset_s` at this monotonic time."""
        if not self._is_live:
            # A recording may play at any speed, so it starts now and then keeps its own pace.
            self._start_at = arrived_at if self._start_at == math.inf else self._start_at
            return
        if arrived_at >= self._span_ends_at:
            self._start_at_before, self._start_at = self._start_at, math.inf
            self._span_ends_at = arrived_at + _SPAN_S
        self._start_at = min(self._start_at, arrived_at - offset_s)

    def unix_time(self, offset_s: float) -> float:
        start_at = min(self._start_at, self._start_at_before)
        return start_at + offset_s + _wall_lead_s()


class WallClock:
    """A Jetson without a battery starts in 1970, and is set when the network comes up."""

    def __init__(self) -> None:
        self._lead_s = _wall_lead_s()

    def step_s(self) -> float:
        """By how much it has been set since the last call. Slewing counts as 0."""
        lead_s = _wall_lead_s()
        step_s, self._lead_s = lead_s - self._lead_s, lead_s
        return step_s if abs(step_s) >= _LEAST_STEP_S else 0.0
