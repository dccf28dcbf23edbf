"""All of a machine's alarms. Each method returns the changes that it made."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gearwatch.alarms.alarm import Act, Alarm, AlarmState, Change, Period, What
from gearwatch.alarms.condition import Condition
from gearwatch.alarms.coverage import Coverage
from gearwatch.alarms.rules import Lapse, LimitRule, Rule, heeding_limits
from gearwatch.payloads import file_stamp
from gearwatch_models.errors import InputError
from gearwatch_models.verdict import Indicators, Verdict

_MOST_LISTED = 12
_LONGEST_STEP = 1.5  # of the usual interval: after a loss of signal, the time lost is no evidence
_LONGEST_LAPSE_INTERVAL_S = 10  # a rate needs four frames, however slow the camera


class Panel:
    def __init__(self, stored: Iterable[Alarm] = (), *, is_suppressed: bool = False) -> None:
        self.alarms = {alarm.id: alarm for alarm in stored}
        self.conditions: dict[str, Condition] = {}
        self.is_suppressed = is_suppressed
        self._rules: dict[str, list[Rule]] = {}
        self._coverage = Coverage()
        self._lapses: dict[str, Lapse] = {}

    def configure(self, rules: list[Rule], act: Act) -> list[Change]:
        """At the start and on a reload. Every alarm keeps its state, even without a rule."""
        changes = []
        self._rules = {}
        for rule in rules:
            self._rules.setdefault(rule.sensor, []).append(rule)
            alarm = self.alarms.setdefault(rule.id, Alarm(rule.id, rule.sensor, rule.kind))
            if rule.id not in self.conditions:
                self.conditions[rule.id] = Condition(rule.timing, holds=alarm.active)
                changes.append(Change(alarm, "restated", act))
            self.conditions[rule.id].timing = rule.timing
        self._coverage.configure(self._rules)
        return changes

    def remove_those_without_a_rule(self, act: Act) -> list[Change]:
        wanted = {rule.id for own in self._rules.values() for rule in own}
        gone = [self.alarms.pop(id_) for id_ in list(self.alarms) if id_ not in wanted]
        self.conditions = {id_: each for id_, each in self.conditions.items() if id_ in wanted}
        return [
            Change(replace(_cleared(alarm, act), acknowledged=True, shelved=None), "removed", act)
            for alarm in gone
        ]

    def observe(
        self, sensor: str, result: Any, at_s: float, unix_time: float, interval_s: float = 1
    ) -> list[Change]:
        """`at_s` is the sensor's signal time, which alone counts towards the delays.

        The result is a verdict or indicators, and `interval_s` how far apart its verdicts are.
        """
        changes = []
        if isinstance(result, Verdict):
            lapse = self._lapses[sensor] = self._coverage.lapse(sensor, result, at_s)
            counted_s = min(interval_s, _LONGEST_LAPSE_INTERVAL_S)
            changes = self.observe(sensor, lapse, at_s, unix_time, counted_s)
        for rule in self._rules[sensor]:
            if isinstance(result, rule.reads):
                condition, is_suppressed = self.conditions[rule.id], self.is_suppressed
                seen = rule.seen_in(result, was_seen=condition.holds, is_suppressed=is_suppressed)  # type: ignore[arg-type]
                if isinstance(rule, LimitRule) and isinstance(result, Indicators):
                    seen = self._coverage.completed(rule, seen, result, at_s)
                # A slow camera's usual wait for its next frame was no part of the loss.
                is_newly_lost = rule.kind == "lost" and seen and not condition.seen
                step_s = 1 if is_newly_lost else max(interval_s, 1)
                condition.observe(seen, at_s, _LONGEST_STEP * step_s)
                if not is_suppressed and (change := self._follow(rule, result, at_s, unix_time)):
                    changes.append(change)
        return changes

    def abnormal_states(self) -> dict[str, AlarmState]:
        states = {id_: self._state(alarm) for id_, alarm in self.alarms.items()}
        return {id_: state for id_, state in states.items() if state != "normal"}

    def limits_passed(self, sensor: str) -> list[LimitRule]:
        """Whatever is shelved or suppressed."""
        return [
            rule
            for rule in self._rules[sensor]
            if isinstance(rule, LimitRule) and self.conditions[rule.id].holds
        ]

    def heeding_limits(self, sensor: str, verdict: Verdict) -> Verdict:
        """Of the verdict that was last observed."""
        return heeding_limits(verdict, self.limits_passed(sensor), self._lapses[sensor].reason)

    @property
    def problem(self) -> str | None:
        """The limits that have long been unwatched, even if their alarm is shelved."""
        lapses = [
            f"{alarm.sensor}: {alarm.finding['reason']}"
            for alarm in self.alarms.values()
            if alarm.kind == "unwatched" and alarm.active
        ]
        return "; ".join(lapses) or None

    def acknowledge(self, id_: str, act: Act) -> list[Change]:
        """`all` is every alarm; no alarm's own id lacks a colon."""
        chosen = list(self.alarms.values()) if id_ == "all" else [self._find(id_)]
        return [
            self._put(replace(alarm, acknowledged=True), "acknowledged", act)
            for alarm in chosen
            if not alarm.acknowledged
        ]

    def reset(self, id_: str, act: Act) -> list[Change]:
        alarm = self._find(id_)
        if self.conditions[alarm.id].seen:
            raise InputError(f"the cause of {alarm.id} is still there. Acknowledge or shelve it")
        self.conditions[alarm.id].restart(holds=False)
        if not alarm.active and alarm.acknowledged:
            return []
        return [self._put(replace(_cleared(alarm, act), acknowledged=True), "reset", act)]

    def shelve(self, id_: str, seconds: float, act: Act) -> list[Change]:
        shelved = replace(self._find(id_), shelved=Period(act.at, act.at + seconds))
        return [self._put(shelved, "shelved", act)]

    def unshelve(self, id_: str, act: Act) -> list[Change]:
        alarm = self._find(id_)
        if not alarm.shelved:
            return []
        # What came and went on the shelf needs nobody now. What still stands must be seen again.
        back = replace(alarm, shelved=None, acknowledged=not alarm.active)
        return [self._put(back, "unshelved", act)]

    def expire(self, now: float) -> list[Change]:
        over = [
            each for each in self.alarms.values() if each.shelved and not each.shelved.covers(now)
        ]
        return [change for each in over for change in self.unshelve(each.id, Act(now))]

    def follow_clock(self, step_s: float, act: Act) -> list[Change]:
        """A shelve lasts as long as was asked, however the clock is set meanwhile."""
        return [
            self._put(replace(alarm, shelved=alarm.shelved.shifted(step_s)), "restated", act)
            for alarm in list(self.alarms.values())
            if alarm.shelved
        ]

    def suppress(self, act: Act, *, is_suppressed: bool) -> list[Change]:
        before = {id_: self._state(alarm) for id_, alarm in self.alarms.items()}
        self.is_suppressed = is_suppressed
        for id_, condition in self.conditions.items():
            if not is_suppressed and not condition.seen:
                # A latched alarm outlasts its cause, which must not come back with it.
                is_only_latched = condition.timing.latch and not condition.holds
                condition.restart(holds=self.alarms[id_].active and not is_only_latched)
        return [
            Change(alarm, "suppressed" if is_suppressed else "unsuppressed", act)
            for id_, alarm in self.alarms.items()
            if self._state(alarm) != before[id_]
        ]

    def _follow(self, rule: Rule, result: Any, at_s: float, unix_time: float) -> Change | None:
        alarm, condition = self.alarms[rule.id], self.conditions[rule.id]
        label = condition.seen if isinstance(condition.seen, str) else None
        named_for_s = at_s - condition.seen_since_s
        if alarm.active and not condition.holds and not rule.timing.latch:
            return self._put(_cleared(alarm, Act(unix_time)), "cleared", Act(unix_time))
        if not (condition.holds and condition.seen):
            return None
        if alarm.active:
            if label == alarm.finding.get("label") or named_for_s < rule.timing.on_delay_s:
                return None
            if label in alarm.labels:  # a model torn between two names must not ring for each turn
                renamed = replace(alarm, finding=rule.finding(result))
                return self._put(renamed, "renamed", Act(unix_time))
        raised = replace(
            alarm,
            active=True,
            acknowledged=False,
            event=f"{file_stamp(unix_time)}-{secrets.token_hex(3)}",
            finding=rule.finding(result),
            labels=(*alarm.labels, label) if label else (),
            raised_at=unix_time,
        )
        return self._put(raised, "raised", Act(unix_time))

    def _put(self, alarm: Alarm, what: What, act: Act) -> Change:
        self.alarms[alarm.id] = alarm
        return Change(alarm, what, act)

    def _state(self, alarm: Alarm) -> AlarmState:
        return alarm.state(is_suppressed=self.is_suppressed)

    def _find(self, id_: str) -> Alarm:
        if id_ not in self.alarms:
            some = sorted(self.alarms, key=lambda each: not self.alarms[each].active)
            listed = ", ".join(some[:_MOST_LISTED]) + ", …" * (len(some) > _MOST_LISTED)
            raise InputError(f"there is no alarm `{id_}`. There are: {listed}")
        return self.alarms[id_]


def _cleared(alarm: Alarm, act: Act) -> Alarm:
    return replace(alarm, active=False, labels=(), cleared_at=act.at) if alarm.active else alarm
