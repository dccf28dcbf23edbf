"""Looks for recordings that should not be learnt as healthy. Nothing else can check that label."""

from dataclasses import dataclass
from itertools import compress, zip_longest
from pathlib import Path

import numpy as np

from gearwatch_calibration.baseline.excerpts import STOPPED_DB, Excerpt
from gearwatch_calibration.recordings.recording import Recording
from gearwatch_calibration.recordings.silence import is_nearly_silent
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Channel, VibrationInput
from gearwatch_models.scoring import distances

ONE_RECORDING = (
    "The threshold comes from parts of one recording, which shows neither another load nor another "
    "day. Expect `unknown` at those until you add them."
)
_ODD_FACTOR, _LEAST_ODD_DB = 3.0, 2.0
_SURELY_ODD_DB = 4.0  # among a few recordings that all differ, the usual gap says nothing
_BLOWS_FACTOR, _KURTOSIS_OF_NOISE = 1.5, 3.0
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


def cautions_about(
    files: dict[Path, list[Excerpt]], spec: VibrationInput, stated: dict[Path, Running]
) -> tuple[str, ...]:
    excerpts_db = {
        path: np.array([np.maximum(each.bands_db(spec).T, spec.masks_db).T for each in own])
        for path, own in files.items()
    }
    spectra_db = {path: own.mean(axis=0) for path, own in excerpts_db.items()}
    cautions = [ONE_RECORDING] if len(spectra_db) == 1 else []
    if struck := _with_blows(files):
        cautions.append(
            f"{_named(struck)}: blows that the other recordings lack, as from a damaged tooth or "
            "bearing. Unless gears without a load rattle so, learn again without."
        )
    usual, *others = groups = _alike_groups(spectra_db)
    odd = [group for group in others if not _is_explained(group, groups, stated)]
    if odd:
        in_turns = [path for turn in zip_longest(*odd[::-1]) for path in turn if path]
        cautions.append(
            f"{_named(in_turns)}: quite unlike {_named(usual)}. If another speed or load does not "
            "explain that, learn again without whichever has a fault: it would be called healthy."
        )
    if changing := [path for path, own in excerpts_db.items() if _changes(own)]:
        cautions.append(
            f"{_named(changing)}: the signal changes part of the way through. If another speed or "
            "load does not explain that, learn again without: a fault in there would be called "
            "healthy."
        )
    if featureless := [
        path for path, own in spectra_db.items() if own.std(axis=-1).min() < _FEATURELESS_DB
    ]:
        cautions.append(
            f"{_named(featureless)}: a channel holds only even noise, as from a stopped machine or "
            "a sensor that is off. If so, learn again without: it would be called healthy."
        )
    return tuple(cautions)


def _with_blows(files: dict[Path, list[Excerpt]]) -> list[Path]:
    """Unlike a spectrum, kurtosis hardly depends on the speed."""
    kurtoses = np.array([np.median([e.kurtoses for e in own], axis=0) for own in files.values()])
    limits = _BLOWS_FACTOR * np.maximum(kurtoses.min(axis=0), _KURTOSIS_OF_NOISE)
    return list(compress(files, (kurtoses > limits).any(axis=1)))


def _alike_groups(spectra_db: dict[Path, Floats]) -> list[list[Path]]:
    """Each is joined by small steps. The largest comes first."""
    if len(spectra_db) < 2:
        return [list(spectra_db)]
    gaps_db, limit_db = _gaps_db(np.array(list(spectra_db.values())))
    groups = np.arange(len(gaps_db))
    for index, is_near in enumerate(gaps_db <= min(limit_db, _SURELY_ODD_DB)):
        groups[np.isin(groups, groups[is_near])] = groups[index]
    members = (list(compress(spectra_db, groups == each)) for each in dict.fromkeys(groups))
    return sorted(members, key=len, reverse=True)


def _is_explained(group: list[Path], groups: list[list[Path]], stated: dict[Path, Running]) -> bool:
    """By a speed or a condition that its files state, and those of no larger group."""
    larger = [path for each in groups[: groups.index(group)] for path in each]
    return all(stated[own].differs_from(stated[other]) for own in group for other in larger)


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
