"""Other people's programs as consumers. Only scripts/try-consumers runs these tests."""

import os
import subprocess
from pathlib import Path

import pytest

collect_ignore_glob = [] if "GEARWATCH_CONSUMERS" in os.environ else ["*"]


@pytest.fixture(scope="session")
def installed():
    return Path(os.environ["GEARWATCH_CONSUMERS"])


@pytest.fixture
def spawn():
    """Starts programs that end with the test."""
    processes = []

    def start(*command, **options):
        processes.append(subprocess.Popen(list(map(str, command)), **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
