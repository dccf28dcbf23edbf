"""Finds the healthy recordings among files, folders and data sets."""

from pathlib import Path

from gearwatch_calibration.recordings.dataset import find_entries, is_data_set, learnable
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.paths import AUDIO_SUFFIXES, recordings_at
from gearwatch_calibration.recordings.stated_labels import as_stated, labelled
from gearwatch_models.errors import InputError
from gearwatch_models.labels import HEALTHY


def healthy_entries(paths: list[Path]) -> list[Entry]:
    """A file that is named twice counts once, or leaving it out would prove nothing."""
    found = [entry for path in paths for entry in _entries(path)]
    stated = iter(as_stated([each.path for each in found if not each.label], HEALTHY))
    found = [each if each.label else next(stated) for each in found]
    entries = list({each.path.resolve(): each for each in found}.values())
    if not (healthy := labelled(entries)):
        first = entries[0]
        is_folders = as_stated([first.path], HEALTHY)[0].label == HEALTHY
        raise InputError(
            f"nothing here is labelled `healthy`: {first.path} is `{first.label}`"
            + ". If subfolders are no labels, name them one by one, as with FOLDER/*" * is_folders
        )
    return learnable(healthy)


def _entries(path: Path) -> list[Entry]:
    """Only those of a data set have a label yet."""
    if is_data_set(path):
        return find_entries(path, AUDIO_SUFFIXES)
    return [Entry(file, "") for file in recordings_at(path)]
