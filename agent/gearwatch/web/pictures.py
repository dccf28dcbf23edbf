"""Samples and frames, cut down to what a screen can show."""

import base64
from dataclasses import asdict
from functools import cache

import numpy as np

from gearwatch.config.drivetrain import DrivetrainConfig
from gearwatch.web.board import Fields
from gearwatch_models.arrays import Floats
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.opencv import opencv
from gearwatch_models.vibration.physics.buffer import LongBuffer
from gearwatch_models.vibration.physics.lines import Lines, lines_of
from gearwatch_models.vibration.physics.plots import Plot, spectra_of

SPECTRUM_S = 4
_WAVEFORM_POINTS, _SPECTRUM_POINTS = 2600, 4096
_WIDEST = 640
_LEAST_SCALE_C = 5.0  # or a sensor's noise would be stretched into hot spots


def waveform(samples: Floats, rate_hz: float, scale_g: float | None) -> Fields:
    """Of one channel. Each group keeps its lowest and highest sample, so no blow is lost."""
    places = np.arange(len(samples))
    if len(samples) > _WAVEFORM_POINTS:
        starts = np.linspace(0, len(samples), _WAVEFORM_POINTS // 2, endpoint=False).astype(int)
        ends = (np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts))
        samples, places = np.stack(ends, axis=1).ravel(), np.repeat(starts, 2)
    values = _packed(samples * (scale_g or 1))
    return {"unit": "g" if scale_g else "raw", "s": _packed(places / rate_hz), "values": values}


def spectra(
    samples: Floats,
    rate_hz: float,
    scale_g: float | None,
    drivetrain: DrivetrainConfig | None,
    rpm: float | None,
) -> Fields | None:
    """Of the last whole seconds of one channel. None without a sound second."""
    second, buffer = round(rate_hz), LongBuffer(rate_hz)
    seconds = min(len(samples) // second, SPECTRUM_S)
    recent = samples[len(samples) - seconds * second :]
    if not seconds or not np.isfinite(recent).all() or not np.ptp(recent[-second:]):
        return None
    for each in recent.reshape(seconds, 1, second):
        buffer.append(each)
    lines = lines_of(drivetrain.drivetrain()) if drivetrain else Lines((), (), ())
    found = spectra_of(buffer.last(seconds), lines, rpm, scale_g)
    return {
        "unit": found.unit,
        "seconds": found.seconds,
        "rpm": rpm,
        "has_drivetrain": drivetrain is not None,
        "spectrum": _plot(found.spectrum),
        "envelope": found.envelope and _plot(found.envelope),
        "envelope_band_hz": found.envelope_band_hz,
    }


def picture(frame: Frame) -> Fields | None:
    """Temperatures get false colours and their scale. None if some are not numbers."""
    cv2, scale = opencv(), None
    if frame.kind == "colour":
        pixels, kind = cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR), "jpeg"
    elif np.isfinite(frame.pixels).all():
        clean = frame.clean_pixels
        low_c, hottest_c = float(clean.min()), float(clean.max())
        high_c = max(hottest_c, low_c + _LEAST_SCALE_C)
        levels = np.clip((frame.pixels - low_c) * (255 / (high_c - low_c)), 0, 255)
        pixels, kind = cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_INFERNO), "png"
        row, column = divmod(int(clean.argmax()), clean.shape[1])
        spot = [(column + 0.5) / clean.shape[1], (row + 0.5) / clean.shape[0]]
        scale = {"low_c": low_c, "high_c": high_c, "colours": _palette()}
        scale |= {"hottest_c": hottest_c, "hottest_at": spot}
    else:
        return None
    if (share := _WIDEST / max(pixels.shape[:2])) < 1:
        pixels = cv2.resize(pixels, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
    encoded = base64.b64encode(cv2.imencode(f".{kind}", pixels)[1].tobytes()).decode()
    return {"url": f"data:image/{kind};base64,{encoded}", "scale": scale}


@cache
def _palette() -> list[str]:
    levels = np.linspace(0, 255, 16).astype(np.uint8)
    colours = opencv().applyColorMap(levels, opencv().COLORMAP_INFERNO).reshape(-1, 3)
    return [f"#{each[::-1].tobytes().hex()}" for each in colours]


def _plot(plot: Plot) -> Fields:
    if len(plot.hz) > _SPECTRUM_POINTS:
        plot = plot.compact(_SPECTRUM_POINTS)
    marks = [asdict(each) for each in plot.marks]
    return {"hz": _packed(plot.hz), "amplitudes": _packed(plot.amplitudes[0]), "marks": marks}


def _packed(values: Floats) -> str:
    """Float32 in base64. Numbers as text would hold the interpreter for milliseconds."""
    return base64.b64encode(values.astype("<f4").tobytes()).decode()
