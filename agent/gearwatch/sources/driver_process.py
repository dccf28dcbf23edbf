"""Runs one function of a driver in a child process, which can be ended whatever the device does."""

import select
import socket
import struct
import subprocess
import sys
from multiprocessing.connection import Connection
from typing import Any

from gearwatch.children import TetheredChild
from gearwatch.sources.base import SourceLostError
from gearwatch.sources.drivers.child import DeviceLostError
from gearwatch_models.errors import GearwatchError

_CHILD = "from gearwatch.sources.drivers.child import main; main()"
_HALF_A_MESSAGE_TIMEOUT = struct.pack("ll", 0, 500_000)  # seconds, microseconds


class DriverProcess:
    def __init__(self, driver: str, function: str, settings: dict[str, Any]) -> None:
        ours, theirs = socket.socketpair()
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _HALF_A_MESSAGE_TIMEOUT)
        self._link = Connection(ours.detach())
        self._poller = select.poll()  # the link's own `poll` builds a selector at every call
        self._poller.register(self._link, select.POLLIN)
        self._link.send((driver, function, settings))  # not as arguments, which any user can see
        with theirs:
            self._child = TetheredChild(
                [sys.executable, "-c", _CHILD, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                cwd="/",  # nothing in the user's folder may shadow a module
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a lost ALSA device prints thousands of lines a second
            )

    def receive(self, timeout_s: float) -> Any:
        """The next thing that the function yields; None if nothing came in time."""
        try:
            if not self._poller.poll(1000 * timeout_s):
                return None
            item = self._link.recv()
        except (EOFError, OSError) as error:
            raise SourceLostError("the device's driver crashed or hung") from error
        if isinstance(item, DeviceLostError):
            raise SourceLostError(str(item))
        if isinstance(item, GearwatchError):
            raise item
        return item

    def close(self) -> None:
        self._link.close()
        self._child.end()
