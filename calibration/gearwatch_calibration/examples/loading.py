"""Loads a data set as windows or pictures, through the same code that live input takes."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gearwatch_calibration.examples.fingerprints import fingerprint, fingerprinted, to_keep
from gearwatch_calibration.examples.runs import STOPPED_SHARE, Examples, Framing, Run
from gearwatch_calibration.recordings.alike import (
    common_scale_g,
    open_alike,
    require_the_sensors_order,
)
from gearwatch_calibration.recordings.dataset import learnable
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.pictures import (
    DEFAULT_FRAME_RATE_HZ,
    PictureOptions,
    is_one_frame,
    thermal_frames,
)
from gearwatch_calibration.recordings.recording import ReadOptions, Recording
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError, blamed_on
from gearwatch_models.manifest import KIND_NAMES, Channel, Crop, FrameKind, VibrationInput
from gearwatch_models.thermal.features import picture
from gearwatch_models.vibration.windows import Window, Windower

log = logging.getLogger(__name__)

_DENSE_STRIDE = 16


def load_windows(
    entries: list[Entry],
    options: ReadOptions,
    framing: Framing,
    *,
    dense: bool = False,
    like: VibrationInput | None = None,
) -> tuple[Examples, tuple[Channel, ...]]:
    """Also gives the channels that were read. `dense` adds windows between the live ones.

    All come in one scale: that of the model that they are `like`, or else of the first file.
    """
    stride = math.gcd(framing.hop, _DENSE_STRIDE) if dense else 1
    hop = framing.hop // stride
    entries = learnable(entries, framing.shortest_s)
    recordings, channels = open_alike(
        [each.path for each in entries], replace(options, event_only=True)
    )
    if not like:
        require_the_sensors_order(recordings)
    scale_g = like.scale_g if like else options.scale_g or common_scale_g(recordings)
    gains = [(each.signal.scale_g or scale_g) / scale_g if scale_g else 1 for each in recordings]
    prints: list[list[int]] = [[] for _ in recordings]
    # The windows are views, so however much they overlap, memory holds the signal once.
    runs = [
        Run(entry, sliding_window_view(signal * gain, framing.window, axis=1).swapaxes(0, 1)[::hop])
        for entry, recording, gain, own in zip(entries, recordings, gains, prints, strict=True)
        for signal in _sound_signals(recording, framing, own)
    ]
    examples = Examples(runs, replace(framing, hop=hop), stride, scale_g, to_keep(prints))
    _refuse_duplicates(examples)
    return examples, channels


def windows_of(recording: Recording, framing: Framing, prints: list[int]) -> Iterator[Window]:
    """Adds the recording's fingerprints to `prints` on the way."""
    with blamed_on(recording.path, InputError):
        windower = Windower(recording.signal, framing.rate_hz, framing.window, framing.hop)
    for block in fingerprinted(recording, framing.window_s, prints):
        yield from windower.push(block)
    yield from windower.finish()


def _sound_signals(recording: Recording, framing: Framing, prints: list[int]) -> list[Floats]:
    """The unbroken parts, as (channels, samples), in which sensor and machine were both working."""
    path = recording.path
    windows = list(windows_of(recording, framing, prints))
    if not windows:
        raise InputError(f"{path} is shorter than one window, {framing.window_s:.2g} s")
    rms = np.array([0 if each.defect else each.samples.std(axis=-1).max() for each in windows])
    if not rms.any():
        flat = np.flatnonzero(np.ptp(windows[0].samples, axis=1) < 1e-9)
        dead = recording.channels[flat[0]] if 0 < len(flat) < len(recording.channels) else None
        advice = f" on channel {dead}. Leave that out with --channels" if dead else ""
        raise InputError(f"{path} cannot be learnt from: {windows[0].defect}{advice}")
    is_sound = rms >= STOPPED_SHARE * np.quantile(rms[rms > 0], 0.8)
    if left_out := int((~is_sound).sum()):
        log.warning(
            "%s: left out %d of %d windows as flat, clipped, NaN or stopped",
            path, left_out, len(windows),
        )  # fmt: skip
    signals = []
    for sound, group in groupby(zip(is_sound, windows, strict=True), key=lambda pair: pair[0]):
        if sound:
            head, *rest = (window.samples for _, window in group)
            signals.append(np.hstack([head, *(each[:, -framing.hop :] for each in rest)]))
    return signals


def load_pictures(
    entries: list[Entry], size_px: int, crop: Crop, counts: PictureOptions
) -> tuple[Examples, FrameKind]:
    kinds: dict[FrameKind, Entry] = {}
    files: dict[Entry, Floats] = {}
    prints: dict[Entry, list[int]] = {}
    entries, counts = learnable(entries), replace(counts, event_only=True)
    for entry in entries:
        pictures = []
        for frame in thermal_frames(entry.path, DEFAULT_FRAME_RATE_HZ, options=counts):
            kinds.setdefault(frame.kind, entry)
            if defect := frame.find_defect():
                raise InputError(f"{entry.path} cannot be learnt from: {defect}")
            pictures.append(picture(frame, size_px, crop))
            prints.setdefault(entry, []).append(fingerprint(frame.pixels))
        if not pictures:
            raise InputError(f"{entry.path} ends before the `event_span_s` of its notes")
        if len(kinds) > 1:
            found = (f"{each.path} holds {KIND_NAMES[kind]}" for kind, each in kinds.items())
            raise InputError(f"{' but '.join(found)}. A model learns one kind of frame.")
        files[entry] = np.stack(pictures)
    _refuse_duplicates(Examples([Run(*each) for each in files.items()]))
    sequences = sequences_of(entries)
    runs = [
        Run(sequence[0], np.concatenate([files[entry] for entry in sequence]))
        for sequence in sequences
    ]
    kept = to_keep([[each for entry in own for each in prints[entry]] for own in sequences])
    return Examples(runs, fingerprints=kept), next(iter(kinds))


def sequences_of(entries: list[Entry]) -> list[list[Entry]]:
    """Images of one folder, label, condition and assembly are one sequence; a video is its own."""
    sequences: dict[Entry, list[Entry]] = {}
    for entry in entries:
        key = replace(entry, path=entry.path.parent) if is_one_frame(entry.path) else entry
        sequences.setdefault(key, []).append(entry)
    return list(sequences.values())


def _refuse_duplicates(examples: Examples) -> None:
    seen: dict[int, Entry] = {}
    for run in examples.runs:
        for sample in examples.live(run):
            first = seen.setdefault(fingerprint(sample), run.entry)
            if first.label != run.entry.label:
                raise InputError(
                    f"{first.path} (`{first.label}`) and {run.entry.path} (`{run.entry.label}`) "
                    "hold the same data. Remove the one that is labelled wrongly."
                )
