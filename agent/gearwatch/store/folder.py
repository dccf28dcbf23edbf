"""A machine's state folder, which one agent has to itself."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gearwatch.config.load import load_as
from gearwatch.config.machine import MachineConfig, Whereabouts
from gearwatch.store.history import HISTORY_NAME
from gearwatch_models.errors import GearwatchError, InputError
from gearwatch_models.folders import locked

log = logging.getLogger(__name__)

JOURNAL_NAME = "alarms.db"
SERVICES, INSTALLED = Path("/var/lib/gearwatch"), Path("/etc/gearwatch")


def _default_folder(machine: str) -> Path:
    if given := os.environ.get("STATE_DIRECTORY"):
        return Path(given)
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111 (Path's can raise)
    return Path(home, "gearwatch", machine)


def state_folder(config: MachineConfig) -> Path:
    return (config.state_dir or _default_folder(config.machine)).resolve()


def service_for(path: Path) -> str | None:
    """The machine whose service may run a copy of this file, which then has no `state_dir`."""
    with suppress(InputError):
        if os.path.isfile(path) and not (own := load_as(Whereabouts, path)).state_dir:  # noqa: PTH113 (Path's can raise)
            return own.machine
    return None


def folder_of_a_stopped_agent(machine: str) -> Path:
    """`machine` is a name or a YAML file. It may have run as a service, or by hand."""
    name = instance = machine
    if Path(machine).is_file():
        config = load_as(Whereabouts, Path(machine))
        if config.state_dir:
            return config.state_dir
        name = config.machine
        # The installer names its copy after the machine.
        instance = Path(machine).stem if Path(machine).resolve().parent == INSTALLED else name
    places = [SERVICES / instance, _default_folder(name)]
    if not (found := _last_to_write(HISTORY_NAME, places)):
        raise InputError(
            f"no agent is running for {machine}, and there is no history in "
            f"{' or '.join(map(str, places))}. If it has a `state_dir`, give its YAML file"
        )
    return found


def journal_of_a_stopped_agent(config: MachineConfig) -> Path | None:
    """The folder that holds it."""
    services = [] if config.state_dir else [SERVICES / config.machine]
    return _last_to_write(JOURNAL_NAME, [*services, state_folder(config)])


def _last_to_write(name: str, places: list[Path]) -> Path | None:
    found = [place for place in places if os.path.exists(place / name)]  # noqa: PTH110 (Path's can raise)
    return max(found, key=lambda place: (place / name).stat().st_mtime, default=None)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """An agent that cannot make the folder runs without it."""
    with ExitStack() as held:
        try:
            held.enter_context(locked(folder, wait=False))
        except BlockingIOError as error:
            raise GearwatchError(
                f"another agent is already running on the state folder {folder}. "
                "Stop it, or give this machine a `state_dir` of its own"
            ) from error
        except OSError as error:
            log.warning("cannot make the state folder %s: %s", folder, error.strerror)
        yield
