"""Live sources without hardware, and agents that a test can reach into."""

import sys
import threading
from contextlib import contextmanager

from gearwatch.cli.times import moment
from gearwatch.config.load import load_config
from gearwatch.daemon.agent import Agent

HOUSING = "sensor/housing/verdict"
PLAYER = """
import os, sys, time
samples, row_bytes, pace = open(sys.argv[1], "rb", 0), int(sys.argv[2]), float(sys.argv[3])
started = time.monotonic()
for count in range(10**6):
    time.sleep(max(0, started + count * 0.05 / pace - time.monotonic()))
    os.write(1, samples.read(256 * row_bytes))
"""


def unix_time(payload):
    return moment(payload["time"])


def played(folder, samples, pace=1):
    """A `command` source that writes the samples in real time, then goes silent."""
    samples.astype("<f4").tofile(folder / "samples.raw")
    return {
        "type": "command",
        "run": [sys.executable, "-c", PLAYER, "samples.raw", 4 * samples.shape[1], pace],
        "rate_hz": 5120,
        "format": "float32",
        "channel_count": samples.shape[1],
    }


@contextmanager
def agent_in_this_process(config_path):
    agent = Agent(load_config(config_path), config_path)
    thread = threading.Thread(target=agent.run)
    thread.start()
    try:
        yield agent
    finally:
        agent.stop()
        thread.join()
