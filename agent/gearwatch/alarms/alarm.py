"""One alarm's state, as it is stored and published."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gearwatch.payloads import utc_text

Kind = Literal["fault", "unknown", "limit", "unwatched", "lost"]

AlarmState = Literal["normal", "unacknowledged", "acknowledged", "cleared", "shelved", "suppressed"]
What = Literal[
    "raised", "renamed", "cleared", "acknowledged", "reset", "shelved", "unshelved",
    "suppressed", "unsuppressed", "removed", "restated",
]  # fmt: skip

_CLOCK_SLACK_S = 60


@dataclass(frozen=True)
class Period:
    """Of a shelve or of maintenance, in Unix time."""

    since: float
    until: float

    def covers(self, now: float) -> bool:
        """A clock that reads earlier than the start has been lost. Then silence must not go on."""
        return self.since - _CLOCK_SLACK_S <= now < self.until

    def shifted(self, step_s: float) -> "Period":
        return Period(self.since + step_s, self.until + step_s)


@dataclass(frozen=True)
class Alarm:
    id: str
    sensor: str
    kind: Kind
    active: bool = False
    acknowledged: bool = True
    event: str | None = None
    """Names the present occurrence, or the last."""
    finding: dict[str, Any] = field(default_factory=dict)
    """What the sensor said when it was raised."""
    labels: tuple[str, ...] = ()
    """The faults that have been named since it was last clear."""
    raised_at: float | None = None
    cleared_at: float | None = None
    shelved: Period | None = None

    def state(self, *, is_suppressed: bool) -> AlarmState:
        """In the words of ISA-18.2."""
        if self.shelved:
            return "shelved"
        if not self.active and self.acknowledged:
            return "normal"
        if is_suppressed:
            return "suppressed"
        if not self.active:
            return "cleared"
        return "acknowledged" if self.acknowledged else "unacknowledged"

    def fields(self, *, is_suppressed: bool) -> dict[str, Any]:
        times = {
            "raised": self.raised_at,
            "cleared": None if self.active else self.cleared_at,
            "shelved_until": self.shelved.until if self.shelved else None,
        }
        return {
            "alarm": self.id,
            "sensor": self.sensor,
            "kind": self.kind,
            "state": self.state(is_suppressed=is_suppressed),
            "active": self.active,
            "event": self.event,
            "label": None,
            "reason": None,
            **self.finding,
            **{name: None if at is None else utc_text(at) for name, at in times.items()},
        }


@dataclass(frozen=True)
class Act:
    """Who did something, when, and why. The agent's own acts have no name."""

    at: float
    by: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Change:
    alarm: Alarm
    what: What
    act: Act
