"""Looks for recordings that should not be learnt as healthy. Nothing else can check that label."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gearwatch_calibration.baseline.excerpts import STOPPED_DB, Excerpt
from gearwatch_calibration.baseline.likeness import Cause, cause_of
from gearwatch_calibration.recordings.recording import Recording
from gearwatch_calibration.recordings.silence import is_nearly_silent
from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Channel, VibrationInput
from gearwatch_models.scoring import distances
from gearwatch_models.vibration.features import band_edges_hz

log = logging.getLogger(__name__)

ONE_RECORDING = (
    "The threshold comes from parts of one recording, which shows neither another load nor another "
    "day. Expect `unknown` at those until you add them."
)
_ODD_FACTOR, _LEAST_ODD_DB = 3.0, 2.0
_SURELY_ODD_DB = 4.0  # among a few recordings that all differ, the usual gap says nothing
_BLOWS_FACTOR, _HARD_BLOWS_FACTOR, _KURTOSIS_OF_NOISE = 1.5, 2.0, 3.0
_SAME_SPEED = 0.03  # as far as the templates reach
_FEATURELESS_DB = 1.5
_MOST_NAMED = 3


@dataclass(frozen=True)
class Running:
    """What a recording states of how the machine ran."""

    rpm: float | None
    condition: str

    def differs_from(self, other: "Running") -> bool:
        if self.rpm and other.rpm and abs(self.rpm / other.rpm - 1) > _SAME_SPEED:
            return True
        return bool(self.condition and other.condition and self.condition != other.condition)


class _Way(NamedTuple):
    """One way of running in one file."""

    path: Path
    running: Running
    by_speed_db: Floats

    @property
    def spectrum_db(self) -> Floats:
        as_recorded_db: Floats = self.by_speed_db[0]
        return as_recorded_db


class _Doubt(NamedTuple):
    text: str
    is_grave: bool


def refuse_a_standstill(
    recording: Recording, excerpts: list[Excerpt], spec: VibrationInput
) -> None:
    """Without a scale a faint signal may be a low gain, so it must also be featureless."""
    signal, loudest = recording.signal, max(excerpts, key=lambda each: each.level_db)
    rms = 10 ** (loudest.level_db / 20) / spec.gain_for(signal.scale_g)
    is_even = loudest.bands_db(spec).std(axis=-1).max() < _FEATURELESS_DB
    if is_nearly_silent(rms, signal) and (signal.scale_g or is_even):
        raise InputError(
            f"{recording.path} is nearly silent, as from a stopped machine or a sensor that is "
            "off. Leave it out; if the machine did run, check the gain and the scale"
        )


def refuse_the_silent(files: dict[Path, list[Excerpt]], channels: tuple[Channel, ...]) -> None:
    """Speeds may span any range of levels, but not with a hole in it."""
    paths = list(files)
    levels_db = np.array([np.max([e.levels_db for e in own], axis=0) for own in files.values()])
    for channel, own_db in zip(channels, levels_db.T, strict=True):
        order = own_db.argsort()
        steps_db = np.diff(own_db[order])
        for place in np.flatnonzero(steps_db > -STOPPED_DB):
            raise InputError(
                f"{_named([paths[index] for index in order[: place + 1]])}: channel {channel} is "
                f"{steps_db[place]:.0f} dB quieter than in {paths[order[place + 1]]}. Leave out "
                "what was recorded with the machine stopped, the sensor off or in another unit."
            )


def without_odd_moments(path: Path, excerpts: list[Excerpt], spec: VibrationInput) -> list[Excerpt]:
    """One that is like no other in its file may be a passing disturbance, or a fault's start."""
    groups = [each for each in _alike_groups(_spectra_db(excerpts, spec)[:, 0]) if len(each) > 1]
    kept = [excerpts[at] for at in sorted(chain.from_iterable(groups))] or excerpts
    if count := len(excerpts) - len(kept):
        log.warning("%s: left out %d brief part(s) unlike the rest of it", path, count)
    return kept


def vetted(
    files: dict[Path, list[Excerpt]],
    spec: VibrationInput,
    stated: dict[Path, Running],
    *,
    is_sure: bool,
) -> tuple[str, ...]:
    """The cautions. What looks like a fault is refused, since it would read healthy ever after.

    Leaving it out instead would be a guess: of two unlike files, either may be the healthy one.
    """
    edges_hz = band_edges_hz(spec)
    centres_hz = (edges_hz[1:] + edges_hz[:-1]) / 2
    excerpts_db = {path: _spectra_db(own, spec) for path, own in files.items()}
    ways = {
        path: [
            _Way(path, stated[path], own[each].mean(axis=0)) for each in _alike_groups(own[:, 0])
        ]
        for path, own in excerpts_db.items()
    }
    every_way = list(chain.from_iterable(ways.values()))
    spectra_db = np.array([way.spectrum_db for way in every_way])
    groups = [[every_way[at] for at in each] for each in _alike_groups(spectra_db)]
    doubts = [
        *_about_blows(files, groups),
        *_about_groups(groups, centres_hz),
        *_about_changes(excerpts_db, ways, centres_hz),
        *_about_even_noise(every_way),
    ]
    if not is_sure and (grave := [each.text for each in doubts if each.is_grave]):
        raise InputError(
            f"refused: {' '.join(grave)} A fault that is learnt would be called healthy, so leave "
            "out what has one. If the speed or load differed, give each a file of its own, and "
            "state every file's `rpm` or `condition` in a manifest. If you have made sure that the "
            "machine was healthy, say so with --sure."
        )
    cautions = (f"{each.text} A fault in there would be called healthy." for each in doubts)
    return (*[ONE_RECORDING] * (len(files) == 1), *cautions)


