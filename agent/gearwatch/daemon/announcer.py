"""Puts what the agent knows into the published topics, each when it is due."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from gearwatch import __version__
from gearwatch.alarms.alarm import AlarmState, Change
from gearwatch.daemon import systemd
from gearwatch.daemon.desk import Desk
from gearwatch.daemon.recorder import Recorder
from gearwatch.outputs.base import Message, Output
from gearwatch.payloads import SCHEMA, VERDICT_EVERY_S, utc_text
from gearwatch.pipeline.machine_verdict import agreement, is_degraded, machine_decision
from gearwatch.pipeline.pipeline import Pipeline
from gearwatch.pipeline.sensor import Sensor
from gearwatch.sources.base import Origin
from gearwatch_models.verdict import Decision, Indicators, State, Verdict
from gearwatch_models.vibration.physics.plots import Spectra

log = logging.getLogger(__name__)

_STATUS_EVERY_S = 10.0
_LEAST_REAL_FIRST: tuple[Origin, ...] = ("simulated", "replay", "live")


def last_will(machine: str, run: str) -> Message:
    header = {"schema": SCHEMA, "machine": machine, "run": run}
    return Message("status", {**header, "online": False, "reason": "connection lost"}, True)


class _Cadence:
    """Due on every change, and otherwise at a steady beat."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._beat_at = -math.inf
        self._gist: object = None

    def is_due(self, gist: object) -> bool:
        now = time.monotonic()
        is_due = gist != self._gist or now >= self._beat_at
        if now >= self._beat_at:
            is_on_time = now < self._beat_at + self._period_s
            self._beat_at = (self._beat_at if is_on_time else now) + self._period_s
        self._gist = gist
        return is_due


