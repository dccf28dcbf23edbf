"""Which sensors share a device, and which of its channels are read. It needs no model."""

from dataclasses import dataclass

from gearwatch.config.machine import MachineConfig
from gearwatch.sources.base import Source
from gearwatch.sources.shares import device_of
from gearwatch.sources.table import SourceConfig
from gearwatch_models.errors import blamed_on
from gearwatch_models.manifest import Channel


@dataclass(frozen=True)
class Device:
    config: SourceConfig
    """With the channels of all its sensors."""
    columns: dict[str, tuple[int, ...]]
    """Each sensor's, in its blocks."""
    tacho_column: int | None

    def make_source(self) -> Source:
        with blamed_on(f"sensor {', '.join(self.columns)}"):
            return self.config.make_source()


def devices_for(sources: dict[str, SourceConfig], config: MachineConfig) -> list[Device]:
    """`sources` are by sensor, each with the channels that it takes."""
    sharers: dict[SourceConfig, dict[str, tuple[Channel, ...]]] = {}
    for name, source in sources.items():
        sharers.setdefault(device_of(source), {})[name] = channels_of(source)
    devices = []
    for device, taken in sharers.items():
        tacho = (config.tacho.channel,) if config.tacho and config.tacho_sensor in taken else ()
        wanted = (*dict.fromkeys(each for own in taken.values() for each in own), *tacho)
        device = device.model_copy(update={"channels": wanted}) if wanted else device
        columns = {name: tuple(map(wanted.index, own)) for name, own in taken.items()}
        devices.append(Device(device, columns, len(wanted) - 1 if tacho else None))
    return devices


def channels_of(source: SourceConfig) -> tuple[Channel, ...]:
    return getattr(source, "channels", ())
