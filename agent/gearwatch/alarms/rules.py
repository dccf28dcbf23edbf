"""Which alarms a sensor has, and what counts for and against each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gearwatch.alarms.alarm import Kind
from gearwatch.alarms.condition import Seen
from gearwatch.config.alarms import AlarmsConfig, LimitAlarm, Timing
from gearwatch.config.machine import SensorConfig
from gearwatch_models.verdict import Decision, Indicators, State, Verdict
from gearwatch_models.vibration.monitor import NO_MODEL

# A state that is not listed says nothing: losing the signal or stopping never clears a fault.
_SEEN: dict[Kind, dict[State, bool]] = {
    "fault": {State.FAULT: True, State.HEALTHY: False},
    "unknown": {State.UNKNOWN: True, State.HEALTHY: False, State.FAULT: False},
    "lost": {state: state == State.NO_SIGNAL for state in State},
}
_TELLING_FIELDS = ("label", "reason", "evidence", "changed_bands")


@dataclass(frozen=True)
class VerdictRule:
    sensor: str
    kind: Kind
    timing: Timing
    reads = Verdict

    @property
    def id(self) -> str:
        return f"{self.sensor}:{self.kind}"

    def seen_in(self, verdict: Verdict, *, was_seen: bool, is_suppressed: bool) -> Seen:
        """What a sensor feels while it is being handled is no evidence, for or against."""
        seen = None if is_suppressed else _SEEN[self.kind].get(verdict.decision.state)
        return verdict.decision.label if seen and self.kind == "fault" else seen

    def finding(self, verdict: Verdict) -> dict[str, Any]:
        return {key: value for key, value in verdict.fields().items() if key in _TELLING_FIELDS}


@dataclass(frozen=True)
class LimitRule:
    sensor: str
    region: str | None
    key: str
    limit: float
    timing: LimitAlarm
    kind: Kind = "limit"
    reads = Indicators

    @property
    def id(self) -> str:
        return ":".join(filter(None, (self.sensor, "limit", self.region, self.key)))

    @property
    def name(self) -> str:
        return f"{self.region}.{self.key}" if self.region else self.key

    @property
    def reason(self) -> str:
        return f"{self.region or ''} {self.key} is over {self.limit:g}".lstrip()

    @property
    def setting(self) -> str:
        region = f".regions.{self.region}" if self.region else ""
        return f"sensors.{self.sensor}{region}.limits.{self.key}"

    def seen_in(self, indicators: Indicators, *, was_seen: bool, is_suppressed: bool) -> Seen:
        """Also while alarms are suppressed, since the verdict heeds it."""
        values = self._by_channel(indicators)
        level = self.limit - self.timing.deadband * abs(self.limit) * was_seen
        if any(each is not None and each > level for each in values):
            return True
        return None if None in values else False

    def why_unjudged(self, indicators: Indicators) -> str:
        if self.region:
            return "it takes 30 s of unbroken frames"
        if self.key == "velocity_mm_s":
            return "the sensor is overloaded or has not settled"
        if self.key in indicators.values:
            return "its lines are out of range, too close together or too faint"
        return "the speed is not known, or is changing"

    def finding(self, indicators: Indicators) -> dict[str, Any]:
        return {
            "reason": self.reason,
            "value": max(each for each in self._by_channel(indicators) if each is not None),
            "limit": self.limit,
            "setting": self.setting,
        }

    def _by_channel(self, indicators: Indicators) -> list[float | None]:
        values = indicators.values
        if self.region:
            values = values.get("regions", {}).get(self.region, {})
        value = values.get(self.key)
        return value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Lapse:
    """Of one sensor's limits, at one of its verdicts."""

    reason: str | None = None
    """Which cannot be judged, and why. None if all can."""
    is_excused: bool = False
    """The machine is not known to run steadily, or the sensor has no signal."""


@dataclass(frozen=True)
class UnwatchedRule:
    sensor: str
    timing: Timing
    kind: Kind = "unwatched"
    reads = Lapse

    @property
    def id(self) -> str:
        return f"{self.sensor}:{self.kind}"

    def seen_in(self, lapse: Lapse, *, was_seen: bool, is_suppressed: bool) -> Seen:
        return None if is_suppressed or lapse.is_excused else lapse.reason is not None

    def finding(self, lapse: Lapse) -> dict[str, Any]:
        return {"reason": lapse.reason}


Rule = VerdictRule | LimitRule | UnwatchedRule


def rules_for(name: str, sensor: SensorConfig, config: AlarmsConfig) -> list[Rule]:
    limits = (
        {
            region: each.limits.model_dump(exclude_none=True)
            for region, each in sensor.regions.items()
        }
        if sensor.type == "thermal"
        else {"": sensor.limits}
    )
    return [
        *(VerdictRule(name, kind, getattr(config, kind)) for kind in _SEEN),
        *(
            LimitRule(name, region or None, key, limit, config.limit)
            for region, each in limits.items()
            for key, limit in each.items()
        ),
        *([UnwatchedRule(name, config.unwatched)] if any(limits.values()) else []),
    ]


def unjudged_reason(why_not: Mapping[str, str | None]) -> str:
    """Takes each limit's name, and why it cannot be judged unless it can."""
    names: dict[str, list[str]] = {}
    for name, why in why_not.items():
        if why:
            names.setdefault(why, []).append(name)
    return "; ".join(f"no value for the limit on {', '.join(e)}: {why}" for why, e in names.items())


def heeding_limits(
    verdict: Verdict, passed: list[LimitRule], unjudged: str | None = None
) -> Verdict:
    """A limit that is passed is a fault, whatever a model says or is still waiting for.

    One that cannot be judged leaves `healthy` without its evidence.
    """
    said = verdict.decision
    if unjudged and not passed and (said.state == State.HEALTHY or said == NO_MODEL):
        reason = "; ".join(filter(None, (said.reason, unjudged)))
        return replace(verdict, decision=Decision(State.SETTLING, reason=reason))
    if not passed or said.state == State.NO_SIGNAL:
        return verdict
    if said.state != State.FAULT:
        said = Decision(State.FAULT, "overheating" if passed[0].region else "over_limit", 1.0)
    return replace(verdict, decision=replace(said, reason="; ".join(e.reason for e in passed)))
