"""The table of topics: the MQTT contract."""

from dataclasses import dataclass
from typing import Any

from gearwatch.control.commands import RemoteCommand
from gearwatch.schema.measurements import Spectra, ThermalIndicators, VibrationIndicators
from gearwatch.schema.plain import Schema, schema_of
from gearwatch.schema.status import Check, CommandResult, Status, Will
from gearwatch.schema.verdicts import Alarm, MachineVerdict, SensorVerdict

_COMMAND_FIELDS = {
    "command": "[What to do](operations.md#handling-alarms).",
    "alarm": "An alarm's id. `acknowledge` also takes `all`.",
    "seconds": "How long it lasts. 0 ends maintenance.",
    "tags": "An empty text removes its tag.",
    "by": "Who asks, for the log.",
    "note": "Why, for the log.",
    "id": "Comes back in the result.",
}


@dataclass(frozen=True)
class Topic:
    name: str
    """Of its schema."""
    path: str
    """Below `gearwatch/<machine>/`."""
    when: str
    payload: Any
    retained: bool = False
    may_be_late: bool = True

    @property
    def filters(self) -> list[str]:
        levels = ["+" if each.startswith("<") else each for each in self.path.split("/")]
        live = "/".join(["gearwatch", "+", *levels])
        return [live, f"{live}/late"] if self.may_be_late else [live]

    def schema(self) -> Schema:
        schema = schema_of(self.payload)
        if self.payload is RemoteCommand:
            for command in schema["anyOf"]:
                for name, field in command["properties"].items():
                    field["description"] = _COMMAND_FIELDS[name]
        return schema


TOPICS = (
    Topic(
        "verdict", "verdict", "The machine as a whole: on every change, and once a second",
        MachineVerdict,
    ),
    Topic(
        "sensor-verdict", "sensor/<name>/verdict",
        "Every window or analysed frame; once a second without signal", SensorVerdict,
    ),
    Topic(
        "indicators", "sensor/<name>/indicators", "Once a second, while there is signal",
        VibrationIndicators | ThermalIndicators,
    ),
    Topic("spectrum", "sensor/<name>/spectrum", "Every 10 s, for an accelerometer", Spectra),
    Topic(
        "alarm", "alarm/<id>", "On every connect, after `status`, and on every change", Alarm,
        retained=True,
    ),
    Topic(
        "status", "status", "First on every connect, on every change, every 10 s; also the will",
        Status | Will, retained=True, may_be_late=False,
    ),
    Topic(
        "command", "command", "From you, if [commands](mqtt.md#commands) are turned on",
        RemoteCommand, may_be_late=False,
    ),
    Topic("command-result", "command/result", "After each command", CommandResult),
    Topic("check", "check", "Once, from `gearwatch check`", Check, may_be_late=False),
)  # fmt: skip
