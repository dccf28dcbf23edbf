"""The Fourier transform of a batch of windows, which every front end starts from."""

from functools import cache

import numpy as np

from gearwatch_models.arrays import Floats

FIRST_BIN = 2  # the taper leaks a slow drift into the bins below
TINY = 1e-30
_TAPERED_SHARE = 0.3


class Transform:
    def __init__(self, windows: Floats) -> None:
        """Takes (batch, channels, samples)."""
        length = windows.shape[-1]
        # `mean` would take twice as long for one window.
        self.centred: Floats = windows - np.add.reduce(windows, axis=-1, keepdims=True) / length
        self.mean_square: Floats = np.add.reduce(self.centred * self.centred, axis=-1) / length
        self.spectra: Floats = np.fft.rfft(self.centred * taper(length))
        self.power: Floats = self.spectra.real**2 + self.spectra.imag**2


def decibels(power: Floats) -> Floats:
    levels_db: Floats = 10 * np.log10(power + TINY)
    return levels_db


@cache
def taper(length: int) -> Floats:
    """Tukey, which unlike Hann uses most of the window. White noise keeps its variance in each bin.

    It is float64 because NumPy 1 transforms in nothing else, and both versions must agree.
    """
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) / length
    shape = np.sin(np.pi / 2 * np.minimum(2 * from_edge / _TAPERED_SHARE, 1)) ** 2
    normalised: Floats = shape / np.sqrt((shape**2).sum())
    return normalised
