"""From healthy recordings to a bundle that has templates and no network."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from gearwatch_calibration.baseline.doubts import (
    Running,
    refuse_a_standstill,
    refuse_the_silent,
    vetted,
    without_odd_moments,
)
from gearwatch_calibration.baseline.entries import healthy_entries
from gearwatch_calibration.baseline.excerpts import MOST_EXCERPTS, Excerpt, excerpts_of
from gearwatch_calibration.examples.fingerprints import to_keep
from gearwatch_calibration.examples.runs import STOPPED_SHARE, Framing
from gearwatch_calibration.fitting.classes import WITNESSES_PER_CLASS, classes_of
from gearwatch_calibration.fitting.modalities import Baseline
from gearwatch_calibration.fitting.normals import normals_of
from gearwatch_calibration.fitting.radii import RadiusFitter
from gearwatch_calibration.fitting.stretches import Stretch
from gearwatch_calibration.recordings.alike import (
    common_scale_g,
    open_alike,
    require_the_sensors_order,
)
from gearwatch_calibration.recordings.dataset import data_name
from gearwatch_calibration.recordings.recording import ReadOptions, Recording
from gearwatch_calibration.sampling import even_indices, spread_evenly
from gearwatch_models.arrays import Integers
from gearwatch_models.bundle import Bundle, Reference, Witnesses
from gearwatch_models.errors import InputError
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import (
    MAX_RATE_HZ,
    MAX_WINDOW,
    MIN_RATE_HZ,
    MIN_WINDOW,
    Channel,
    Manifest,
    Origin,
    VibrationInput,
)
from gearwatch_models.scoring import Head
from gearwatch_models.shapes import NoNetwork
from gearwatch_models.templates import CLEAN
from gearwatch_models.vibration.wide_bands import EMPTY_DB, masked

log = logging.getLogger(__name__)

_WINDOW_S, _WINDOW_STEP = 0.4, 32
_PARTS_OF_ONE_RECORDING = 16
_TOP_BANDS, _EVEN_DB, _OVER_NOISE_DB, _HIGHEST_MASK_DB = 24, 1.0, 6, -20
_NOTHING = np.empty((0, 0), np.float32)

_Files = dict[Path, list[Excerpt]]


def learn_baseline(
    paths: list[Path], options: ReadOptions, rate_hz: float | None = None, *, is_sure: bool = False
) -> Bundle:
    """At the rate of the slowest recording, unless another is given."""
    entries = healthy_entries(paths)
    if len(entries) > MOST_EXCERPTS:
        log.info("learning from %d of the %d files, spread evenly", MOST_EXCERPTS, len(entries))
    some = [entries[index] for index in even_indices(len(entries), MOST_EXCERPTS)]
    recordings, channels = open_alike(
        [each.path for each in some], replace(options, event_only=True)
    )
    require_the_sensors_order(recordings)
    spec = _input_of(recordings, channels, rate_hz)
    framing = Framing.of(spec)
    files, window_count, fingerprints = _read(recordings, spec, framing)
    refuse_the_silent(files, spec.channels)
    excerpts = [each for own in files.values() for each in own]
    spec = _with_levels(spec, excerpts)
    files = {path: without_odd_moments(path, own, spec) for path, own in files.items()}
    stated = {
        entry.path: Running(entry.rpm or recording.rpm, entry.condition)
        for entry, recording in zip(some, recordings, strict=True)
    }
    cautions = vetted(files, spec, stated, is_sure=is_sure)

    modality = Baseline(spec, framing.evidence())
    # Snapshots may be shorter than a decision looks back.
    modality.pool = min(modality.pool, int(np.median([each.marks.shape[1] for each in excerpts])))
    stretches = _stretches(files, spec)
    classes, scoring = classes_of(stretches, modality, Head(_NOTHING), template_weight=1)
    fitter = RadiusFitter(classes.metric, scoring, modality, modality.plans(0))
    manifest = Manifest(
        labels=(HEALTHY,),
        input=spec,
        network=NoNetwork(),
        evidence=framing.evidence(),
        scoring=scoring.model_copy(update={"beyond_network": (HEALTHY,)}),
        origin=Origin(
            data=data_name(paths),
            simulated=any(entry.simulated for entry in entries),
            preset="default",
            seed=0,
            examples={HEALTHY: window_count},
            held_out_by=stretches[0].grouped_by,
            held_out_accuracy=round(fitter.held_out_share_within(stretches, classes.radii[0]), 4),
            cautions=cautions,
        ),
    )
    witnesses = _witnesses(stretches, fingerprints)
    copies = stated.keys() - files.keys()
    normals = normals_of([each for each in entries if each.path not in copies], options, spec, None)
    return Bundle(manifest, {}, b"", classes, witnesses, Reference(_NOTHING, _NOTHING), normals)


def _input_of(
    recordings: list[Recording], channels: tuple[Channel, ...], rate_hz: float | None
) -> VibrationInput:
    slowest = min(recordings, key=lambda each: each.signal.rate_hz)
    rate_hz = rate_hz or min(slowest.signal.rate_hz, MAX_RATE_HZ)
    if rate_hz < MIN_RATE_HZ:
        raise InputError(f"{slowest.path}: {rate_hz:g} Hz is under the least, {MIN_RATE_HZ} Hz")
    steps = int(_WINDOW_S * rate_hz / _WINDOW_STEP)
    window = min(max(steps * _WINDOW_STEP, MIN_WINDOW), MAX_WINDOW)
    return VibrationInput(
        rate_hz=rate_hz,
        window=window,
        hop=window // 2,
        channels=channels,
        scale_g=common_scale_g(recordings),
        front_end="wide_bands",
    )


def _read(
    recordings: list[Recording], spec: VibrationInput, framing: Framing
) -> tuple[_Files, int, Integers]:
    """The longest give way, so that hours of one condition do not crowd out seconds of another."""
    files: _Files = {}
    originals: dict[tuple[int, ...], Path] = {}
    total_count = 0
    for recording in recordings:
        gain = spec.gain_for(recording.signal.scale_g)
        prints: list[int] = []
        excerpts, window_count = excerpts_of(recording, framing, gain, prints)
        if (original := originals.setdefault(tuple(prints), recording.path)) != recording.path:
            log.warning("%s is a copy of %s, and is left out", recording.path, original)
            continue
        refuse_a_standstill(recording, excerpts, spec)
        files[recording.path] = excerpts
        total_count += window_count
        while sum(map(len, files.values())) > MOST_EXCERPTS:
            del max(files.values(), key=len)[1::2]
    return files, total_count, to_keep(originals.keys())


def _with_levels(spec: VibrationInput, excerpts: list[Excerpt]) -> VibrationInput:
    levels_db = np.median([each.levels_db for each in excerpts], axis=0)
    top_db = np.median([each.bands_db(spec)[:, -_TOP_BANDS:] for each in excerpts], axis=0)
    # A faint signal leaves the converter's own noise higher than that, and even.
    over_noise_db = np.minimum(top_db.mean(axis=1) + _OVER_NOISE_DB, levels_db + _HIGHEST_MASK_DB)
    masks_db = np.maximum(
        levels_db + EMPTY_DB, np.where(top_db.std(axis=1) < _EVEN_DB, over_noise_db, -np.inf)
    )
    quietest_rms = 10 ** (min(each.level_db for each in excerpts) / 20)
    return spec.model_copy(
        update={"masks_db": tuple(masks_db.tolist()), "stopped_rms": STOPPED_SHARE * quietest_rms}
    )


def _stretches(files: _Files, spec: VibrationInput) -> list[Stretch]:
    is_alone = len(files) == 1
    return [
        Stretch(
            HEALTHY,
            group=str(place * _PARTS_OF_ONE_RECORDING // len(own) if is_alone else path),
            grouped_by="part of the recording" if is_alone else "recording",
            marks=masked(each.marks, spec)[None],
        )
        for path, own in files.items()
        for place, each in enumerate(own)
    ]


def _witnesses(stretches: list[Stretch], fingerprints: Integers) -> Witnesses:
    marks = np.vstack([each.marks[CLEAN, 0] for each in stretches])
    kept = spread_evenly(marks, WITNESSES_PER_CLASS)
    return Witnesses(
        labels=np.zeros(len(kept), np.int64),
        embeddings=np.empty((len(kept), 0), np.float32),
        signatures=kept,
        fingerprints=fingerprints,
    )
