"""Finds the labelled files of a data set: a manifest, or a folder with a subfolder per label."""

import os
from dataclasses import replace
from pathlib import Path

from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.manifest_csv import is_manifest, read_manifest
from gearwatch_calibration.recordings.notes import has_nothing_to_learn, read_notes
from gearwatch_calibration.recordings.paths import (
    AUDIO_SUFFIXES,
    MANIFEST_NAME,
    all_files_under,
    describe,
    is_other_kind,
    is_recording,
    visible_children,
)
from gearwatch_calibration.recordings.sensors import of_one_sensor
from gearwatch_calibration.recordings.seu import seu_entries
from gearwatch_calibration.recordings.stated_labels import label_of_folder
from gearwatch_models.errors import InputError
from gearwatch_models.labels import means_healthy


def find_entries(data: Path, suffixes: frozenset[str], model_id: str | None = None) -> list[Entry]:
    if suffixes == AUDIO_SUFFIXES and data.is_dir() and (seu := seu_entries(data)):
        return seu
    listed = _folder_entries(data, suffixes) if data.is_dir() else read_manifest(data)
    entries = [entry for entry in listed if not is_other_kind(entry.path, suffixes)]
    if not entries:
        raise InputError(
            f"{data} has no labelled recordings ({describe(suffixes)}). "
            "Give a folder with one subfolder per label, or a manifest CSV."
        )
    for stray in () if data.is_dir() else (entry.path for entry in listed):
        if is_other_kind(stray, suffixes) and not read_notes(stray):
            raise InputError(
                f"{data} lists {stray.name}, but this model reads {describe(suffixes)}"
            )
    _refuse_labels_that_differ_only_in_case(entries, data)
    chosen = set(of_one_sensor([entry.path for entry in entries], model_id))
    _refuse_several_sensors(chosen, data)
    return learnable([entry for entry in entries if entry.path in chosen])


def is_data_set(path: Path) -> bool:
    """As opposed to a recording, or a folder of them that has one label or none."""
    if not path.is_dir():
        return path.name.lower() == MANIFEST_NAME or is_manifest(path)
    children = visible_children(path)
    has_subfolders = any(each.is_dir() for each in children)
    return (
        any(each.name.lower() == MANIFEST_NAME for each in children)
        or (has_subfolders and not means_healthy(path.resolve().name))
        or bool(seu_entries(path))
    )


def data_name(paths: list[Path]) -> str:
    """What a bundle remembers of where they lie, by which `dismiss` finds the folder again."""
    common = Path(os.path.commonpath([os.path.abspath(path) for path in paths]))  # noqa: PTH100 (a link keeps its name)
    folder = common.parent if common.is_file() else common
    return (folder.parent if means_healthy(folder.name) else folder).name


def learnable(entries: list[Entry], shortest_s: float = 0) -> list[Entry]:
    """With what their notes add, and without the parts of captures that miss the event."""
    kept = [_noted(each) for each in entries if not has_nothing_to_learn(each.path, shortest_s)]
    if not kept:
        raise InputError(
            f"{entries[0].path} has nothing to learn from: its alarm's condition held too briefly "
            "(`event_span_s` in its notes)"
        )
    return kept


def _noted(entry: Entry) -> Entry:
    if not (notes := read_notes(entry.path)):
        return entry
    rpm = notes.rpm if entry.rpm is None else entry.rpm
    return replace(entry, simulated=entry.simulated or notes.source == "simulated", rpm=rpm)


def _folder_entries(folder: Path, suffixes: frozenset[str]) -> list[Entry]:
    """What lies in the folder counts. A `manifest.csv` there has the last word on its files."""
    children = visible_children(folder)
    listed: dict[Path, Entry] = {}
    for child in children:
        if child.name.lower() == MANIFEST_NAME:
            listed |= {entry.path: entry for entry in read_manifest(child)}
    entries = {
        path: listed.get(path) or Entry(path, label_of_folder(child))
        for child in children
        if child.is_dir()
        for path in all_files_under(child, suffixes)
    }
    _refuse_data_sets_within(folder, {p: e for p, e in entries.items() if p not in listed})
    entries |= listed
    for child in children:
        if entries and is_recording(child, suffixes) and child not in entries:
            raise InputError(f"{child} has no label. Move it into its label's subfolder.")
    filled = {
        above for parent in {path.parent for path in entries} for above in (parent, *parent.parents)
    }
    for child in children:
        if child.is_dir() and child not in filled:
            raise InputError(f"{child} holds no recordings ({describe(suffixes)})")
    return list(entries.values())


def _refuse_data_sets_within(folder: Path, entries: dict[Path, Entry]) -> None:
    """The name of a sensor's or a day's folder is no label."""
    for manifest in filter(is_manifest, sorted(folder.glob(f"*/**/{MANIFEST_NAME}"))):
        for own in read_manifest(manifest):
            if entries.get(own.path, own).label != own.label:
                raise InputError(
                    f"{manifest.parent} is a data set with labels of its own, so the folders in "
                    f"{folder} are no labels. Give that data set instead"
                )


def _refuse_several_sensors(files: set[Path], data: Path) -> None:
    """Captures aside, which may come from any sensor that shares the model."""
    sensors = {notes.sensor for each in files if (notes := read_notes(each)) and not notes.event}
    if len(sensors) > 1:
        raise InputError(
            f"{data} has recordings of the sensors {' and '.join(sorted(sensors))}, and a model "
            "learns from one. Give one sensor's folder, or list only its files in a manifest"
        )


def _refuse_labels_that_differ_only_in_case(entries: list[Entry], data: Path) -> None:
    spellings: dict[str, str] = {}
    for entry in entries:
        if (first := spellings.setdefault(entry.label.casefold(), entry.label)) != entry.label:
            raise InputError(
                f"{data} has the labels `{first}` and `{entry.label}`. Spell one class one way."
            )
