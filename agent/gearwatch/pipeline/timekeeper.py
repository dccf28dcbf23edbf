"""Holds a live stream's sample count against the clock, since drivers lose samples in silence.

A block's lag is its arrival less the signal time so far. Delay comes and goes, so the least lag
of each second is the true one. A step in that is lost samples; a slope is a wrong rate. What
a block lags by more is its age: it has waited in a pipe or a buffer.
"""

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from gearwatch.pipeline.mailbox import Arrival, Gap, Mail
from gearwatch.sources.base import SampleBlock

_LEAST_LOSS_S = 0.1
_CATCH_UP_S = 0.5
_OFF_SHARE, _WRONG_SHARE = 0.01, 0.05  # models bear 3 %, which is how they take a change of speed
_SECONDS_KEPT, _SECONDS_TO_BE_WRONG, _SLOPE_SECONDS = 21, 5, 5


@dataclass(slots=True)
class _Second:
    starts_at: float
    lag_s: float = math.inf
    lag_at: float = 0.0
    lump_s: float = 0.0


@dataclass(frozen=True, slots=True)
class _Lump:
    """The blocks that come close together after a pause."""

    pause_s: float
    lag_s: float
    """Of its first sample."""
    ends_by: float


@dataclass(frozen=True, slots=True)
class _Held:
    block: SampleBlock
    at: float
    lag_s: float


