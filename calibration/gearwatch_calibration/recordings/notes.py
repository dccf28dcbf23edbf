"""The JSON file beside each recording that gearwatch makes: what WAV and NumPy cannot say."""

import json
import math
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import NonNegativeFloat, PositiveFloat, ValidationError

from gearwatch_models.atomic import write_atomically
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Channel
from gearwatch_models.shapes import Record

FORMAT_VERSION: Final = 1


class Notes(Record):
    """The recording holds just the channels that its sensor reads, as they were captured."""

    format_version: Literal[1] = FORMAT_VERSION
    machine: str
    sensor: str
    time: str
    """Of the first sample or frame, in UTC."""
    source: Literal["live", "replay", "simulated"]
    rate_hz: PositiveFloat
    """Of samples or frames. A WAV header has only whole numbers."""
    channels: tuple[Channel, ...] | None = None
    """Of a replay, which channels of the replayed file these are."""
    scale_g: PositiveFloat | None = None
    full_scale: PositiveFloat | None = None
    rpm: NonNegativeFloat | None = None
    label: str | None = None
    tags: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    model: str | None = None
    geometry: dict[str, Any] | None = None
    """The machine's `drivetrain` section."""
    event: str | None = None
    alarm: str | None = None
    alarm_sensor: str | None = None
    event_span_s: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """The part in which the alarm's condition held. Only that is learnt from; it may be empty."""

    @property
    def event_range(self) -> range | None:
        """The samples or frames that lie in `event_span_s`."""
        if self.event_span_s is None:
            return None
        return range(*(math.ceil(each * self.rate_hz - 1e-6) for each in self.event_span_s))


def notes_path(recording: Path) -> Path:
    return recording.with_name(f"{recording.name}.json")


def write_notes(recording: Path, notes: Notes) -> None:
    write_atomically(notes_path(recording), notes.model_dump_json(indent=2).encode())


def read_notes(recording: Path) -> Notes | None:
    """None if there are none, or if the JSON file beside it is another program's."""
    if not recording.name:
        return None
    path = notes_path(recording)
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and not fields.keys() & {"format_version", "event_span_s"}:
            return None
        return Notes.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValidationError as error:
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path} is in format {version}, from a later gearwatch. Upgrade to read it"
            ) from error
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
    except ValueError as error:
        cause = str(error)
    raise InputError(f"{path}, the notes on {recording.name}, is damaged ({cause})")


def is_simulated(recording: Path) -> bool:
    return (notes := read_notes(recording)) is not None and notes.source == "simulated"


def has_nothing_to_learn(recording: Path, shortest_s: float = 0) -> bool:
    """Of a part of a capture in which the alarm's condition hardly held."""
    notes = read_notes(recording)
    if notes is None or notes.event_range is None:
        return False
    return len(notes.event_range) < max(1, shortest_s * notes.rate_hz)