def _spectra_db(excerpts: list[Excerpt], spec: VibrationInput) -> Floats:
    """(excerpts, speeds, channels, bands)"""
    spectra_db = [each.bands_by_speed_db(spec) for each in excerpts]
    masked_db: Floats = np.maximum(spectra_db, np.array(spec.masks_db)[:, None])
    return masked_db


def _about_blows(files: dict[Path, list[Excerpt]], groups: list[list[_Way]]) -> Iterator[_Doubt]:
    """Unlike a spectrum, kurtosis hardly depends on the speed.

    Gears without a load rattle a little, but leave the spectrum much as it was.
    """
    kurtoses = np.array([np.median([e.kurtoses for e in own], axis=0) for own in files.values()])
    factors = (kurtoses / np.maximum(kurtoses.min(axis=0), _KURTOSIS_OF_NOISE)).max(axis=1)
    if struck := list(compress(files, factors > _BLOWS_FACTOR)):
        stand_apart = any(set(_paths(group)) <= set(struck) for group in groups)
        yield _Doubt(
            f"{_named(struck)}: blows that the other recordings lack, as from a damaged tooth or "
            "bearing, or from gears that rattle without a load.",
            is_grave=stand_apart or factors.max() > _HARD_BLOWS_FACTOR,
        )


def _about_groups(groups: list[list[_Way]], centres_hz: Floats) -> Iterator[_Doubt]:
    odd, at_other_speeds = [], []
    for place, group in enumerate(groups[1:], 1):
        larger = list(chain.from_iterable(groups[:place]))
        # What differs within one file is a doubt of its own.
        others = [way for way in larger if way.path not in _paths(group)]
        if all(own.running.differs_from(other.running) for own in group for other in others):
            continue
        causes = (_cause(way, larger, centres_hz) for way in group)
        if (cause := next(filter(None, causes), None)) is None:
            odd.append(_paths(group))
        elif cause == Cause.SPEED:
            at_other_speeds += _paths(group)
    if odd:
        in_turns = [path for turn in zip_longest(*odd[::-1]) for path in turn if path]
        text = f"{_named(in_turns)}: quite unlike {_named(_paths(groups[0]))}."
        yield _Doubt(text, is_grave=True)
    if at_other_speeds:
        yield _Doubt(f"{_named(at_other_speeds)}: taken to be at another speed.", is_grave=False)


def _about_changes(
    excerpts_db: dict[Path, Floats], ways: dict[Path, list[_Way]], centres_hz: Floats
) -> Iterator[_Doubt]:
    odd, others = [], []
    for path, own in ways.items():
        if not all(_cause(own[at], own[:at], centres_hz) for at in range(1, len(own))):
            odd.append(path)
        elif _changes(excerpts_db[path][:, 0]):
            others.append(path)
    for paths, is_grave in ((odd, True), (others, False)):
        if paths:
            yield _Doubt(f"{_named(paths)}: the signal changes part of the way through.", is_grave)


def _about_even_noise(ways: list[_Way]) -> Iterator[_Doubt]:
    is_even = np.array([way.spectrum_db.std(axis=-1) < _FEATURELESS_DB for way in ways])
    if is_even.any():
        yield _Doubt(
            f"{_named(_paths(compress(ways, map(any, is_even))))}: a channel holds only even "
            "noise, as from a stopped machine or a sensor that is off.",
            is_grave=bool((is_even != is_even[0]).any()),
        )


def _cause(way: _Way, known: list[_Way], centres_hz: Floats) -> Cause | None:
    return cause_of(way.by_speed_db, np.array([each.spectrum_db for each in known]), centres_hz)


def _paths(ways: Iterable[_Way]) -> list[Path]:
    return list(dict.fromkeys(way.path for way in ways))


def _alike_groups(spectra_db: Floats) -> list[Integers]:
    """Each is joined by small steps. The largest comes first."""
    groups = np.arange(len(spectra_db))
    if len(spectra_db) > 1:
        gaps_db, limit_db = _gaps_db(spectra_db)
        for index, is_near in enumerate(gaps_db <= min(limit_db, _SURELY_ODD_DB)):
            groups[np.isin(groups, groups[is_near])] = groups[index]
    members = (np.flatnonzero(groups == each) for each in dict.fromkeys(groups))
    return sorted(members, key=len, reverse=True)


def _changes(excerpts_db: Floats) -> bool:
    if len(excerpts_db) < 3:
        return False
    gaps_db, limit_db = _gaps_db(excerpts_db)
    return bool(np.nanmax(gaps_db) > limit_db)


def _gaps_db(spectra_db: Floats) -> tuple[Floats, float]:
    """From each to each other one, and the gap from which two are unlike."""
    rows = spectra_db.reshape(len(spectra_db), -1)
    gaps_db = distances(rows, rows) / np.sqrt(rows.shape[1])
    np.fill_diagonal(gaps_db, np.nan)
    return gaps_db, max(_ODD_FACTOR * float(np.median(np.nanmin(gaps_db, axis=1))), _LEAST_ODD_DB)


def _named(paths: list[Path]) -> str:
    names = ", ".join(str(Path(*path.parts[-2:])) for path in paths[:_MOST_NAMED])
    return f"{names} and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else names