class Timekeeper:
    """For one unbroken opening of a source. Times are monotonic, and come in as arguments."""

    def __init__(self) -> None:
        self.measured_rate_hz: float | None = None
        self.is_off = False
        """Enough to mention, but not to stop the verdicts."""
        self._seconds: deque[_Second] = deque(maxlen=_SECONDS_KEPT)
        self._signal_s = 0.0
        self._heard_at: float | None = None
        self._lump = _Lump(0, 0, -math.inf)
        self._held: list[_Held] = []
        self._is_behind = False
        self._true_lag_s = math.inf
        self._slack_s = 0.0
        self._after_loss = _Second(0.0)
        """The lag with which the stream went on. Those from before it no longer count."""
        self._lag_growth = 0.0  # a slow source falls behind steadily, and that is no loss
        self._complaint: str | None = None

    def admit(self, block: SampleBlock, at: float) -> list[Mail]:
        """A late block waits until it proves to be only late, so that no window spans a gap."""
        self._signal_s += block.duration_s
        lag_s, mail = at - self._signal_s, list[Mail]()
        if not self._is_behind:
            self._true_lag_s = self._expected_lag_s(at)
            self._slack_s = max(_LEAST_LOSS_S, self._lump_s(), block.duration_s)
        if self._note(lag_s, at, block.duration_s):
            self._judge_rate(block.signal.rate_hz)
            mail = [Gap("wrong_rate", self._complaint)] if self._complaint else []
        if self._complaint:
            self._held, self._after_loss, self._is_behind = [], _Second(at, lag_s, at), False
            return mail
        if block.follows_gap:
            # A driver may tell of an overflow a block late, so what is held can follow it too.
            unproven = self.overdue(math.inf)
            self._after_loss, self._is_behind = _Second(at, lag_s, at), False
            return [*unproven, Gap("overflow"), Arrival(block, at)]
        if self._has_made_up_the_loss(lag_s, at):
            self._true_lag_s, self._after_loss = -math.inf, _Second(at)
        self._held.append(_Held(block, at, lag_s))
        self._is_behind = lag_s > self._true_lag_s + self._slack_s
        if self._is_behind:
            return self.overdue(at)
        self._true_lag_s = min(self._true_lag_s, lag_s)
        return self._release()

    def overdue(self, now: float) -> list[Mail]:
        """What has waited in vain for the stream to catch up."""
        if not self._held or now < self._held[0].at + _CATCH_UP_S:
            return []
        # A backlog may be from before the loss or after it. It has no known age, so it is lost too.
        backlog_count = len(self._held) if self._trickles(now) else self._backlog_count()
        del self._held[:backlog_count]
        if not self._held or (backlog_count and now < math.inf):
            return [Gap("missing_samples")]  # and the stream may yet catch up
        self._true_lag_s = min(each.lag_s for each in self._held)
        at = self._held[0].at
        self._after_loss, self._is_behind = _Second(at, self._true_lag_s, at), False
        return [Gap("missing_samples"), *self._release()]

    def _release(self) -> list[Mail]:
        held, self._held = self._held, []
        return [Arrival(each.block, each.at, each.lag_s - self._true_lag_s) for each in held]

    def _trickles(self, now: float) -> bool:
        """It is still falling behind, so its lag is no new true one."""
        signal_s = sum(each.block.duration_s for each in self._held)
        return signal_s + _LEAST_LOSS_S + self._lump_s() < now - self._held[0].at < math.inf

    def _backlog_count(self) -> int:
        """The held blocks up to the last that came faster than a sensor could have given it."""
        least_lag_s, slack_s = math.inf, _LEAST_LOSS_S + self._lump_s()
        for count, each in reversed(list(enumerate(self._held, 1))):
            least_lag_s = min(least_lag_s, each.lag_s)
            if each.lag_s + each.block.duration_s > least_lag_s + slack_s:
                return count
        return 0

    def _has_made_up_the_loss(self, lag_s: float, at: float) -> bool:
        """Then it was no loss but a backlog, and the true lag is unknown until it is level."""
        since = self._after_loss
        gained_s = since.lag_s - lag_s - _WRONG_SHARE * (at - since.lag_at)
        return self._slack_s < gained_s < math.inf

    def _expected_lag_s(self, at: float) -> float:
        since = self._after_loss
        trusted = [each for each in list(self._seconds)[-3:] if each.lag_at >= since.lag_at]
        return min(e.lag_s + self._lag_growth * (at - e.lag_at) for e in [since, *trusted][-3:])

    def _lump_s(self) -> float:
        """A source that delivers in large lumps is as uneven as they are long."""
        recent = list(self._seconds)[-4:]
        return min((each.lump_s for each in recent[:-1] or recent), default=0)

    def _note(self, lag_s: float, at: float, duration_s: float) -> bool:
        """Whether this begins a new second, which it never does in the middle of a lump."""
        is_new = False
        if at >= self._lump.ends_by:
            pause_s = at - (self._heard_at or at)
            self._lump = _Lump(pause_s, lag_s + duration_s, at + min(pause_s, 1) / 2)
            if is_new := not self._seconds or at >= self._seconds[-1].starts_at + 1:
                self._seconds.append(_Second(at))
        second = self._seconds[-1]
        # A lump makes up for the pause before it, which a trickle does not.
        second.lump_s = max(second.lump_s, min(self._lump.pause_s, self._lump.lag_s - lag_s))
        self._heard_at = at
        if lag_s < second.lag_s:
            second.lag_s, second.lag_at = lag_s, at
        return is_new

    def _judge_rate(self, stated_hz: float) -> None:
        whole = list(self._seconds)[:-1]
        errors = [_rate_error(*pair) for pair in pairwise(whole[-_SECONDS_TO_BE_WRONG:])]
        self._lag_growth = min(max(-median(errors or [0]), 0), _WRONG_SHARE)
        if len(whole) < _SECONDS_TO_BE_WRONG:
            return
        # Every one of the last seconds must show it, or one loss would pass for a slow clock.
        overall = _rate_error(whole[-_SECONDS_TO_BE_WRONG], whole[-1])
        is_steady = all(each * math.copysign(1, overall) > _WRONG_SHARE / 2 for each in errors)
        if self._complaint and abs(median(errors)) < _WRONG_SHARE / 2:
            self._complaint = None
        elif not self._complaint and is_steady and abs(overall) > _WRONG_SHARE:
            self._complaint = (
                f"about {stated_hz * (1 + overall):.0f} samples come each second, not {stated_hz:g}"
            )
        if len(whole) == _SECONDS_KEPT - 1:
            error = median(map(_rate_error, whole, whole[_SLOPE_SECONDS:]))
            self.measured_rate_hz = round(stated_hz * (1 + error), 1)
            self.is_off = abs(error) > _OFF_SHARE * (0.7 if self.is_off else 1)


def _rate_error(earlier: _Second, later: _Second) -> float:
    return (earlier.lag_s - later.lag_s) / max(later.lag_at - earlier.lag_at, 1e-3)
