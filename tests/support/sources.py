"""Sources made from the keys that a user types."""

import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from gearwatch.sources.base import SourceEndedError
from gearwatch.sources.table import ThermalSourceConfig, VibrationSourceConfig
from tests.support.needs import program
from tests.support.waiting import wait_for


def vibration_config(**settings):
    return TypeAdapter(VibrationSourceConfig).validate_python(settings)


def vibration_source(**settings):
    return vibration_config(**settings).make_source()


def thermal_source(**settings):
    return TypeAdapter(ThermalSourceConfig).validate_python(settings).make_source()


def python_source(script, **settings):
    settings = {"rate_hz": 5120, "format": "int16"} | settings
    return vibration_source(type="command", run=[sys.executable, "-c", script], **settings)


def next_reading(source):
    return wait_for(lambda: source.read(0.05))


def all_readings(source, ending=SourceEndedError):
    readings = []
    with source, pytest.raises(ending):  # noqa: PT012
        while True:
            readings.append(next_reading(source))
    return readings


def failure_of(source, kind):
    """The message with which a newly opened source fails."""
    with source, pytest.raises(kind) as failure:  # noqa: PT012
        while True:
            next_reading(source)
    return str(failure.value)


def compiled(name, library, *options):
    """Builds a C file of this folder as a shared library."""
    code = Path(__file__).with_name(name)
    subprocess.run([program("gcc"), "-shared", "-fPIC", "-o", library, code, *options], check=True)
    return library
