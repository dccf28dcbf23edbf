"""How the shaft has been turning, and what that does to a model's decision."""

import math
from collections import deque

from gearwatch_models.verdict import Decision, State

# A ramp moves the speed by this share within this time, which a model also needs to catch up.
_RAMP_SHARE, _RAMP_SPAN_S = 0.03, 2.0
# In a noisy reading it must also leave the noise, and is given up to this long to do so.
_LONGEST_RAMP_SPAN_S = 5.0
# Noise spans this many times its larger jolts. Anything wider or slower is the shaft's own doing.
_JOLTS_PER_SPAN, _WIDEST_NOISE_SHARE, _LONGEST_JOLT_S = 3.2, 0.15, 10.0
_KEPT_JOLTS, _JOLT_MEMORY_S = 32, 600.0
_STEADY_AGAIN_S, _WOBBLE_REVERSALS = 10.0, 2
_STANDING_S, _LONGEST_HIDDEN_S = 3.0, 60.0

_AT_REST = Decision(State.STOPPED, reason="the shaft's speed is zero")
_RAMPING = Decision(State.SETTLING, reason="the speed is changing")
_DEAF = Decision(State.NO_SIGNAL, reason="the shaft turns, but the sensor is silent")


class _Noise:
    """Of a speed reading. A ramp goes one way; noise and a drive's last digit jolt to and fro."""

    def __init__(self) -> None:
        self._rpm = self._step_rpm = self._stepped_at_s = 0.0
        self._jolts: deque[tuple[float, float]] = deque(maxlen=_KEPT_JOLTS)
        self.span_rpm = 0.0

    def note(self, offset_s: float, rpm: float) -> None:
        if step_rpm := rpm - self._rpm:
            jolt_rpm = min(abs(step_rpm), abs(self._step_rpm))
            is_back = step_rpm * self._step_rpm < 0
            is_brief = offset_s - self._stepped_at_s <= _LONGEST_JOLT_S
            if is_back and is_brief and jolt_rpm <= _WIDEST_NOISE_SHARE * rpm:
                self._jolts.append((offset_s, jolt_rpm))
            self._rpm, self._step_rpm, self._stepped_at_s = rpm, step_rpm, offset_s
        sizes_rpm = sorted([size for at_s, size in self._jolts if offset_s - at_s < _JOLT_MEMORY_S])
        # The largest may have been a real change that was taken back.
        self.span_rpm = _JOLTS_PER_SPAN * sizes_rpm[-2] if len(sizes_rpm) > 1 else 0.0


class SpeedLog:
    def __init__(self, longest_span_s: float) -> None:
        self._longest_span_s = longest_span_s
        self._readings: deque[tuple[float, float]] = deque()
        self._noise = _Noise()
        self._changed_at_s, self._trend, self._reversals = -math.inf, 0, 0
        self._shifted_at_s = -math.inf
        self._now_s = 0.0
        self.rpm: float | None = None
        self.is_changing = False

    @property
    def is_wobbling(self) -> bool:
        return self._reversals >= _WOBBLE_REVERSALS

    def note_speed(self, offset_s: float, rpm: float | None) -> None:
        self.rpm, self._now_s = rpm, offset_s
        if rpm is not None:
            self._readings.append((offset_s, rpm))
            self._noise.note(offset_s, rpm)
        while self._readings and self._readings[0][0] <= offset_s - self._longest_span_s:
            self._readings.popleft()
        share = self._ramp_share()
        recent = self._since(min(_RAMP_SPAN_S * share / _RAMP_SHARE, _LONGEST_RAMP_SPAN_S) + 1e-3)
        is_moving = bool(recent) and max(recent) - min(recent) > share * max(recent)
        if is_moving:
            self._note_change(1 if recent.index(max(recent)) > recent.index(min(recent)) else -1)
        self.is_changing = is_moving or offset_s - self._shifted_at_s <= _RAMP_SPAN_S

    def note_shift(self, trend: int) -> None:
        """A change of speed that the spectrum shows, up (1) or down (-1)."""
        self._note_change(trend)
        self._shifted_at_s, self.is_changing = self._now_s, True

    def mean_rpm(self, span_s: float) -> float | None:
        recent = self._since(span_s - 1e-3)
        return sum(recent) / len(recent) if self.rpm else None

    def _ramp_share(self) -> float:
        noise_share = self._noise.span_rpm / self.rpm if self.rpm else 0.0
        return min(max(noise_share, _RAMP_SHARE), _WIDEST_NOISE_SHARE)

    def _since(self, span_s: float) -> list[float]:
        return [rpm for offset_s, rpm in self._readings if offset_s >= self._now_s - span_s]

    def _note_change(self, trend: int) -> None:
        is_new_spell = self._now_s - self._changed_at_s > _STEADY_AGAIN_S
        self._reversals = 0 if is_new_spell else self._reversals + (trend != self._trend)
        self._changed_at_s, self._trend = self._now_s, trend


class Overruler:
    """The speed may explain a model's decision away, but never hides trouble for long."""

    def __init__(self, speed: SpeedLog) -> None:
        self._speed = speed
        self._last_s = self._hidden_s = self._shown_s = 0.0

    def decide(self, offset_s: float, decision: Decision, *, is_at_rest: bool) -> Decision:
        elapsed_s, self._last_s = offset_s - self._last_s, offset_s
        state, speed = decision.state, self._speed
        is_ramp = speed.is_changing and not speed.is_wobbling
        if state in (State.HEALTHY, State.STOPPED) or is_at_rest:
            self._hidden_s = self._shown_s = 0.0
        if state == State.NO_SIGNAL:
            return decision
        if is_at_rest:
            return _AT_REST
        if state == State.STOPPED:
            return (_RAMPING if is_ramp else _DEAF) if speed.rpm else decision
        if state < State.UNKNOWN:
            return _RAMPING if speed.is_changing else decision
        is_excusable = self._shown_s < _STANDING_S and self._hidden_s < _LONGEST_HIDDEN_S
        if is_ramp and is_excusable:
            self._hidden_s += elapsed_s
            return _RAMPING
        self._shown_s += elapsed_s
        return decision
