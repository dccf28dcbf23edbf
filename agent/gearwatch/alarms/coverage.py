"""Follows which limits cannot be judged, and whether a stop explains that."""

from gearwatch.alarms.condition import Seen
from gearwatch.alarms.motion import Motion
from gearwatch.alarms.rules import Lapse, LimitRule, Rule, unjudged_reason
from gearwatch_models.verdict import Indicators, State, Verdict

_OVERDUE_S = 3.0  # indicators come once a second, or with each frame of a slower camera
_STOPPED_SHARE = 0.1  # of the RMS, as for a model's `stopped`
_NOT_YET = "it has not been measured yet"
_UNMEASURED = "no second of the signal is fit to measure"


class Coverage:
    def __init__(self) -> None:
        self._motion = Motion()
        self._limits: dict[str, list[LimitRule]] = {}
        self._measured_at_s: dict[str, float] = {}
        self._why_not: dict[str, str | None] = {}
        self._loudest_while_over: dict[str, float] = {}

    def configure(self, rules: dict[str, list[Rule]]) -> None:
        self._motion.keep_only(rules)
        self._limits = {
            sensor: [each for each in own if isinstance(each, LimitRule)]
            for sensor, own in rules.items()
        }
        self._why_not = {
            each.id: self._why_not.get(each.id, _NOT_YET)
            for own in self._limits.values()
            for each in own
        }

    def completed(self, limit: LimitRule, seen: Seen, indicators: Indicators, at_s: float) -> Seen:
        """A machine at rest is under its limits on vibration, though its lines have no value."""
        self._measured_at_s[limit.sensor] = at_s
        self._why_not[limit.id] = limit.why_unjudged(indicators) if seen is None else None
        if limit.region:
            return seen
        rms, loudest = max(indicators.values["rms"]), self._loudest_while_over.get(limit.id, 0)
        if seen is not None:
            self._loudest_while_over[limit.id] = max(rms, loudest) if seen else 0
            return seen
        runs = self._motion.runs(limit.sensor)
        # Without a model or a measured speed, only the fall in level shows a stop.
        is_at_rest = rms < _STOPPED_SHARE * loudest if runs is None else not runs
        return False if is_at_rest else None

    def lapse(self, sensor: str, verdict: Verdict, at_s: float) -> Lapse:
        self._motion.hear(sensor, verdict)
        if not (limits := self._limits[sensor]):
            return Lapse()
        # A sensor that a reload has replaced counts its time from zero again.
        self._measured_at_s[sensor] = min(self._measured_at_s.get(sensor, at_s), at_s)
        is_overdue = at_s - self._measured_at_s[sensor] > _OVERDUE_S
        why_not = {e.name: _UNMEASURED if is_overdue else self._why_not[e.id] for e in limits}
        if not any(why_not.values()):
            return Lapse()
        has_signal = verdict.decision.state != State.NO_SIGNAL
        is_due = has_signal if limits[0].region else bool(self._motion.runs(sensor))
        return Lapse(unjudged_reason(why_not), is_excused=not is_due)
