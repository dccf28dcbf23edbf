"""The `drivetrain` section: gears, bearings, and where the speed comes from."""

import json
import math
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from gearwatch.config.section import Section, fit_for
from gearwatch.config.sources import MAX_CHANNELS
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.physics.drivetrain import (
    INPUT_SHAFT,
    OUTPUT_SHAFT,
    Bearing,
    DefectOrders,
    Drivetrain,
    ParallelStage,
    PlanetaryStage,
    SeverityTable,
    Stage,
)

MAX_RPM = 200_000
# Profile shift lets a ring have a few teeth more or fewer than the sun and two planets.
_SHIFTED_TEETH = 4


PartName = Annotated[str, fit_for("an indicator's name", 32, "-")]
Teeth = Annotated[int, Field(ge=1, le=2000)]
Diameter = Annotated[float, Field(gt=0, le=1e5)]
Order = Annotated[float, Field(ge=0.1, le=500)]


def _require_one(section: Section, *keys: str) -> None:
    if sum(getattr(section, key) is not None for key in keys) != 1:
        raise ValueError(f"give exactly one of {', '.join(f'`{key}`' for key in keys)}")


class PlanetaryConfig(Section):
    """A planetary stage with a fixed ring and equally spaced planets."""

    sun_teeth: Teeth = Field(description="Teeth on the sun gear.")
    planet_teeth: Teeth = Field(description="Teeth on each planet.")
    ring_teeth: Teeth = Field(description="Teeth on the ring gear.")
    planets: int = Field(ge=1, le=20, description="Number of planets.")
    driven_at: Literal["sun", "carrier"] = Field(
        default="sun", description="Its input. The other one is its output."
    )

    @model_validator(mode="after")
    def _gears_fit(self) -> "PlanetaryConfig":
        fitting = self.sun_teeth + 2 * self.planet_teeth
        if abs(self.ring_teeth - fitting) > _SHIFTED_TEETH:
            raise ValueError(
                f"ring_teeth is {self.ring_teeth}, but must be about sun_teeth + 2 x planet_teeth "
                f"= {fitting}. Check the three counts"
            )
        return self


class ParallelConfig(Section):
    """Two gears on fixed shafts."""

    driving_teeth: Teeth = Field(description="Teeth on the gear nearer the input.")
    driven_teeth: Teeth = Field(description="Teeth on the gear that it drives.")


