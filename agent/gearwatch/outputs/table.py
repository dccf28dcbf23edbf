"""Which output serves which section of the YAML file. It runs while its section is there."""

from collections.abc import Callable
from typing import NamedTuple

from gearwatch.outputs.base import Context, Output
from gearwatch.outputs.mqtt import MqttOutput


class Row(NamedTuple):
    make: Callable[[Context], Output]
    problem_key: str
    """Where `status` lists its problem."""


class _Mqtt(MqttOutput):
    def __init__(self, context: Context) -> None:
        config, folder = context.config, context.state_folder
        super().__init__(config.mqtt, config.machine, context.run, context.will, state_dir=folder)

    @property
    def is_connected(self) -> bool:
        return self._courier.is_connected


def _web(context: Context) -> Output:
    from gearwatch.web.output import WebOutput

    return WebOutput(context)


OUTPUTS = {
    "mqtt": Row(_Mqtt, "outbox"),
    "web": Row(_web, "web"),
}
