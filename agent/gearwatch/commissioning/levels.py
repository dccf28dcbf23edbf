"""How loud some samples are, in numbers and in words."""

import math
from dataclasses import dataclass

import numpy as np

from gearwatch.sources.base import SampleBlock
from gearwatch.store.tape import Piece
from gearwatch_calibration.recordings.silence import is_nearly_silent
from gearwatch_models.arrays import Floats
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration import checks
from gearwatch_models.vibration.windows import SignalFormat

JUDGED_S = 0.5
"""Samples are checked in parts about as long as a model's window."""

CHECK_THE_CHAIN = "Check the cable, the IEPE supply, the input's gain and mute, and `channels`"
REMEDIES = {
    checks.FLAT: CHECK_THE_CHAIN,
    checks.CLIPPING: "Turn the gain down, or use a wider range or a less sensitive sensor",
    checks.NOT_A_NUMBER: "Check the source's `format` and `channel_count`",
}


@dataclass(frozen=True)
class Levels:
    """Of one channel, in the samples' own unit. RMS and peak are without the offset."""

    signal: SignalFormat
    rms: float
    peak: float
    offset: float
    reach: float
    """The largest value as the converter sees it."""

    @property
    def headroom_db(self) -> float | None:
        full_scale = self.signal.full_scale
        return 20 * math.log10(full_scale / self.reach) if full_scale and self.reach > 0 else None

    @property
    def is_nearly_silent(self) -> bool:
        return is_nearly_silent(self.rms, self.signal)

    def __str__(self) -> str:
        gain, unit = self.signal.scale_g or 1, " g" if self.signal.scale_g else ""
        amounts = {"RMS": self.rms, "peak": self.peak, "DC": self.offset}
        words = [f"{name} {gain * value:.3g}{unit}" for name, value in amounts.items()]
        if self.headroom_db is not None:
            words.append(f"headroom {max(self.headroom_db, 0):.0f} dB")
        return ", ".join(words)


def levels_of(samples: Floats, signal: SignalFormat) -> list[Levels]:
    """One for each channel of (samples, channels)."""
    found = []
    for channel in np.nan_to_num(samples.T, posinf=0, neginf=0).astype(np.float64):
        offset = float(channel.mean())
        peak, reach = (float(np.abs(each).max()) for each in (channel - offset, channel))
        found.append(Levels(signal, float(channel.std()), peak, offset, reach))
    return found


def defects_in(channel: Floats, signal: SignalFormat) -> list[str | None]:
    """For each part of one channel's samples."""
    count = max(1, int(len(channel) / (JUDGED_S * signal.rate_hz)))
    return [checks.find_defect(e[None], signal.full_scale) for e in np.array_split(channel, count)]


def joined(pieces: list[Piece]) -> tuple[Floats, SignalFormat]:
    block = pieces[-1].reading
    assert isinstance(block, SampleBlock)
    return np.concatenate([each.values for each in pieces]), block.signal


def describe_frame(frame: Frame) -> str:
    height, width = frame.pixels.shape[:2]
    if frame.kind == "colour":
        return f"{width}x{height} pictures without temperatures"
    low, middle, high = np.percentile(frame.clean_pixels, (0, 50, 100))
    return f"{width}x{height} temperatures from {low:.1f} to {high:.1f} C, median {middle:.1f} C"
