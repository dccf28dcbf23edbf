"""What has been heard of one machine, and what that is still worth."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from gearwatch.fleet.heard import Status, Verdict
from gearwatch.payloads import VERDICT_EVERY_S, VERDICT_LIFE_S

WORST_FIRST = (
    "fault", "unknown", "conflict", "unreadable", "silent", "offline", "stale", "unseen",
    "no_signal", "waiting", "stopped", "settling", "healthy",
)  # fmt: skip
FINDINGS, CALM = WORST_FIRST[:2], WORST_FIRST[-4:]
_MOST_RUNS = 4
# No bound is a round offset, such as a time zone's, around which the lag would waver.
_SPANS = ((7e7, "years"), (15e4, "days"), (6000, "hours"), (100, "minutes"), (0, "seconds"))


class Moment(NamedTuple):
    monotonic_s: float
    unix_s: float


@dataclass(slots=True)
class Row:
    machine: str
    state: str
    label: str | None = None
    reason: str | None = None
    alarms: dict[str, str] = field(default_factory=dict)
    """The state of each that is not `normal`."""
    maintenance: bool = False
    degraded: bool = False
    source: str | None = None
    age_s: float | None = field(default=None, compare=False)
    """Of the last verdict."""

    @property
    def unacknowledged_count(self) -> int:
        return sum(each == "unacknowledged" for each in self.alarms.values())

    @property
    def is_quiet(self) -> bool:
        return self.state in CALM and not self.alarms

    def rank(self) -> tuple[bool, int, int, bool, bool, str]:
        order, notes = WORST_FIRST.index(self.state), (not self.degraded, not self.maintenance)
        return self.is_quiet, order, -self.unacknowledged_count, *notes, self.machine


class _Said(NamedTuple):
    verdict: Verdict
    heard_at: float
    lag_s: float
    """How old its `time` was on arrival."""

    @property
    def was_timely(self) -> bool:
        """One that would expire before the next is due would make the row flicker."""
        return -VERDICT_LIFE_S <= self.lag_s <= VERDICT_LIFE_S - VERDICT_EVERY_S

    def is_recent(self, now: Moment) -> bool:
        return now.monotonic_s - self.heard_at <= VERDICT_LIFE_S

    def age_s(self, now: Moment) -> float:
        return now.monotonic_s - self.heard_at + max(0, self.lag_s)


class Machine:
    def __init__(self, name: str) -> None:
        self.name = name
        self.alarms: dict[str, str] = {}
        self._runs: dict[str, _Said] = {}
        self._last: _Said | None = None
        self._offline_because: str | None = None
        self._garbled_at: float | None = None

    def hear_verdict(self, verdict: Verdict, now: Moment) -> bool:
        """Whether it is news."""
        runs = {run: said for run, said in self._runs.items() if said.is_recent(now)}
        if (before := runs.pop(verdict.run, None)) and verdict.seq <= before.verdict.seq:
            return False
        self._last = _Said(verdict, now.monotonic_s, now.unix_s - verdict.time.timestamp())
        self._runs = dict([*runs.items(), (verdict.run, self._last)][-_MOST_RUNS:])
        self._offline_because = None
        return True

    def hear_status(self, status: Status) -> None:
        """`online` proves nothing, since it is retained. A will ends only its own run."""
        self._offline_because = None if status.online else status.reason or "offline"
        if not status.online:
            self._runs.pop(status.run, None)

    def hear_nonsense(self, now: Moment) -> None:
        self._garbled_at = now.monotonic_s

    def start_afresh(self) -> None:
        self._runs, self.alarms, self._offline_because, self._garbled_at = {}, {}, None, None

    def is_speaking(self, now: Moment) -> bool:
        return any(said.is_recent(now) for said in self._runs.values())

    def row(self, now: Moment, listening_s: float | None) -> Row:
        """`listening_s` is how long the broker has been heard, and None while it is not."""
        recent = [said for said in self._runs.values() if said.is_recent(now)]
        doubt = self._doubt(recent, now, listening_s)
        row = Row(self.name, "", alarms=dict(self.alarms))
        if self._last:
            row.source, row.age_s = self._last.verdict.source, self._last.age_s(now)
        current = [] if listening_s is None else [said.verdict for said in recent]
        worst = min(current, key=lambda each: WORST_FIRST.index(each.state), default=None)
        if worst and (not doubt or worst.state in FINDINGS):
            row.state, row.label, row.source = worst.state, worst.label, worst.source
            row.maintenance, row.degraded = worst.maintenance, worst.degraded
            row.reason = _joined(worst.reason, doubt and doubt[1])
        elif doubt:
            row.state, why = doubt
            row.reason = _joined(why, self._last_finding())
        return row

    def _doubt(
        self, recent: list[_Said], now: Moment, listening_s: float | None
    ) -> tuple[str, str] | None:
        """The state and the reason that stand in for a verdict."""
        garbled_s = math.inf if self._garbled_at is None else now.monotonic_s - self._garbled_at
        nonsense = "unreadable", "a payload is not gearwatch's, or is of another schema"
        if listening_s is None:
            return "unseen", "no word from the broker"
        if len(recent) > 1:
            return "conflict", "several agents publish under this name"
        if garbled_s <= VERDICT_LIFE_S:
            return nonsense
        if recent and not recent[0].was_timely:
            return "stale", _why_untimely(recent[0].lag_s)
        if recent and recent[0].age_s(now) <= VERDICT_LIFE_S:
            return None
        if recent:
            return "silent", "no verdicts come"
        if self._offline_because:
            return "offline", self._offline_because
        if self._garbled_at is not None and not self._last:
            return nonsense
        if listening_s < VERDICT_LIFE_S:
            return "waiting", "no verdict yet"
        return "silent", "no verdicts come"

    def _last_finding(self) -> str | None:
        if not self._last or (verdict := self._last.verdict).state not in FINDINGS:
            return None
        return f"it last said {verdict.state}" + (f": {verdict.label}" if verdict.label else "")


def _why_untimely(lag_s: float) -> str:
    """Coarse, so that the words do not change with each verdict."""
    span = next(words for least_s, words in _SPANS if abs(lag_s) >= least_s)
    if lag_s < 0:
        return f"its clock is {span} ahead of this computer's"
    return f"its clock is {span} behind this computer's, or its verdicts are held up"


def _joined(*parts: str | None) -> str | None:
    return "; ".join(filter(None, parts)) or None
