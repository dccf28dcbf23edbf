"""The whole YAML file."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    PositiveFloat,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails

from gearwatch.config.alarms import AlarmsConfig
from gearwatch.config.drivetrain import DrivetrainConfig, SpeedTopicConfig, TachoConfig
from gearwatch.config.mqtt import MqttConfig
from gearwatch.config.records import CapturesConfig, HistoryConfig
from gearwatch.config.section import ConfigPath, Section, UnknownKey, fit_for
from gearwatch.config.web import WebConfig
from gearwatch.sources.table import ThermalSourceConfig, VibrationSourceConfig
from gearwatch_models.runtimes.choice import RuntimeChoice
from gearwatch_models.thermal.regions import Region
from gearwatch_models.thermal.warm_up import DEFAULT_WARM_UP_S

MAX_SENSORS = 256
MAX_TAGS = 32


def _has_been_learnt(model: Path, info: ValidationInfo) -> Path:
    """Recording the data for a model, and checking the sensors, come before it exists."""
    if (info.context or {}).get("needs_models", True) and not os.path.exists(model):  # noqa: PTH110 (Path's can raise)
        raise ValueError(
            f"{model} does not exist. Make it with `gearwatch record`, then `gearwatch baseline` "
            "or `train`. A relative path starts at this file's folder"
        )
    return model


Name = Annotated[str, fit_for("an MQTT topic or a file name", 64, "-.")]
TagValue = Annotated[str, Field(max_length=200)]


class Sensor(Section):
    model: Annotated[ConfigPath, AfterValidator(_has_been_learnt)] | None = Field(
        default=None, description="A bundle. Without one the sensor only gives indicators."
    )
    required: bool = Field(
        default=True,
        description="If false, the machine heeds this sensor only for `unknown` and `fault`.",
    )

    @property
    def needs_a_scale(self) -> bool:
        return False


class VibrationSensor(Sensor):
    """An accelerometer."""

    type: Literal["vibration"]
    source: VibrationSourceConfig = Field(description="Where its samples come from.")
    limits: dict[str, PositiveFloat] = Field(
        default={},
        description="The most that [an indicator](vibration.md#indicators) may be on any channel, "
        "such as `{velocity_mm_s: 8}`. Passing one is the fault `over_limit`.",
    )

    @property
    def needs_a_scale(self) -> bool:
        return "velocity_mm_s" in self.limits


class Limits(Section):
    """The most that a region's indicators may be. Passing one is the fault `overheating`."""

    mean_c: float | None = Field(default=None, description="Its mean temperature.")
    max_c: float | None = Field(default=None, description="Its hottest spot, bad pixels aside.")
    rise_c: float | None = Field(default=None, description="Its mean, over ambient.")
    rate_c_per_min: float | None = Field(
        default=None, description="How fast that rise has grown over the last minute."
    )


class RegionConfig(Section):
    """A named part of a radiometric picture."""

    box: Region = Field(description="Left, top, right and bottom, as shares of the picture.")
    limits: Limits = Field(default=Limits(), description="In force at all times.")


class ThermalSensor(Sensor):
    """An IR camera."""

    type: Literal["thermal"]
    source: ThermalSourceConfig = Field(description="Where its frames come from.")
    regions: dict[Name, RegionConfig] = Field(
        default={}, max_length=64, description="Parts of the picture to measure, by name."
    )
    ambient: Region | None = Field(
        default=None,
        description="A box that shows the room, for the indicators. By default the model's, else "
        "the picture's cool part.",
    )
    max_warm_up_s: float = Field(
        default=DEFAULT_WARM_UP_S,
        ge=0,
        description="The longest that moving temperatures keep it `settling`. 0 never waits.",
    )


SensorConfig = Annotated[VibrationSensor | ThermalSensor, Field(discriminator="type")]


class Whereabouts(BaseModel):
    """Enough of the file to find the records, for somebody who may not read its secrets."""

    machine: Name
    state_dir: ConfigPath | None = None


