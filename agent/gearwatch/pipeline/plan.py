"""Loads and checks all that a configuration asks for, without touching what is running."""

from contextlib import ExitStack, closing
from copy import copy
from dataclasses import dataclass, field, replace

from gearwatch.config.machine import MachineConfig, SensorConfig
from gearwatch.pipeline.devices import channels_of, devices_for
from gearwatch.pipeline.replays import trained_on
from gearwatch.pipeline.setup import Setup
from gearwatch.pipeline.shelf import Loan, Shelf
from gearwatch.sources.audio_file import AudioFileConfig
from gearwatch.sources.base import Source
from gearwatch.sources.table import SourceConfig
from gearwatch_models.errors import InputError, blamed_on
from gearwatch_models.manifest import Manifest, VibrationInput

# These are the main thread's business, so a change of them restarts no analysis.
_NO_PART_OF_A_RECIPE = {"required": True, "limits": True, "regions": {"__all__": {"limits"}}}


@dataclass(frozen=True)
class Plan:
    config: MachineConfig
    setups: dict[str, Setup]
    sources: dict[SourceConfig, Source]
    """Not yet opened."""
    shelf: Shelf = field(default_factory=Shelf)

    def discard(self, running: "Plan | None" = None) -> None:
        for name, setup in self.setups.items():
            if running is None or setup is not running.setups.get(name):
                setup.close()

    def again_after(self, other: "Plan") -> "Plan":
        """A copy to go back to. It reads no file, since any may have been replaced by now."""
        setups = {
            name: setup
            if setup is other.setups.get(name)
            else replace(setup, loan=setup.loan and setup.loan.again())
            for name, setup in self.setups.items()
        }
        # A source's first thread may still be closing it.
        sources = {device: copy(source) for device, source in self.sources.items()}
        return replace(self, setups=setups, sources=sources)


def make_plan(config: MachineConfig, running: Plan | None = None) -> Plan:
    """A running sensor that would analyse the same samples alike keeps its setup."""
    shelf = running.shelf if running else Shelf()
    loans: dict[str, Loan] = {}
    sources: dict[SourceConfig, Source] = {}
    wishes, setups = {}, {}
    # An engine that is required and fails would end the agent, so a reload must know beforehand.
    must_wait = running is not None and config.runtime == "tensorrt"
    with ExitStack() as on_failure:
        for name, sensor in config.sensors.items():
            with blamed_on(f"sensor {name}"):
                if sensor.model:
                    loan = shelf.lend(sensor.model, config.runtime, wait=must_wait)
                    loans[name] = on_failure.enter_context(closing(loan))
                wishes[name] = _wish(sensor, loan.model.bundle.manifest if sensor.model else None)

        drivetrain = config.drivetrain.drivetrain() if config.drivetrain else None
        for device in devices_for(wishes, config):
            sources[device.config] = device.make_source()
            for name, columns in device.columns.items():
                sensor = config.sensors[name]
                settings = sensor.model_dump(exclude=_NO_PART_OF_A_RECIPE)  # type: ignore[arg-type]
                settings["needs_a_scale"] = sensor.needs_a_scale
                setups[name] = Setup(
                    sensor,
                    loans.get(name),
                    device.config,
                    columns,
                    device.tacho_column,
                    drivetrain,
                    recipe=(settings, config.drivetrain),
                )
        on_failure.pop_all()

    for name, earlier in running.setups.items() if running else ():
        if (new := setups.get(name)) and new.is_like(earlier):
            new.close()
            setups[name] = earlier
    return Plan(config, {name: setups[name] for name in config.sensors}, sources, shelf)


def _wish(sensor: SensorConfig, model: Manifest | None) -> SourceConfig:
    """Its source, with the channels that it takes."""
    if model and (kind := model.input.type) != sensor.type:
        raise InputError(f"{sensor.model} is a {kind} model, but the sensor is {sensor.type}")
    source = sensor.source
    if isinstance(source, AudioFileConfig):
        source = source.for_model(trained_on(model))
    if model and isinstance(model.input, VibrationInput):
        model.input.require_channels(len(channels_of(source)))
    return source
