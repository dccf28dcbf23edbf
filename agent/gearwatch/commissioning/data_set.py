"""A folder of labelled recordings, as `train` reads it, to which one sensor adds more."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from gearwatch.commissioning.manifest import add_row
from gearwatch.commissioning.next_steps import BY_SENSOR
from gearwatch.payloads import file_stamp
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.manifest_csv import manifest_in, read_manifest
from gearwatch_calibration.recordings.notes import Notes, notes_path, read_notes, write_notes
from gearwatch_calibration.recordings.paths import MANIFEST_NAME
from gearwatch_models.errors import InputError
from gearwatch_models.folders import locked
from gearwatch_models.labels import canonical_label

_SAME_SPEED = 0.02
_LONGEST_FOLDER_NAME = 60


@dataclass(frozen=True)
class Labelling:
    """What the user says of a recording. The speed and the tags fill in the rest."""

    label: str
    rpm: float | None = None
    condition: str | None = None
    assembly: str | None = None


def _folder_name(label: str) -> str:
    name = re.sub(r"[^\w.+-]+", "_", label).strip("_.+-")[:_LONGEST_FOLDER_NAME]
    return f"label_{name}" if name.lower() in ("", MANIFEST_NAME, BY_SENSOR) else name


class DataSet:
    def __init__(self, folder: Path, labelling: Labelling) -> None:
        """A manifest that cannot be added to is refused before anything is recorded."""
        self.folder, self.labelling = folder, labelling
        label = canonical_label(labelling.label)
        known = [each.label for each in self._entries()]
        known += [each.name for each in folder.glob("*") if each.is_dir()] if not known else []
        same = (each for each in known if each.casefold() == label.casefold())
        self.label = canonical_label(next(same, label))  # `train` refuses two spellings

    def labels(self) -> set[str]:
        return {each.label for each in self._entries()}

    def require_no_rival(
        self, machine: str, sensor: str, suffix: str, *, simulated: bool, option: str
    ) -> None:
        """A model that has learnt two sensors as one may tell them apart instead of the faults."""
        for path in self.folder.rglob(notes_path(Path(f"*{suffix}")).name):
            notes = read_notes(path.with_suffix(""))
            if notes is None or notes.event or not path.with_suffix("").exists():
                continue
            was_simulated = notes.source == "simulated"
            if (notes.machine, notes.sensor, was_simulated) != (machine, sensor, simulated):
                raise InputError(
                    f"{self.folder} holds {notes.source} recordings of {notes.machine}'s sensor "
                    f"{notes.sensor}, and a model learns from one sensor. Give another {option}"
                )

    def file(self, draft: Path, notes: Notes, unix_time: float) -> Path:
        """Moves a finished recording into its label's folder, and lists it."""
        folder = self.folder / _folder_name(self.label)
        with locked(self.folder):
            folder.mkdir(exist_ok=True)
            stem = f"{notes.sensor}-{file_stamp(unix_time)}"
            paths = (folder / f"{stem}{f'-{n}' * (n > 1)}{draft.suffix}" for n in count(1))
            path = next(e for e in paths if not (e.exists() or notes_path(e).exists()))
            write_notes(path, notes)
            draft.rename(path)
            try:
                add_row(manifest_in(self.folder), self._row(path, notes))
            except (InputError, UnicodeError) as error:
                raise InputError(f"{path} is saved, but cannot be listed: {error}") from error
        return path

    def _entries(self) -> list[Entry]:
        manifest = manifest_in(self.folder)
        return read_manifest(manifest) if manifest.exists() and manifest.stat().st_size else []

    def _row(self, path: Path, notes: Notes) -> dict[str, str]:
        given, rpm = self.labelling, notes.rpm
        return {
            "file": str(path.relative_to(self.folder)),
            "label": self.label,
            "condition": self._condition(notes) if given.condition is None else given.condition,
            "rpm": "" if rpm is None else str(round(rpm) if rpm >= 100 else round(rpm, 1)),
            "assembly": given.assembly or notes.tags.get("assembly", ""),
            **({"source": "simulated"} if notes.source == "simulated" else {}),
        }

    def _condition(self, notes: Notes) -> str:
        tags, parts = notes.tags, []
        if rpm := notes.rpm:
            # A motor slips with its load, and one condition must keep one name.
            named = (re.match(r"(\d+)rpm", each.condition) for each in self._entries())
            near = (int(e[1]) for e in named if e and abs(int(e[1]) / rpm - 1) <= _SAME_SPEED)
            parts.append(f"{next(near, round(float(f'{rpm:.3g}')))}rpm")
        if rest := tags.get("condition") or (tags.get("load") and f"load{tags['load']}"):
            parts.append(rest)
        return "-".join(parts)
