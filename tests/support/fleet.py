"""A simulated rig with something to say on every topic, payloads, and `gearwatch watch`."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import threading
import time
from contextlib import closing, suppress

from gearwatch.demo.show import BUNDLES, DRIVETRAIN
from gearwatch.payloads import utc_text
from tests.support.commands import GEARWATCH, Daemon, end_process, thermal, vibration, write_config
from tests.support.mqtt import Mosquitto, Subscriber
from tests.support.waiting import wait_for

SENSORS = {
    "housing": vibration(BUNDLES / "ect.gwm", type="simulator"),
    "camera": thermal(BUNDLES / "mspnet.gwm", type="simulator")
    | {"max_warm_up_s": 0, "regions": {"bearing": {"box": [0.1, 0.4, 0.3, 0.6]}}},
}
SETTINGS = {"runtime": "cpu", "drivetrain": {"stages": DRIVETRAIN["stages"]}}


def recorded_traffic(folder, until):
    """What a real agent publishes, from its start until `until(subscriber)` returns."""
    broker = Mosquitto(folder).start()
    try:
        with (
            closing(Subscriber(broker.port)) as subscriber,
            closing(Daemon(write_config(folder, broker.port, SENSORS, **SETTINGS))),
        ):
            until(subscriber)
            return list(subscriber.messages)
    finally:
        broker.kill()


def payload(machine, **fields):
    return json.dumps({"schema": 1, "machine": machine, "run": "first", **fields}).encode()


def verdict(machine, unix_time, **fields):
    usual = {"seq": 0, "time": utc_text(unix_time), "state": "healthy", "label": "healthy"}
    usual |= {"reason": None, "degraded": False, "maintenance": False, "source": "live"}
    return payload(machine, **usual | {"alarms": {}} | fields)


class Watch:
    """The real command, on a pipe or a terminal, and all that it has printed."""

    def __init__(self, *arguments, terminal=None):
        """`terminal` is its rows and columns."""
        self._output, theirs = pty.openpty() if terminal else os.pipe()
        if terminal:
            fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", *terminal, 0, 0))
        environment = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")}
        self.process = subprocess.Popen(
            [*GEARWATCH, "watch", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=theirs,
            stderr=theirs,
            env=environment | {"TERM": "xterm"},
        )
        os.close(theirs)
        self.lines = []
        """Each with when it came."""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        rest = b""
        with suppress(OSError), os.fdopen(self._output, "rb", buffering=0) as output:
            while chunk := output.read(65536):  # a terminal ends with an error
                *whole, rest = (rest + chunk).split(b"\n")
                self.lines += [(time.monotonic(), line.decode()) for line in whole]
        self.lines.append((time.monotonic(), rest.decode()))

    def wait(self, pattern, since=0, timeout_s=20):
        """When a line first matched, from line number `since`."""
        search = re.compile(pattern).search

        def found():
            nonlocal since
            fresh = self.lines[since:]
            since += len(fresh)
            return next((at for at, line in fresh if search(line)), None)

        return wait_for(found, timeout_s, what=pattern)

    def mark(self):
        return len(self.lines)

    def close(self):
        end_process(self.process)
        self._reader.join()
