"""The rate that a step or a time column states, and the gaps in such a column."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from gearwatch_calibration.recordings.contents import Axis, Chunk, Contents, Rate, Signal
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError

log = logging.getLogger(__name__)

SLOWEST_HZ = 100
"""A number without a unit that would mean a lower rate is in some other unit."""
UNSET_STEP = 1.0
"""What LabVIEW writes for a waveform that was given no timing."""
_FASTEST_HZ = 1e7
_USUAL_RATES_HZ = np.unique(
    [odd * 2.0**twos * 5**fives for odd in (1, 3, 441) for twos in range(21) for fives in range(8)]
)
_HEAD_ROWS = 2**17
_HALF_A_DAY_S = 43_200
_MOST_DRIFT, _MOST_DISAGREEMENT = 0.002, 0.01


def rate_of_step(step_s: float, error_s: float = 0) -> Rate:
    """A step of 0.000977 s is 1024 Hz: the nearest converter's rate that would be written so."""
    exact_hz, slack = 1 / step_s, max(error_s / step_s, 1e-7)
    usual_hz = _USUAL_RATES_HZ[np.abs(_USUAL_RATES_HZ - exact_hz).argmin()]
    fitting = (hz for hz in (usual_hz, round(exact_hz)) if abs(hz - exact_hz) <= slack * hz)
    return Rate(float(next(fitting, exact_hz)), slack)


class Timing:
    """Of one signal. Its rate comes from the start of the file; the rest is checked when read."""

    def __init__(self, path: Path, contents: Contents, signal: Signal, given_hz: float | None):
        self._path, self._given_hz, self._axis = path, given_hz, signal.axis
        self._step = 0.0
        self.columns = list(signal.axis.columns) if signal.axis else []
        self.doubt = "it does not state its sample rate"
        rate = self._with_axis(contents, signal.axis, signal.rate) if signal.axis else signal.rate
        fits = rate and given_hz and abs(given_hz - rate.hz) <= rate.slack * given_hz
        self.rate_hz = rate.hz if rate and not fits else given_hz

    def checked(self, chunks: Iterable[Chunk]) -> Iterator[Floats]:
        """Takes chunks that end with `columns`, and gives them without."""
        last, width, step = np.empty(0), len(self.columns), self._step
        for chunk in chunks:
            if self._axis and step:
                times = np.append(last, chunk.values[:, -width:] @ self._axis.factors)
                if gap := _find_gap(times, step, self._axis):
                    problem = self._gap_error(chunk.place(gap[0] - len(last)), gap[1])
                    if not self._given_hz:
                        raise problem
                    log.warning("%s: %s", self._path, str(problem).partition(". ")[0])
                    step = 0.0
                last = times[-1:]
            yield chunk.values[:, : -width or None]

    def _with_axis(self, contents: Contents, axis: Axis, stated: Rate | None) -> Rate | None:
        head: list[Chunk] = []
        for chunk in contents.chunks(self.columns):
            head.append(chunk)
            if sum(len(each.values) for each in head) >= _HEAD_ROWS:
                break
        times = np.concatenate([each.values @ axis.factors for each in head])
        steps = _steps(times, axis)
        if np.count_nonzero(steps) < min(2, len(steps) or 1):
            self.doubt = "its time column is too coarse to give the sample rate"
            return stated
        rate = _fitted_rate(steps)
        if gap := _find_gap(times, 1 / rate.hz, axis):
            # A rate that was given settles it, unless it is plainly meant for other files.
            usual = steps[(steps >= 0) & (steps <= 3 * np.median(np.abs(steps[steps != 0])))]
            rate = Rate(1 / usual.mean() if usual.any() else rate.hz, slack=0.1)
            is_seconds = axis.is_seconds or SLOWEST_HZ <= rate.hz <= _FASTEST_HZ
            if not self._given_hz or (is_seconds and abs(rate.hz / self._given_hz - 1) > 0.1):
                raise self._gap_error(_place(head, gap[0]), gap[1])
        self._step = 1 / rate.hz
        if not axis.is_seconds and not SLOWEST_HZ <= rate.hz <= _FASTEST_HZ:
            self.doubt = f"its rows are {self._step:g} apart, but it does not say in what unit"
            return stated
        if not stated:
            return rate
        if abs(stated.hz / rate.hz - 1) <= _MOST_DISAGREEMENT + stated.slack + rate.slack:
            return min(stated, rate, key=lambda each: each.slack)
        if not axis.is_seconds:
            return stated
        self.doubt = f"it states {stated.hz:g} Hz, but its time column has {rate.hz:g} Hz"
        return None

    def _gap_error(self, place: str, step: float) -> InputError:
        unit = " s" if self._axis and self._axis.is_seconds else ""
        return InputError(
            f"{place}: there is a gap, or an uneven step, in time: {step:g}{unit} from the row "
            "before. Split the file there, or give --rate to read its rows as evenly spaced"
        )


