"""What the agent knows of one sensor at this moment. Only the main thread touches it."""

import time
from dataclasses import replace
from typing import Any

from gearwatch.config.machine import SensorConfig
from gearwatch.payloads import model_fields
from gearwatch.pipeline import health
from gearwatch.pipeline.feed import Feed
from gearwatch.pipeline.machine_verdict import Voice
from gearwatch.pipeline.setup import Setup
from gearwatch.pipeline.worker import Report, Worker
from gearwatch.store.tape import Tape
from gearwatch_models.verdict import Decision, State, Verdict

_STARTING = Decision(State.SETTLING, reason="starting")
_SILENT = Decision(State.NO_SIGNAL, reason="no data")
_ENDED = Decision(State.NO_SIGNAL, reason="the recording has ended")
_PAUSED = Decision(State.NO_SIGNAL, reason="the recording waits for messages to be delivered")
_TOO_OLD = Decision(State.NO_SIGNAL, reason="the data is too old: its source or the analysis lags")
_START_UP_S = 2.0
# Of the grace. A sensor that hovers at the limit would else flap. It leaves over a second, or a
# source that delivers once a second might never be heard again.
_CAUGHT_UP_SHARE = 0.85
_REPEAT_S = 1.0
_TROUBLE_SHOWS_S = 60.0


def _reassures(decision: Decision) -> bool:
    return decision.state < State.NO_SIGNAL


class Sensor:
    def __init__(self, worker: Worker, setup: Setup, feed: Feed) -> None:
        self.name, self.worker, self.feed = worker.name, worker, feed
        self.origin = feed.source.origin
        self.config: SensorConfig = setup.config
        self.setup = setup
        """That of the last report."""
        self.tape = Tape()
        self.decision = _STARTING
        self.rpm: float | None = None
        self.has_ended = False
        self.clock_s = 0.0
        """Signal time, which also runs on while there is no signal. Alarm delays count this."""
        self._silent_s = 0.0
        self._cause: health.Cause | None = None
        self._taken_at: float | None = None
        self._verdict_count = 0
        self._heard_at = time.monotonic()
        self._expires_at = self._heard_at + setup.patience_s + _START_UP_S

    @property
    def voice(self) -> Voice:
        return Voice(self.name, self.decision, self.config.required)

    @property
    def has_answered(self) -> bool:
        """Its source has given data or failed for now, so it will not refuse its settings."""
        return self.worker.has_answered or self.has_ended

    def unless_expired(self, report: Report) -> Report:
        """Old data, wherever it has waited, can show a fault but not that all is well now."""
        verdict = report.result
        if report.taken_at is None or not isinstance(verdict, Verdict):
            return report
        has_lapsed = self.is_overdue or self.decision in (_SILENT, _TOO_OLD)
        most_s = _CAUGHT_UP_SHARE * report.setup.grace_s if has_lapsed else report.setup.patience_s
        if _reassures(verdict.decision) and time.monotonic() - report.taken_at >= most_s:
            return replace(report, result=replace(verdict, decision=_TOO_OLD), cause="too_slow")
        return report

    def hear(self, report: Report) -> None:
        """Before its result is acted on."""
        now = time.monotonic()
        for piece in report.pieces:
            silent_s = self._silent_s
            self.tape.add(replace(piece, end_s=piece.end_s + silent_s) if silent_s else piece)
        if report.signal_s is None:
            silent_s = 0 if self.feed.is_held_back else now - self._heard_at  # that is no loss
            self._silent_s += silent_s
            self.clock_s += silent_s
        else:
            self.clock_s = report.signal_s + self._silent_s
        self.setup, self._heard_at = report.setup, now
        if isinstance(report.result, Verdict):
            self._cause, self.rpm = report.cause, getattr(report.result, "rpm", None)
            self._taken_at = report.taken_at

    def say(self, decision: Decision) -> None:
        self.decision = decision
        self._verdict_count += 1
        is_lost = decision.state == State.NO_SIGNAL
        since = self._taken_at if self._taken_at and _reassures(decision) else time.monotonic()
        self._expires_at = since + (_REPEAT_S if is_lost else self.setup.patience_s)

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() >= self._expires_at

    def overdue_report(self) -> Report | None:
        """What to say for a sensor that has gone quiet: a stale verdict must not stand."""
        if not self.is_overdue:
            return None
        if self.decision.state == State.NO_SIGNAL:
            decision, cause = self.decision, self._cause
        elif self.feed.is_held_back:
            decision, cause = _PAUSED, "no_data"
        else:
            decision, cause = _ENDED if self.has_ended else _SILENT, "no_data"
        return Report(self.worker, self.setup, time.time(), Verdict(0.0, decision), cause=cause)

    def identity(self) -> dict[str, Any]:
        return {**model_fields(self.setup.model), "source": self.origin}

    def condition(self, *, in_maintenance: bool) -> dict[str, Any]:
        """The part of its status whose every change is published."""
        note = self.setup.model.runtime.note if self.setup.model else None
        own = self._health(in_maintenance=in_maintenance)
        return {**vars(own), **self.identity(), "runtime_note": note}

    def _health(self, *, in_maintenance: bool) -> health.Health:
        if in_maintenance:
            return health.IN_MAINTENANCE
        if self.decision.state == State.NO_SIGNAL:
            return health.without_signal(self.decision.reason, self._cause)
        if self.decision is _STARTING:
            return health.STARTING
        if self.feed.timekeeper.is_off:
            return health.RATE_IS_OFF
        trouble = self.worker.last_trouble
        if trouble and time.monotonic() - trouble[1] < _TROUBLE_SHOWS_S:
            return health.after_trouble(trouble[0])
        return health.NORMAL

    def counters(self) -> dict[str, int]:
        gaps, mailbox = dict(self.worker.gap_counts), self.worker.mailbox
        return {
            "verdicts": self._verdict_count,
            "gaps": sum(gaps.values()),
            "overflows": gaps.get("overflow", 0),
            "samples_dropped": mailbox.dropped_samples,
            "windows_skipped": round(mailbox.dropped_s / self.setup.interval_s),
            "frames_dropped": mailbox.dropped_frames,
        }
