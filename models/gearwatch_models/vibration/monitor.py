"""One unbroken stream of an accelerometer, turned into verdicts with evidence, and indicators."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.model import Model
from gearwatch_models.verdict import Decision, Indicators, State, Verdict
from gearwatch_models.vibration.analyser import Finding, VibrationAnalyser
from gearwatch_models.vibration.physics.analyst import Analyst
from gearwatch_models.vibration.physics.buffer import LONGEST_SPAN_S, whole_seconds
from gearwatch_models.vibration.physics.comparison import Comparison
from gearwatch_models.vibration.physics.drivetrain import Drivetrain
from gearwatch_models.vibration.physics.evidence import Change
from gearwatch_models.vibration.physics.normals import Normals
from gearwatch_models.vibration.physics.plots import Spectra
from gearwatch_models.vibration.physics.running import Overruler, SpeedLog
from gearwatch_models.vibration.physics.tacho import Tacho
from gearwatch_models.vibration.windows import SignalFormat, Window

SpeedSource = Literal["tacho", "told", "spectrum"]

NO_MODEL = Decision(State.SETTLING, reason="this sensor has no model yet")
_TICKS_PER_SECOND = 4
_SAME_TIME_S = 1e-7
_SLOWEST_RPM = 5  # a drive's reading of a shaft at rest is seldom exactly zero
# A machine plainly still runs at this share of its running level. A model's level for `stopped`
# is a tenth of the quietest that it has learnt.
_VIBRATING_SHARE, _RUNNING_OVER_STOPPED = 0.3, 10
_DOUBTED_SPEED = "the speed reads zero, but the machine vibrates"


@dataclass(frozen=True, slots=True)
class ExplainedVerdict(Verdict):
    rpm: float | None = None
    evidence: tuple[Change, ...] = ()

    def fields(self) -> dict[str, Any]:
        evidence = [change.fields() for change in self.evidence]
        return Verdict.fields(self) | {"rpm": self.rpm, "evidence": evidence}


Result = ExplainedVerdict | Indicators


@dataclass(frozen=True, slots=True)
class _Tick:
    end_s: float
    rpm: float | None
    source: SpeedSource
    second: Window | None
    """The one that ends with it."""


Cut = tuple[list[_Tick], list[Window]]
Examined = tuple[list[_Tick], list[Finding]]


class _Ticker:
    """Reads the speed at fixed sample counts, so that the blocks have no say in it."""

    def __init__(self, signal: SignalFormat, pulses_per_turn: float) -> None:
        self._rate_hz, self._seconds = signal.rate_hz, whole_seconds(signal)
        self._tacho = Tacho(signal.rate_hz, pulses_per_turn)
        self._pulses: list[Floats] = []
        self._sample_count = self._tick_count = 0

    def push(self, samples: Floats, tacho: Floats | None, rpm: float | None) -> list[_Tick]:
        seconds, ticks = iter(self._seconds.push(samples)), []
        start, done = self._sample_count, 0
        self._sample_count += len(samples)
        while (end := self._next_end()) <= self._sample_count:
            self._tick_count += 1
            second = None if self._tick_count % _TICKS_PER_SECOND else next(seconds)
            speed: tuple[float | None, SpeedSource] = (rpm, "told")
            if tacho is not None:
                pulses = np.concatenate([*self._pulses, tacho[done : end - start]])
                speed, done = (self._tacho.push(pulses), "tacho"), end - start
            self._pulses = []
            ticks.append(_Tick(end / self._rate_hz, *speed, second))
        if tacho is not None:
            self._pulses.append(tacho[done:])
        return ticks

    def samples_until_due(self) -> int:
        return self._seconds.samples_until_due()

    def _next_end(self) -> int:
        return (self._tick_count + 1) * round(self._rate_hz) // _TICKS_PER_SECOND


class VibrationMonitor:
    """Live input and files both come through here.

    Without `with_indicators` it gives the same verdicts, and does only the work that they need.
    Evidence is measured against the model's own normals, unless others are given. It costs
    about as much as the model does, and `explains` can leave it out of some verdicts.
    """

    def __init__(
        self,
        model: Model | None,
        signal: SignalFormat,
        drivetrain: Drivetrain | None = None,
        normals: Normals | None = None,
        *,
        with_indicators: bool = True,
        explains: Callable[[float, Decision], bool] = lambda _offset_s, _decision: True,
    ) -> None:
        self._analyser = VibrationAnalyser(model, signal) if model else None
        self._with_indicators, self._explains = with_indicators, explains
        self._ticker = _Ticker(signal, (drivetrain or Drivetrain()).tacho_pulses_per_turn)
        self._speed = SpeedLog(LONGEST_SPAN_S)
        self._source: SpeedSource = "told"
        self._overruler = Overruler(self._speed)
        normals = normals or (model.bundle.normals if model else None)
        self._analyst = Analyst(signal, drivetrain, normals, self._speed)
        spec = model.bundle.manifest.input if model else None
        self._running_rms = math.inf
        if isinstance(spec, VibrationInput):
            gain = spec.gain_for(signal.scale_g)
            self._running_rms = _RUNNING_OVER_STOPPED * spec.stopped_rms / gain
        self._ticks: deque[_Tick] = deque()
        self._has_had_a_second = False
        self._early: list[tuple[Verdict, Decision]] = []

    def push(
        self, samples: Floats, *, tacho: Floats | None = None, rpm: float | None = None
    ) -> list[Result]:
        """Takes float32 (samples, channels), which the caller must not change afterwards.

        `tacho` is the pulse channel's (samples,) over the same time. Without one, `rpm` is the
        speed told from outside for this block, or None when that is unknown or stale.
        """
        return self.decide(self.examine(self.cut(samples, tacho, rpm)))

    def cut(self, samples: Floats, tacho: Floats | None, rpm: float | None) -> Cut:
        """This and the next two stages of `push` share no state, so each may have a thread."""
        told_rpm = abs(rpm) if rpm is not None and math.isfinite(rpm) else None
        if told_rpm and told_rpm < _SLOWEST_RPM:
            told_rpm = 0.0
        ticks = self._ticker.push(samples, tacho, told_rpm)
        return ticks, self._analyser.cut(samples) if self._analyser else []

    def examine(self, cut: Cut) -> Examined:
        ticks, windows = cut
        return ticks, self._analyser.examine(windows) if self._analyser else []

    def decide(self, examined: Examined) -> list[Result]:
        ticks, findings = examined
        self._ticks += ticks
        if self._analyser:
            return self._judge(self._analyser.decide(findings))
        return self._catch_up(math.inf)

    def samples_until_due(self) -> int:
        """Fewer samples than this give no result, so a caller may gather them. At least 1."""
        return (self._analyser or self._ticker).samples_until_due()

    def finish(self) -> list[Result]:
        results = self._judge(self._analyser.finish()) if self._analyser else []
        return results + self._catch_up(math.inf) + self._release_early()

    def evidence(self) -> tuple[Change, ...]:
        """What has moved lately, whatever the verdict."""
        return self._analyst.evidence()

    def spectra(self) -> Spectra | None:
        """An overview of the seconds that the indicators are read from. None without any."""
        return self._analyst.spectra()

    def comparison(self, channel: int) -> Comparison | None:
        """Of the seconds that the evidence is read from. The channel is counted from 0."""
        return self._analyst.comparison(channel)

    def _judge(self, verdicts: list[Verdict]) -> list[Result]:
        results: list[Result] = []
        for verdict in verdicts:
            # The resampler lags, so ticks wait for the verdicts that come before them.
            results += self._catch_up(verdict.offset_s + _SAME_TIME_S)
            decision = self._overruled(verdict)
            if self._early or (decision.state >= State.UNKNOWN and not self._has_had_a_second):
                # Evidence needs a second of signal, and a file may have no more than that.
                self._early.append((verdict, decision))
            else:
                results.append(self._explained(verdict, decision))
        return results

    def _catch_up(self, offset_s: float) -> list[Result]:
        results: list[Result] = []
        while self._ticks and self._ticks[0].end_s <= offset_s:
            tick = self._ticks.popleft()
            self._speed.note_speed(tick.end_s, tick.rpm)
            self._source = tick.source
            if tick.second:
                results += self._hear(tick.second)
        return results

    def _hear(self, second: Window) -> list[Result]:
        self._has_had_a_second = True
        if second.defect:
            self._analyst.forget()
        else:
            self._analyst.hear(second.samples)
        results = self._release_early()
        if not self._analyser:
            results.append(self._without_model(second))
        if self._with_indicators and not second.defect:
            results.append(
                Indicators(second.end_s, self._analyst.indicators() | self._speed_fields())
            )
        return results

    def _release_early(self) -> list[Result]:
        early, self._early = self._early, []
        return [self._explained(verdict, decision) for verdict, decision in early]

    def _without_model(self, second: Window) -> ExplainedVerdict:
        if self._speed.rpm and not self._speed.is_changing and not second.defect:
            self._running_rms = self._analyst.rms or self._running_rms
        lost = Decision(State.NO_SIGNAL, reason=second.defect) if second.defect else None
        verdict = Verdict(second.end_s, lost or NO_MODEL)
        return self._explained(verdict, self._overruled(verdict))

    def _overruled(self, verdict: Verdict) -> Decision:
        state = verdict.decision.state
        # Only a running machine is like anything that a model has learnt.
        is_at_rest = (
            self._speed.rpm == 0
            and state not in (State.HEALTHY, State.FAULT)
            and (state == State.STOPPED or not self._vibrates())
        )
        return self._overruler.decide(verdict.offset_s, verdict.decision, is_at_rest=is_at_rest)

    def _vibrates(self) -> bool:
        rms = self._analyst.rms
        return rms is None or rms >= _VIBRATING_SHARE * self._running_rms

    def _explained(self, verdict: Verdict, decision: Decision) -> ExplainedVerdict:
        is_due = decision.state >= State.UNKNOWN and self._explains(verdict.offset_s, decision)
        evidence = self.evidence() if is_due else ()
        rpm = self._speed.rpm if decision.state == State.STOPPED else self._rpm()
        bands = verdict.bands if decision is verdict.decision else None
        return ExplainedVerdict(verdict.offset_s, decision, verdict.score, bands, rpm, evidence)

    def _rpm(self) -> float | None:
        if self._speed.rpm == 0 and not self._vibrates():
            return 0.0
        rpm = self._speed.rpm or self._analyst.fitted_rpm
        return rpm and round(rpm, 1)

    def _speed_fields(self) -> dict[str, Any]:
        rpm = self._rpm()
        source = "spectrum" if rpm and not self._speed.rpm else self._source
        speed = {"rpm": rpm, "rpm_from": None if rpm is None else source}
        return speed | ({"rpm_note": _DOUBTED_SPEED} if self._speed.rpm == 0 != rpm else {})