class Announcer:
    def __init__(
        self,
        machine: str,
        run: str,
        output: Output,
        pipeline: Pipeline,
        desk: Desk,
        recorder: Recorder,
        problems: Callable[[], dict[str, str]],
    ) -> None:
        self.machine_decision = Decision(State.SETTLING)
        self._machine, self._run, self._output = machine, run, output
        self._pipeline, self._desk, self._recorder = pipeline, desk, recorder
        self._problems = problems
        self._sent: Counter[str] = Counter()
        self._verdicts, self._statuses = _Cadence(VERDICT_EVERY_S), _Cadence(_STATUS_EVERY_S)
        self._twin: str | None = None
        self._summary = ""

    @property
    def _sensors(self) -> list[Sensor]:
        return list(self._pipeline.sensors.values())

    @property
    def has_broker(self) -> bool:
        return self._output.is_connected

    def indicators(self, sensor: Sensor, unix_time: float, indicators: Indicators) -> None:
        passed = [rule.name for rule in self._desk.panel.limits_passed(sensor.name)]
        fields = {**indicators.values, "over_limit": passed, "source": sensor.origin}
        self._publish("indicators", unix_time, fields, sensor=sensor)

    def spectra(self, sensor: Sensor, unix_time: float, spectra: Spectra) -> None:
        fields = {**spectra.fields(), "source": sensor.origin}
        self._publish("spectrum", unix_time, fields, sensor=sensor)

    def verdict(self, sensor: Sensor, unix_time: float, verdict: Verdict) -> None:
        before, now = sensor.decision, verdict.decision
        sensor.say(now)
        fields = {"rpm": None, **verdict.fields(), **sensor.identity()}
        self._publish("verdict", unix_time, {**fields, "tags": self._desk.tags}, sensor=sensor)
        if (before.state, before.label, before.reason) != (now.state, now.label, now.reason):
            mark = " [simulated]" if sensor.origin == "simulated" else ""
            log.info("%s: %s%s", sensor.name, now, mark)
            self.machine_news()

    def alarm(self, change: Change) -> None:
        alarm, act = change.alarm, change.act
        sensor = self._pipeline.sensors.get(alarm.sensor)
        fields = {
            **alarm.fields(is_suppressed=self._desk.panel.is_suppressed),
            "change": change.what,
            "by": act.by,
            "note": act.note,
            "source": sensor.origin if sensor else None,
            "tags": self._desk.tags,
        }
        # A restatement may be all that tells of a change that a crash cut short.
        is_news = change.what != "restated" or alarm.event is not None
        topic = f"alarm/{alarm.id}"
        self._publish(topic, act.at, fields, retained=True, durable=is_news)
        if change.what == "removed":
            self._output.publish(Message(topic, {}, retained=True))

    def reply(self, fields: dict[str, Any]) -> None:
        self._publish("command/result", time.time(), fields)

    def machine_news(self) -> None:
        """Publishes the status and the machine's verdict, if they have changed or are due."""
        twin = self._output.report().get("other_agent")
        if twin and not self._twin:
            log.warning("another agent (run %s) publishes as `%s`", twin, self._machine)
        self._twin = twin
        work, sensors = self._desk.maintenance, self._sensors
        conditions = [each.condition(in_maintenance=work is not None) for each in sensors]
        if self._statuses.is_due((conditions, twin, work, self._problems())):
            self.status()
        if any(e.decision.state != State.NO_SIGNAL and e.is_overdue for e in sensors):
            return  # the agent has stood still; the next tick withdraws what that sensor said
        said = [(each.name, each.decision.state, each.decision.label) for each in sensors]
        alarms = self._desk.panel.abnormal_states()
        if self._verdicts.is_due((said, work, self._desk.tags, alarms)):
            self._machine_verdict(alarms)

    def status(self, *, offline_because: str | None = None) -> None:
        self._publish("status", time.time(), self.status_fields(offline_because), retained=True)

    def status_fields(self, offline_because: str | None = None) -> dict[str, Any]:
        sensors = {
            each.name: {
                "type": each.config.type,
                **each.condition(in_maintenance=self._desk.maintenance is not None),
                "measured_rate_hz": each.feed.timekeeper.measured_rate_hz,
                "counters": each.counters(),
            }
            for each in self._sensors
        }
        report = self._output.report()
        return {
            "online": offline_because is None,
            "reason": offline_because,
            "version": __version__,
            "maintenance": self._desk.maintenance_fields(),
            "problems": self._problems(),
            "sensors": sensors,
            **report,
            "counters": report.get("counters", {}) | self._recorder.counters(),
        }

    def _machine_verdict(self, alarms: dict[str, AlarmState]) -> None:
        sensors = self._sensors
        voices = [each.voice for each in sensors]
        self.machine_decision = machine_decision(voices)
        summary = "; ".join([str(self.machine_decision), *self._problems().values()])
        if summary != self._summary:
            systemd.status(summary)
        self._summary = summary
        fields = {
            **self.machine_decision.fields(),
            "agreement": agreement(voices),
            "degraded": is_degraded(voices),
            "maintenance": self._desk.maintenance is not None,
            "sensors": {
                each.sensor: {**each.decision.fields(), "required": each.required}
                for each in voices
            },
            "alarms": alarms,  # here they expire with the verdict, which their topics cannot
            "source": min((each.origin for each in sensors), key=_LEAST_REAL_FIRST.index),
            "rpm": next((each.rpm for each in sensors if each.rpm is not None), None),
            "tags": self._desk.tags,
        }
        self._publish("verdict", time.time(), fields)

    def _publish(
        self,
        topic: str,
        unix_time: float,
        fields: dict[str, Any],
        *,
        sensor: Sensor | None = None,
        retained: bool = False,
        durable: bool = False,
    ) -> None:
        header: dict[str, Any] = {"schema": SCHEMA, "machine": self._machine}
        if sensor:
            topic, header["sensor"] = f"sensor/{sensor.name}/{topic}", sensor.name
        header |= {"run": self._run, "seq": self._sent[topic], "time": utc_text(unix_time)}
        self._sent[topic] += 1
        self._output.publish(Message(topic, header | fields, retained, durable))
