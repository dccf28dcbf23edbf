"""Which output serves which section of the YAML file. It runs while its section is there."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.base import Context, Output
from gearwatch.outputs.mqtt import MqttOutput


class Row(NamedTuple):
    make: Callable[[Context], Output]
    problem_key: str
    """Where `status` lists its problem."""


def _mqtt(context: Context) -> Output:
    config, folder = context.config, context.state_folder
    return MqttOutput(config.mqtt, config.machine, context.run, context.will, state_dir=folder)


def _web(context: Context) -> Output:
    from gearwatch.web.output import WebOutput

    return WebOutput(context)


def preload(config: MachineConfig) -> None:
    """What is slow or can fail in making its outputs, which a running main thread must not do."""
    if config.web:
        config.web.read_token()
        import_module("gearwatch.web.output")


OUTPUTS = {
    "mqtt": Row(_mqtt, "outbox"),
    "web": Row(_web, "web"),
}
