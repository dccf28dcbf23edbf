"""Single lines in a spectrum: the mains, and a shaker."""

from dataclasses import dataclass

import numpy as np

from gearwatch_models.arrays import Floats

_LOBE_BINS = 3
_MAINS_HZ, _MAINS_DRIFT, _MAINS_HARMONICS = (50, 60), 0.004, 7
_FLOOR_HZ, _OVER_FLOOR, _LEAST_HUM_SHARE = 10, 30, 0.1
_LEAST_MAINS_SHARE = 0.01  # without that, a line at a multiple of it is the machine's


class Powers:
    """One channel's spectrum without its offset. The bins add up to the mean square."""

    def __init__(self, channel: Floats, rate_hz: float) -> None:
        window = np.hanning(len(channel))
        centred = channel.astype(np.float64) - np.average(channel, weights=window)
        squares = np.abs(np.fft.rfft(centred * window)) ** 2
        self._bins: Floats = 2 * squares / (len(channel) * (window @ window))
        self._step_hz = rate_hz / len(channel)
        self.total = float(self._bins.sum())

    def around(self, hz: float, width_hz: float = 0) -> Floats:
        """The bins that a line within `width_hz` of `hz` would fill."""
        reach = round(width_hz / self._step_hz) + _LOBE_BINS
        centre = round(hz / self._step_hz)
        return self._bins[max(centre - reach, 0) : centre + reach + 1]

    def strongest_hz(self) -> float:
        top = int(self._bins.argmax())
        places = np.arange(max(top - _LOBE_BINS, 0), min(top + _LOBE_BINS + 1, len(self._bins)))
        return float(np.average(places, weights=self._bins[places])) * self._step_hz


@dataclass(frozen=True)
class Hum:
    hz: int
    harmonics: int
    share: float
    """Of the signal's power."""


def find_hum(channel: Floats, rate_hz: float) -> Hum | None:
    powers, found = Powers(channel, rate_hz), []
    for mains_hz in _MAINS_HZ:
        lines = {}
        for hz in range(mains_hz, mains_hz * _MAINS_HARMONICS + 1, mains_hz):
            line = powers.around(hz, _MAINS_DRIFT * hz)
            nearby = powers.around(hz, _FLOOR_HZ)
            if hz < rate_hz / 2 and line.max() > _OVER_FLOOR * np.median(nearby):
                lines[hz] = float(line.sum())
        share = sum(lines.values()) / powers.total
        mains_share = lines.get(mains_hz, 0) / powers.total
        if share >= _LEAST_HUM_SHARE and mains_share >= _LEAST_MAINS_SHARE:
            found.append(Hum(mains_hz, len(lines) - 1, share))
    return max(found, key=lambda hum: hum.share, default=None)