class MachineConfig(Section):
    """One machine."""

    machine: Name = Field(description="Its name in topics: `gearwatch/<machine>/`.")
    mqtt: MqttConfig = Field(default=MqttConfig(), description="Where verdicts go.")
    web: WebConfig | None = Field(
        default=None, description="[The live page](page.md), metrics and health. Off when absent."
    )
    state_dir: ConfigPath | None = Field(
        default=None,
        description="For what outlives a run. By default systemd's StateDirectory, else "
        "`~/.local/state/gearwatch/<machine>`.",
    )
    runtime: RuntimeChoice = Field(default="auto", description="What runs the networks.")
    tags: dict[Name, TagValue] = Field(
        default={}, max_length=MAX_TAGS, description="Text that verdicts and recordings carry."
    )
    drivetrain: DrivetrainConfig | None = Field(
        default=None,
        description="Gears, bearings and speed, for [indicators](vibration.md#the-drivetrain).",
    )
    alarms: AlarmsConfig = Field(default=AlarmsConfig(), description="Delays and latching.")
    captures: CapturesConfig = Field(default=CapturesConfig(), description="What alarms save.")
    history: HistoryConfig = Field(default=HistoryConfig(), description="What a run saves.")
    sensors: dict[Name, SensorConfig] = Field(
        min_length=1, max_length=MAX_SENSORS, description="The sensors, by name."
    )

    @property
    def tacho(self) -> TachoConfig | None:
        return self.drivetrain.speed.tacho if self.drivetrain and self.drivetrain.speed else None

    @property
    def speed_topic(self) -> SpeedTopicConfig | None:
        return self.drivetrain.speed.mqtt if self.drivetrain and self.drivetrain.speed else None

    @property
    def tacho_sensor(self) -> str | None:
        """The first accelerometer. The tacho is on its device."""
        names = (name for name, each in self.sensors.items() if each.type == "vibration")
        return next(names, None) if self.tacho else None

    @model_validator(mode="after")
    def _tacho_has_an_input(self) -> "MachineConfig":
        if self.tacho is None:
            return self
        sensor, channel = self.sensors.get(self.tacho_sensor or ""), self.tacho.channel
        if sensor is None or sensor.type != "vibration" or sensor.source.type == "simulator":
            raise ValueError("a tacho needs a device: that of the first vibration sensor")
        if channel in (sensor.source.channels or ()):
            raise ValueError(f"channel {channel} is both the tacho and {self.tacho_sensor}")
        if channel > getattr(sensor.source, "channel_count", channel):
            raise ValueError(f"the tacho is on channel {channel}, which is past channel_count")
        return self

    @model_validator(mode="after")
    def _limits_are_on_indicators(self) -> "MachineConfig":
        limited = {n: e for n, e in self.sensors.items() if e.type == "vibration" and e.limits}
        if not limited:
            return self
        # Slow to import, and the devices are not opened until the file has been read.
        from gearwatch_models.vibration.physics.analyst import indicator_keys

        known = indicator_keys(self.drivetrain.drivetrain() if self.drivetrain else None)
        unknown = UnknownKey(tuple(known))
        errors: list[InitErrorDetails] = [
            {"type": "extra_forbidden", "loc": ("sensors", name, "limits", key), "input": unknown}
            for name, sensor in limited.items()
            for key in sensor.limits
            if key not in known
        ]
        if errors:  # in this form each has its own line of the file
            raise ValidationError.from_exception_data(type(self).__name__, errors)
        return self

    @field_validator("sensors")
    @classmethod
    def _one_is_required(cls, sensors: dict[str, SensorConfig]) -> dict[str, SensorConfig]:
        if not any(sensor.required for sensor in sensors.values()):
            raise ValueError(
                "no sensor is required, so nothing could show the machine to be healthy. "
                "Remove `required: false` from one"
            )
        return sensors