def _place(chunks: list[Chunk], row: int) -> str:
    for chunk in chunks:
        if row < len(chunk.values):
            break
        row -= len(chunk.values)
    return chunk.place(row)


def _steps(times: Floats, axis: Axis) -> Floats:
    steps = np.nan_to_num(np.diff(times), nan=0, posinf=0, neginf=0)
    return (
        np.where(steps < 60 - _HALF_A_DAY_S, steps % _HALF_A_DAY_S, steps)
        if axis.is_clock
        else steps
    )


def _fitted_rate(steps: Floats) -> Rate:
    """Rounded times repeat, and are truest in the rows where they change."""
    elapsed = np.append(0, np.cumsum(steps))
    rows = np.arange(len(elapsed)) if steps.all() else np.flatnonzero(steps) + 1
    step, start = np.polyfit(rows, elapsed[rows], 1)
    error = 1.5 * np.ptp(elapsed[rows] - step * rows - start) / np.ptp(rows)
    return rate_of_step(abs(step) or 1, error)


def _find_gap(times: Floats, step: float, axis: Axis) -> tuple[int, float] | None:
    """The row that is most out of step, and how far it comes after the one before."""
    if not len(steps := _steps(times, axis)):
        return None
    errors, allowed = steps - step, np.array(step / 2)
    if np.abs(errors).max() > allowed:
        # Rounding changes a step by less than one last digit, and a lost row by no less.
        digits = _last_digits(np.nan_to_num(times))
        digits = np.maximum(digits[1:], digits[:-1])
        allowed = np.maximum(allowed, digits - 0.01 * np.minimum(digits, step))
    excess, drift = np.abs(errors) - allowed, np.cumsum(errors)
    if excess.max() > 0:
        row = int(np.argmax(excess >= 0.9 * excess.max()))
    elif np.ptp(drift) > 2.5 * allowed.max() + _MOST_DRIFT * step * len(steps):
        row = int(np.abs(drift - np.linspace(0, drift[-1], len(drift))).argmax())
    else:
        return None
    return row + 1, float(steps[row])


def _last_digits(times: Floats) -> Floats:
    """What each time was rounded to: so many decimals, so many digits, or a float32."""

    def coarsest(units: Floats) -> Floats:
        for _ in range(15):
            if (np.abs(times / units - np.round(times / units)) < 0.01).all():
                break
            units = units / 10
        return units

    decades = 10 ** np.floor(np.log10(np.maximum(np.abs(times), 1e-12)))
    digits = np.maximum(coarsest(np.minimum(decades.max(), 1)), coarsest(decades / 1000))
    single = times.astype(np.float32)
    spacing = np.abs(np.spacing(single))
    is_shortest = (single[-100:].astype(str).astype(float) == times[-100:]).all()
    is_single = is_shortest or (np.abs(single - times) <= digits / 2).all()
    if is_single and (times % 1).any():
        return np.where(spacing > digits, (1 + is_shortest) * spacing, digits)
    return np.asarray(digits)
