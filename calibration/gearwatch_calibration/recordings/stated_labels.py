"""What is known of files that were named one by one, and not as a data set."""

import logging
from dataclasses import replace
from functools import cache
from pathlib import Path

from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.manifest_csv import is_manifest, manifest_in, read_manifest
from gearwatch_calibration.recordings.notes import notes_path, read_notes
from gearwatch_models.errors import blamed_on
from gearwatch_models.labels import HEALTHY, canonical_label, means_healthy

log = logging.getLogger(__name__)


def as_stated(files: list[Path], otherwise: str) -> list[Entry]:
    """By a manifest beside or above a file, else its notes, else a folder beside `healthy`."""
    listed = cache(_listed_in)
    places = {file: file.parent.resolve() / file.name for file in files}
    data_sets = {each.parent.parent for each in places.values() if means_healthy(each.parent.name)}

    def entry_of(file: Path) -> Entry:
        for folder in places[file].parents[:2]:
            if entry := listed(folder).get(places[file]):
                return replace(entry, path=file)
        return Entry(file, label_of(file))

    def label_of(file: Path) -> str:
        if (notes := read_notes(file)) and notes.label:
            with blamed_on(notes_path(file)):
                return canonical_label(notes.label)
        subfolder = next((each for each in places[file].parents if each.parent in data_sets), None)
        return label_of_folder(subfolder) if subfolder else otherwise

    return [entry_of(file) for file in files]


def label_of_folder(folder: Path) -> str:
    with blamed_on(folder):
        return canonical_label(folder.name)


def labelled(entries: list[Entry], label: str = HEALTHY) -> list[Entry]:
    """Says what it leaves out, unless that is everything."""
    kept = [each for each in entries if each.label.casefold() == label.casefold()]
    if 0 < len(kept) < len(entries):
        others = sorted({each.label for each in entries} - {each.label for each in kept})
        log.info("left out %d file(s) labelled `%s`", len(entries) - len(kept), "`, `".join(others))
    return kept


def _listed_in(folder: Path) -> dict[Path, Entry]:
    manifest = manifest_in(folder)
    entries = read_manifest(manifest) if is_manifest(manifest) else []
    return {each.path.parent.resolve() / each.path.name: each for each in entries}
