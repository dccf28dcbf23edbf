"""The payloads of verdicts and alarms."""

from typing import Literal

from gearwatch.alarms.alarm import AlarmState, Kind, What
from gearwatch.schema.parts import (
    ABSENT,
    ChangedBand,
    ChangedBands,
    Decision,
    EvidenceList,
    Header,
    Identity,
    Rpm,
    SensorName,
    Share,
    Source,
    Tags,
    Time,
)


class Voice(Decision):
    """One sensor's part in the machine's verdict."""

    required: bool
    """As in the YAML."""


class MachineVerdict(Decision, Header):
    """[The machine as a whole](mqtt.md#how-sensors-combine)."""

    agreement: Literal["agree", "disagree"] | None
    """On whether anything is wrong, when two or more sensors say `healthy`, `unknown` or
    `fault`."""
    degraded: bool
    """A sensor that is not required says `no_signal`."""
    maintenance: bool
    """True during [work on the rig](operations.md#handling-alarms)."""
    sensors: dict[str, Voice]
    """What each said."""
    alarms: dict[str, AlarmState]
    """The state of each alarm that is not `normal`, by its id."""
    source: Source
    rpm: Rpm
    tags: Tags


class SensorVerdict(Identity, Decision, Header):
    """`gearwatch diagnose --json` prints the same, with `file` and `offset_s` in place of what
    only a running agent has."""

    sensor: SensorName
    probabilities: dict[str, Share] = ABSENT
    """By label, for this window alone, whenever the model ran."""
    novelty: float = ABSENT
    """Likewise. Over 1 is unfamiliar."""
    rpm: Rpm
    evidence: EvidenceList = ABSENT
    changed_bands: ChangedBands = ABSENT
    changed_envelope_bands: list[ChangedBand] = ABSENT
    """The same in the envelope spectrum, which only a baseline has."""
    tags: Tags


class Alarm(Header):
    """A retained alarm is only as true as `status` is online. After `removed`, an empty message
    deletes the topic."""

    alarm: str
    """[Its id](operations.md#alarms), which is stable."""
    sensor: SensorName
    kind: Kind
    """What it watches."""
    state: AlarmState
    """[Its state](operations.md#alarm-states)."""
    active: bool
    """Whether its condition stands."""
    change: What
    """What has happened; `restated` is no change."""
    by: str | None
    """Who made the change; null for the agent."""
    note: str | None
    """Why."""
    event: str | None
    """This occurrence, or the last. It names [the capture](operations.md#captures)."""
    label: str | None
    """The sensor's label when the alarm was raised. `evidence` and `changed_bands` are of that
    moment too."""
    reason: str | None
    """The sensor's reason then, or the limit that was passed or could not be judged."""
    evidence: EvidenceList = ABSENT
    changed_bands: ChangedBands = ABSENT
    value: float = ABSENT
    """For a limit: the indicator then."""
    limit: float = ABSENT
    """The limit."""
    setting: str = ABSENT
    """The limit's key in the YAML."""
    raised: Time | None
    """When it was last raised."""
    cleared: Time | None
    """When it cleared, unless it is active."""
    shelved_until: Time | None
    """When its shelve ends."""
    source: Source | None
    """The sensor's; null once that has been removed."""
    tags: Tags
