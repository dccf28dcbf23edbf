"""The payloads in which the agent speaks of itself."""

from typing import Literal

from gearwatch.pipeline.health import Cause, HealthWord
from gearwatch.schema.parts import Count, Header, Identity, Part, Run, Sender, Time


class SensorCounters(Part):
    """Since the start."""

    verdicts: Count
    """Published."""
    gaps: Count
    """Breaks in the signal, of any cause."""
    overflows: Count
    """Those at which the device's buffer overflowed."""
    samples_dropped: Count
    """Because the analysis fell behind."""
    windows_skipped: Count
    """The windows that those samples would have made."""
    frames_dropped: Count
    """Frames that the analysis had no time for."""


class SensorStatus(Identity):
    """[A sensor's own health](operations.md#sensor-health), which says nothing of the gearbox."""

    type: Literal["vibration", "thermal"]
    """An accelerometer or a camera."""
    health: HealthWord
    """In the words of NAMUR NE 107."""
    cause: Cause | None
    """Why it is not `normal`."""
    reason: str | None
    """That cause for people."""
    runtime_note: str | None
    """Why a better runtime is not in use."""
    measured_rate_hz: float | None
    """A live source's rate by the clock, over the last 20 s."""
    counters: SensorCounters
    """Of its verdicts and losses."""


class Counters(Part):
    """Of [the outbox](operations.md#the-outbox) and [the records](operations.md#records)."""

    messages_waiting: Count
    """Not yet acknowledged by the broker."""
    messages_unsaved: Count
    """Those of them that are only in memory."""
    messages_dropped: Count
    """Lost at a limit or to damage, since the start."""
    messages_refused: Count
    """Refusals, retries included, since the start."""
    captures_removed: Count
    """To stay within `captures.max_mb`, since the start."""
    records_lost: Count
    """To a failing disk, since the start."""


class Maintenance(Part):
    """Work on the rig."""

    since: Time
    """When it began."""
    until: Time
    """When it ends by itself."""
    by: str | None
    """Who began it."""
    note: str | None
    """What for."""


class Status(Header):
    """The agent itself."""

    online: bool
    """False in its last message."""
    reason: Literal["stopped", "failed", "the recordings have ended"] | None
    """Why it is not online."""
    version: str
    """Of gearwatch."""
    maintenance: Maintenance | None
    """While it lasts."""
    problems: dict[str, str]
    """What does not work and why, under a key such as `outbox`, `alarms`, `captures`,
    `snapshots`, `history`, `commands`, `reload`, `speed`, `limits` or `web`. Empty when all is
    well."""
    sensors: dict[str, SensorStatus]
    """Each sensor, by name."""
    other_agent: str | None
    """The `run` of another agent that publishes under this machine's name."""
    refused_topics: list[str]
    """Up to ten topics that the broker has refused, and that wait for a retry."""
    counters: Counters
    """Of what waits and what was lost."""


class Will(Run):
    """What the broker puts on `status` when the agent vanishes."""

    online: Literal[False]
    """The agent is gone."""
    reason: Literal["connection lost"]
    """Tells the will from a farewell."""


class CommandResult(Header):
    """One for each command."""

    id: str | None
    """The command's own; null if it had none or could not be read."""
    command: str | None
    """Null if it could not be read."""
    ok: bool
    """Whether it was carried out."""
    error: str | None
    """Why not."""


class Check(Sender):
    """A trial of the broker."""
