"""Picks a camera's frames for analysis, and tells a pause from a failure. Time is an argument."""

import math
from collections.abc import Callable

import numpy as np

from gearwatch.sources.drivers.child import DeviceLostError
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.thermal.cameras import BadFrameError

# A shutter takes about 1 s. After 3 s the daemon would say `no data`, without the cause.
LOST_AFTER_S = 2.8
_SENDING_WITHIN_S, _CHECK_EVERY_S = 1.5, 0.3
# Frames that queued up during the opening come as fast as they can be decoded.
_WAITED_S, _LONGEST_DRAIN_S = 0.05, 0.2


class FramePicker:
    """One thread gives it frames, and another may call `require_alive`."""

    def __init__(
        self, decode: Callable[[Floats], Floats], start_up_s: float, rate_hz: float
    ) -> None:
        """`start_up_s` counts from the first frame. Those that come meanwhile are not trusted."""
        self._decode, self._start_up_s, self._interval_s = decode, start_up_s, 1 / rate_hz
        self._heard_at = self._changed_at = -math.inf
        self._due_at = self._lost_at = math.inf
        self._previous: Floats | None = None
        self._has_skipped = False
        self._trusted_at = math.inf
        """The end of its start-up, until a first frame has been picked."""
        self._refusal: InputError | None = None

    def wants(self, now: float) -> bool:
        """Of a frame that has just come. Decoding them all would cost more than the analysis."""
        if now >= self._lost_at and now - self._heard_at > LOST_AFTER_S:
            return False  # it may have queued up all that while, so the camera is opened anew
        if self._has_skipped and now - self._heard_at > _CHECK_EVERY_S:
            self._previous = None  # after a pause this may repeat the frame that was skipped
        if now - self._heard_at > _WAITED_S and now >= self._trusted_at:
            self._due_at = min(self._due_at, now)  # the queue is empty
        self._heard_at = now
        if self._due_at == math.inf:
            self._trusted_at = now + self._start_up_s
            self._due_at = max(self._trusted_at, now + _LONGEST_DRAIN_S)
            self._lost_at = max(now + LOST_AFTER_S, self._due_at + _SENDING_WITHIN_S)
        self._has_skipped = now < min(self._due_at, self._changed_at + _CHECK_EVERY_S)
        return not self._has_skipped

    def pick(self, raw: Floats, now: float) -> Floats | None:
        """A wanted frame's pixels, if they are good, new and due."""
        try:
            pixels = self._decode(raw)
        except InputError as error:
            self._refusal = error
            return None
        previous, self._previous, self._refusal = self._previous, pixels, None
        # One frame alone shows nothing: a frozen camera would come alive at each reopening.
        if previous is None or np.array_equal(pixels, previous):
            return None
        self._changed_at, self._lost_at = now, max(self._lost_at, now + LOST_AFTER_S)
        if now < self._due_at:
            return None
        self._trusted_at = math.inf
        self._due_at = max(self._due_at + self._interval_s, now + self._interval_s / 2)
        return pixels

    def require_alive(self, now: float) -> None:
        if now < self._lost_at:
            return
        if now - self._heard_at > _SENDING_WITHIN_S:
            raise DeviceLostError("the camera is silent: it stopped sending frames")
        if isinstance(self._refusal, BadFrameError):
            raise DeviceLostError(str(self._refusal))
        if self._refusal:
            raise InputError(f"the camera does not suit its `format`: {self._refusal}")
        raise DeviceLostError("the camera is frozen: it repeats one frame")
