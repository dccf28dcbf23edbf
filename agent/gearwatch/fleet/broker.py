"""Which broker to watch."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError, model_validator

from gearwatch.config.load import load_as
from gearwatch.config.machine import MachineConfig
from gearwatch.config.mqtt import MqttConfig
from gearwatch.config.section import Section
from gearwatch_models.errors import InputError


class _BrokerAlone(Section):
    """The rest of a machine's file may name models and devices that are only on that machine."""

    mqtt: MqttConfig = MqttConfig()

    @model_validator(mode="before")
    @classmethod
    def _drop_the_rest(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        rest = MachineConfig.model_fields.keys() - cls.model_fields.keys()
        return {key: value for key, value in given.items() if key not in rest}


def broker_of_file(path: Path) -> MqttConfig:
    return load_as(_BrokerAlone, path).mqtt


def broker_of_options(options: Mapping[str, object]) -> MqttConfig:
    """They are named as the keys of the `mqtt` section."""
    try:
        return MqttConfig.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        text = "".join(f"`{key}`: " for key in first["loc"])
        text += first["msg"].removeprefix("Value error, ").partition(". A relative path")[0]
        keys = "|".join(MqttConfig.model_fields)
        as_options = re.sub(f"`({keys})`", lambda key: f"--{key[1].replace('_', '-')}", text)
        raise InputError(as_options) from None