class StageConfig(Section):
    """One gear stage, either `planetary` or `parallel`."""

    name: PartName | None = Field(
        default=None,
        description="Also names the shaft that it drives. By default `stage1`, `stage2` and so on.",
    )
    planetary: PlanetaryConfig | None = Field(default=None, description="Its tooth counts.")
    parallel: ParallelConfig | None = Field(default=None, description="Its tooth counts.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "StageConfig":
        _require_one(self, "planetary", "parallel")
        return self

    def stage(self, number: int) -> Stage:
        name = self.name or f"stage{number}"
        if self.planetary:
            return PlanetaryStage(name, **self.planetary.model_dump())
        assert self.parallel
        return ParallelStage(name, **self.parallel.model_dump())


class GeometryConfig(Section):
    """A bearing's dimensions. Both diameters are in the same unit, whichever that is."""

    elements: int = Field(ge=3, le=200, description="Balls or rollers in one row.")
    element_diameter: Diameter = Field(description="Of one ball or roller.")
    pitch_diameter: Diameter = Field(description="Of the circle through their centres.")
    contact_angle_deg: float = Field(default=0, ge=0, le=90, description="0 for a radial bearing.")

    @model_validator(mode="after")
    def _elements_fit(self) -> "GeometryConfig":
        room = self.pitch_diameter * math.sin(math.pi / self.elements)
        # The elements of a full-complement bearing touch, and catalogues round their sizes.
        if not room / 20 <= self.element_diameter <= 1.05 * room:
            raise ValueError(
                f"{self.elements} elements of {self.element_diameter:g} do not suit a pitch "
                f"diameter of {self.pitch_diameter:g}. Give both in one unit, and count one row"
            )
        return self


class OrdersConfig(Section):
    """The maker's defect frequencies for one turn of the shaft, with the outer race fixed."""

    outer_race: Order = Field(description="BPFO.")
    inner_race: Order = Field(description="BPFI.")
    element_spin: Order = Field(
        description="BSF, the spins of a ball or roller. Halve a stated element defect frequency."
    )

    @model_validator(mode="after")
    def _are_possible(self) -> "OrdersConfig":
        outer, inner = self.outer_race, self.inner_race
        if inner < outer:
            raise ValueError("inner_race is never under outer_race. They may be swapped")
        contact = (inner - outer) / (inner + outer)
        # The spin follows from the races but for the contact angle, which only lowers it.
        if 2 * contact * self.element_spin > 1.5 * (1 - contact**2):
            raise ValueError(
                "element_spin is too high for these races. Give orders, not Hz, and halve an "
                "element defect frequency, which counts two blows a spin"
            )
        return self


class BearingConfig(Section):
    """A rolling bearing, by either its `geometry` or its `orders`."""

    shaft: str = Field(
        default=INPUT_SHAFT,
        description="`input`, `output`, or a stage's name for the shaft which that stage drives.",
    )
    geometry: GeometryConfig | None = Field(default=None, description="Its dimensions.")
    orders: OrdersConfig | None = Field(default=None, description="Its defect frequencies.")

    @model_validator(mode="after")
    def _is_described_once(self) -> "BearingConfig":
        _require_one(self, "geometry", "orders")
        return self

    def defect_orders(self) -> DefectOrders:
        if self.geometry:
            return DefectOrders.from_geometry(**self.geometry.model_dump())
        assert self.orders
        return DefectOrders(**self.orders.model_dump())


class TachoConfig(Section):
    """Pulses from the input shaft, on a spare input of the accelerometer's own device."""

    channel: int = Field(ge=1, le=MAX_CHANNELS, description="The device's input, counted from 1.")
    pulses_per_revolution: float = Field(
        default=1,
        ge=0.001,
        le=10_000,
        description="For a turn of the input shaft; a fraction if the tacho is on a slower one.",
    )


class SpeedTopicConfig(Section):
    """The input shaft's speed, as a drive or PLC publishes it on the same broker."""

    topic: str = Field(min_length=1, max_length=1000, description="The whole topic.")
    key: str | None = Field(
        default=None,
        min_length=1,
        description="Where a JSON payload has it, such as `motor.speed`. By default the payload "
        "is the number.",
    )
    factor: float = Field(default=1, gt=0, description="Turns the number into rpm: 60 for Hz.")

    @field_validator("topic")
    @classmethod
    def _is_one_topic(cls, topic: str) -> str:
        if re.search(r"[+#\x00]", topic):
            raise ValueError("name one topic, without the wildcards `+` and `#`")
        return topic

    def rpm_in(self, payload: bytes) -> float:
        """A reversed drive's negative speed counts as positive."""
        try:
            value: Any = json.loads(payload) if self.key or b'"' in payload else payload
            if self.key:
                for step in [self.key] if self.key in value else self.key.split("."):
                    value = value[step]
            rpm = math.nan if isinstance(value, bool) else abs(float(value)) * self.factor
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            rpm = math.nan
        if not rpm <= MAX_RPM:
            wanted = (
                f"JSON with a speed at `{self.key}`" if self.key else "a speed; JSON needs `key`"
            )
            raise InputError(f"{self.topic}: the payload {payload[:60]!r} is not {wanted}")
        return rpm


class SpeedConfig(Section):
    """Where the input shaft's speed comes from: one of `rpm`, `tacho` and `mqtt`."""

    rpm: Annotated[
        tuple[Annotated[float, Field(ge=1, le=MAX_RPM)], ...] | None,
        BeforeValidator(lambda given: [given] if isinstance(given, str | int | float) else given),
    ] = Field(
        default=None,
        min_length=1,
        max_length=64,
        description="The speeds that the rig runs at, to within 3.5 %. The spectrum picks one.",
    )
    tacho: TachoConfig | None = Field(default=None, description="A pulse channel.")
    mqtt: SpeedTopicConfig | None = Field(default=None, description="A topic.")

    @model_validator(mode="after")
    def _has_one_source(self) -> "SpeedConfig":
        _require_one(self, "rpm", "tacho", "mqtt")
        return self


class DrivetrainConfig(Section):
    """What turns inside the machine, so that lines in a spectrum get names."""

    stages: tuple[StageConfig, ...] = Field(
        default=(), max_length=8, description="From the input on; each drives the next."
    )
    bearings: dict[PartName, BearingConfig] = Field(
        default={}, max_length=16, description="The bearings, by name."
    )
    severity_table: SeverityTable | None = Field(
        default=None,
        description="The ISO table for velocity zones. By default `20816-9-III` with a planetary "
        "stage, else `20816-9-II`.",
    )
    speed: SpeedConfig | None = Field(
        default=None, description="Without it, only the simulator and a recording's notes give one."
    )

    @model_validator(mode="after")
    def _shafts_are_known(self) -> "DrivetrainConfig":
        shafts = [INPUT_SHAFT, *(stage.name for stage in self._stages()), OUTPUT_SHAFT]
        for name in shafts:
            if shafts.count(name) > 1:
                raise ValueError(f"`{name}` already names a shaft. Give the stage another name")
        for name, bearing in self.bearings.items():
            if bearing.shaft not in shafts:
                raise ValueError(
                    f"the bearing `{name}` is on the shaft {bearing.shaft[:60]!r}, which does not "
                    f"exist. Use one of: {', '.join(shafts)}"
                )
        return self

    def _stages(self) -> tuple[Stage, ...]:
        return tuple(each.stage(number) for number, each in enumerate(self.stages, 1))

    def drivetrain(self) -> Drivetrain:
        stages, speed = self._stages(), self.speed
        last = stages[-1].name if stages else INPUT_SHAFT
        bearings = tuple(
            Bearing(name, each.defect_orders(), last if each.shaft == OUTPUT_SHAFT else each.shaft)
            for name, each in self.bearings.items()
        )
        return Drivetrain(
            stages,
            bearings,
            self.severity_table,
            listed_rpm=(speed and speed.rpm) or (),
            tacho_pulses_per_turn=speed.tacho.pulses_per_revolution if speed and speed.tacho else 1,
        )
