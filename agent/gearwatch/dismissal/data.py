"""Finds a sensor's data set, and adds a capture to it."""

import os
import shutil
import time
from pathlib import Path

from gearwatch.commissioning.data_set import DataSet, Labelling
from gearwatch.commissioning.next_steps import BY_SENSOR, set_of
from gearwatch.config.machine import MachineConfig
from gearwatch_calibration.bundle_data import entries_for, suffixes_for
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.manifest_csv import manifest_in
from gearwatch_calibration.recordings.notes import Notes, notes_path, read_notes, write_notes
from gearwatch_calibration.recordings.paths import all_files_under, is_recording
from gearwatch_models.atomic import replacing
from gearwatch_models.bundle import Bundle
from gearwatch_models.errors import InputError
from gearwatch_models.folders import make_writable_folder
from gearwatch_models.labels import HEALTHY, means_healthy


def given_folder(data: Path, config: MachineConfig, sensor: str) -> Path:
    """As `record` lays it out, unless it already has another layout."""
    is_records = (data / BY_SENSOR).is_dir() or not any(data.glob("[!.]*"))
    return set_of(config, data, sensor) if is_records else data


def origin_folder(bundle: Bundle, near: list[Path]) -> Path:
    """A bundle has only the folder's name, so that it cannot steer a write anywhere."""
    name = bundle.manifest.origin.data
    for place in near:
        for folder in (*place.iterdir(), place, *place.glob(f"*/{BY_SENSOR}/*")):
            if folder.name == name and folder.is_dir():
                # The folder that somebody works in holds more than data, unless it is listed.
                is_mixed = folder in near and not manifest_in(folder).exists()
                healthy = (e for e in folder.iterdir() if e.is_dir() and means_healthy(e.name))
                return next(healthy, folder) if is_mixed else folder
    raise InputError(
        f"the model's data, `{name}`, is no folder here or beside it. Give the data set that is "
        "to keep the capture with --data; it may be a new folder"
    )


class Destination:
    """Changes nothing before `add`."""

    def __init__(self, folder: Path, bundle: Bundle, sample: Path, notes: Notes) -> None:
        self.folder, self._bundle = folder, bundle
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"cannot write to {folder}. Give another folder with --data")
        self._owner = nearest.stat()
        self._data_set = DataSet(folder, Labelling(HEALTHY))
        suffixes = suffixes_for(bundle.manifest)
        self._files = [each for each in folder.glob("[!.]*") if is_recording(each, suffixes)]
        # A plain folder of healthy recordings must stay one, or the others would lack a label.
        self._is_plain = bool(self._files) and not manifest_in(folder).exists()
        if self._is_plain or not folder.exists():
            return
        self._files = all_files_under(folder, suffixes)
        simulated = notes.source == "simulated"
        self._data_set.require_no_rival(
            notes.machine, notes.sensor, sample.suffix, simulated=simulated, option="--data"
        )

    def entries(self) -> list[Entry]:
        if self._is_plain or not self._files:
            return []
        return entries_for(self._bundle.manifest, self.folder, self._bundle.model_id)

    def add(self, recordings: dict[Path, Notes]) -> list[Path]:
        """Gives the copies that were not there yet."""
        present = {(n.event, n.sensor, n.time) for path in self._files if (n := read_notes(path))}
        existed = set(filter(Path.exists, self.folder.absolute().parents))
        added = [
            self._copy(path, notes.model_copy(update={"label": HEALTHY}))
            for path, notes in recordings.items()
            if (notes.event, notes.sensor, notes.time) not in present
        ]
        for path in added if os.geteuid() == 0 else ():  # under sudo the data stays its owner's
            folders = set(path.absolute().parents) - existed
            written = (path, notes_path(path), manifest_in(self.folder), *folders)
            for each in filter(Path.exists, written):
                os.chown(each, self._owner.st_uid, self._owner.st_gid)
        return added

    def _copy(self, source: Path, notes: Notes) -> Path:
        make_writable_folder(self.folder)
        if self._is_plain:
            path = self.folder / f"{notes.event}-{source.name}"
            write_notes(path, notes)
            with replacing(path) as draft:
                shutil.copyfile(source, draft)
            return path
        draft = self.folder / f".{notes.event}{source.suffix}"
        try:
            shutil.copyfile(source, draft)
            return self._data_set.file(draft, notes, time.time())
        finally:
            draft.unlink(missing_ok=True)
