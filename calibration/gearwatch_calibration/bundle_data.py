"""Loads labelled data in the form that an existing bundle takes."""

from dataclasses import replace
from pathlib import Path

from gearwatch_calibration.examples.loading import load_pictures, load_windows
from gearwatch_calibration.examples.runs import Examples, Framing
from gearwatch_calibration.recordings.dataset import find_entries, learnable
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.paths import (
    AUDIO_SUFFIXES,
    THERMAL_SUFFIXES,
    describe,
    files_under,
    is_other_kind,
)
from gearwatch_calibration.recordings.pictures import PictureOptions
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Manifest, ThermalInput, VibrationInput


def suffixes_for(manifest: Manifest) -> frozenset[str]:
    return AUDIO_SUFFIXES if manifest.input.type == "vibration" else THERMAL_SUFFIXES


def require_kind(manifest: Manifest, path: Path) -> None:
    suffixes = suffixes_for(manifest)
    if path.is_dir() or is_other_kind(path, suffixes):
        raise InputError(
            f"{path} holds nothing that a {manifest.input.type} model reads ({describe(suffixes)})"
        )


def files_for(manifest: Manifest, path: Path, model_id: str | None = None) -> list[Path]:
    """The file itself, or those in the folder that this model reads."""
    files = (path.is_dir() and files_under(path, suffixes_for(manifest), model_id)) or [path]
    require_kind(manifest, files[0])
    return files


def entries_for(manifest: Manifest, data: Path, model_id: str | None = None) -> list[Entry]:
    entries = learnable(find_entries(data, suffixes_for(manifest), model_id), _shortest_s(manifest))
    return [replace(entry, label=spelt_as_known(entry.label, manifest)) for entry in entries]


def learnable_files(manifest: Manifest, files: list[Path]) -> list[Path]:
    """Without the parts of a capture that miss its event."""
    return [each.path for each in learnable([Entry(f, "") for f in files], _shortest_s(manifest))]


def _shortest_s(manifest: Manifest) -> float:
    return Framing.of(spec).shortest_s if isinstance(spec := manifest.input, VibrationInput) else 0


def spelt_as_known(label: str, manifest: Manifest) -> str:
    return next((known for known in manifest.labels if known.casefold() == label.casefold()), label)


def options_for(spec: VibrationInput, options: ReadOptions) -> ReadOptions:
    """A bundle remembers which channels of a file to read."""
    remembered = replace(options, channels=spec.channels, is_remembered=True)
    chosen = options if options.channels else remembered
    spec.require_channels(len(chosen.channels or ()))
    return chosen


def counts_for(spec: ThermalInput, options: ReadOptions) -> PictureOptions:
    """And what the counts in a frame's file mean."""
    counts = options.counts if options.counts.format else PictureOptions(*spec.counts)
    return replace(counts, event_only=options.event_only)


def examples_for(
    manifest: Manifest, entries: list[Entry], options: ReadOptions, *, dense: bool = False
) -> Examples:
    spec = manifest.input
    if isinstance(spec, VibrationInput):
        chosen = options_for(spec, options)
        return load_windows(entries, chosen, Framing.of(spec), dense=dense, like=spec)[0]
    examples, kind = load_pictures(entries, spec.size_px, spec.crop, counts_for(spec, options))
    spec.require_kind(kind)
    return examples
