"""What a recording holds."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gearwatch_calibration.recordings.contents import Signal
from gearwatch_calibration.recordings.pictures import NO_OPTIONS, PictureOptions, thermal_frames
from gearwatch_calibration.recordings.readers import open_contents
from gearwatch_calibration.recordings.recording import ReadOptions, Selection
from gearwatch_calibration.recordings.words import g_per
from gearwatch_models.arrays import Floats


def summarise(path: Path, options: ReadOptions) -> dict[str, Any]:
    """Each `std` is in the channel's unit, and None if it is empty or holds NaN."""
    selection = Selection(path, open_contents(path, options), options)
    scale_g = (selection.notes and selection.notes.scale_g) or options.scale_g
    groups: dict[object, list[Signal]] = defaultdict(list)
    for signal in selection.chosen:
        groups[signal.length, signal.axis].append(signal)
    spreads: dict[Signal, tuple[int, float]] = {}
    for signals in groups.values():
        count, stds = _count_and_stds(selection.values(signals), len(signals))
        spreads |= {signal: (count, std) for signal, std in zip(signals, stds, strict=True)}
    channels: list[dict[str, Any]] = []
    for place, signal in zip(selection.columns, selection.chosen, strict=True):
        count, std = spreads[signal]
        factor = None if g_per(signal.unit) else scale_g
        channels.append(
            {
                "name": signal.name or str(place + 1),
                "samples": count,
                "std": float(f"{std * (factor or 1):.6g}") if np.isfinite(std) else None,
                "unit": "g" if factor else signal.unit or "raw",
                "rate_hz": selection.rate_hz(signal),
            }
        )
    rate_hz, count, unit = (_common(channels, name) for name in ("rate_hz", "samples", "unit"))
    return {
        "rate_hz": rate_hz,
        "duration_s": count / rate_hz if rate_hz and count is not None else None,
        "unit": unit,
        "rpm": selection.rpm,
        "channels": channels,
    }


def _common(channels: list[dict[str, Any]], name: str) -> Any:
    return channels[0][name] if len({each[name] for each in channels}) == 1 else None


def _count_and_stds(pieces: Iterable[Floats], width: int) -> tuple[int, Floats]:
    count, sums, first = 0, np.zeros((2, width)), None
    with np.errstate(all="ignore"):
        for piece in pieces:
            # A channel a row, since NumPy is slow down the long side of a narrow array.
            shifted = np.array(piece.T, np.float64, order="C")
            first = shifted[:, :1].copy() if first is None else first
            shifted -= first  # so that a large offset costs no precision
            sums += shifted.sum(axis=1), np.einsum("ij,ij->i", shifted, shifted)
            count += len(piece)
        mean, mean_square = sums / count
        return count, np.sqrt(np.maximum(mean_square - mean**2, 0))


def summarise_frames(path: Path, *, options: PictureOptions = NO_OPTIONS) -> dict[str, Any]:
    """Temperatures are those of all frames, so that a wrong scale or unit shows at a glance."""
    frames = thermal_frames(path, options=options)
    first = next(frames)
    count, ranges_c = 0, []
    for frame in chain([first], frames):
        count += 1
        if frame.kind == "celsius" and (known := frame.pixels[np.isfinite(frame.pixels)]).size:
            ranges_c.append((known.min(), known.mean(dtype=np.float64), known.max()))
    height_px, width_px = first.pixels.shape[:2]
    facts = {"kind": first.kind, "frames": count, "width_px": width_px, "height_px": height_px}
    if not ranges_c:
        return facts
    lows, means, highs = np.transpose(ranges_c)
    overall = {"min_c": lows.min(), "mean_c": means.mean(), "max_c": highs.max()}
    return facts | {name: round(float(value), 2) for name, value in overall.items()}
