"""Lists the devices that could be sources. Each driver looks in a child, so none can hang it."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gearwatch.sources.base import SourceLostError
from gearwatch.sources.driver_process import DriverProcess
from gearwatch.sources.drivers.child import MissingLibraryError
from gearwatch.sources.found import Camera, Daq, SoundInput
from gearwatch_models.errors import GearwatchError

_PROBLEM = (str, Exception)


@dataclass(frozen=True)
class Devices:
    sound_inputs: list[SoundInput]
    """A card that another program holds is not among them."""
    daqs: list[Daq]
    cameras: list[Camera]
    problems: dict[str, list[str]]
    """Why a list may lack something, by the source's `type`."""
    lacks_daq_library: bool = False


def list_devices(timeout_s: float = 10, camera_folder: Path = Path("/dev/v4l/by-id")) -> Devices:
    drivers: dict[str, tuple[str, dict[str, Any]]] = {
        "soundcard": ("soundcard", {}),
        "daq": ("daq", {}),
        "camera": ("v4l2", {"folder": camera_folder}),
    }
    deadline = time.monotonic() + timeout_s
    with ExitStack() as closer:
        processes = {
            kind: closer.enter_context(closing(DriverProcess(driver, "survey", settings)))
            for kind, (driver, settings) in drivers.items()
        }
        answers = {kind: _answer(process, deadline) for kind, process in processes.items()}
    found = {kind: [x for x in own if not isinstance(x, _PROBLEM)] for kind, own in answers.items()}
    problems = {
        kind: [str(x) for x in own if isinstance(x, _PROBLEM)] for kind, own in answers.items()
    }
    lacks_library = any(isinstance(each, MissingLibraryError) for each in answers["daq"])
    return Devices(found["soundcard"], found["daq"], found["camera"], problems, lacks_library)


def _answer(process: DriverProcess, deadline: float) -> list[Any]:
    """Devices, and a sentence or an error for each thing that went wrong."""
    try:
        answer: list[Any] | None = process.receive(max(deadline - time.monotonic(), 0))
    except (SourceLostError, GearwatchError) as error:
        return [error]
    return ["the driver does not answer"] if answer is None else answer
