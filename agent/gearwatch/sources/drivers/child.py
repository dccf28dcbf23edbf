"""The driver process: sends all that one driver's function yields, then how it failed."""

import importlib
import os
import sys
from multiprocessing.connection import Connection

from gearwatch_models.errors import GearwatchError


class DeviceLostError(Exception):
    """The device is absent or has failed; its message is for the user."""


class MissingLibraryError(GearwatchError):
    """The driver's library is not installed, which matters only to those who have its device."""


def main() -> None:
    link = Connection(int(sys.argv[1]))
    driver, function, settings = link.recv()
    try:
        module = importlib.import_module(f"{__package__}.{driver}")
        for item in getattr(module, function)(**settings):
            link.send(item)
    except (GearwatchError, DeviceLostError) as error:
        link.send(error)
    except Exception as error:  # noqa: BLE001 (nobody reads this process's traceback)
        link.send(DeviceLostError(f"the driver failed: {error!r}"))
    finally:
        os._exit(0)  # PortAudio's exit handler can hang on a lost device
