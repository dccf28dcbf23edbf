"""The simulator as a source. It is loaded only if it is used."""

import math
from collections.abc import Generator
from itertools import count
from typing import Literal

from pydantic import Field, field_validator

from gearwatch.config.simulator import Rig
from gearwatch.config.sources import Channels, FrameRate, Speed
from gearwatch.sources.base import Reading, SampleBlock
from gearwatch.sources.playback import Playback
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.windows import SignalFormat


class Simulated(Rig):
    type: Literal["simulator"]
    speed: Speed = 1
    duration_s: float | None = Field(
        default=None, gt=0, description="Seconds of signal. Endless by default."
    )


class SimulatedGearboxConfig(Simulated):
    """The simulated gearbox's three-axis accelerometer, in g."""

    channels: Channels = Field(default=(1,), description="Axes to read, from 1 to 3.")

    @field_validator("channels")
    @classmethod
    def _three_axes(cls, channels: tuple[int, ...]) -> tuple[int, ...]:
        if max(channels) > 3:
            raise ValueError("the simulator has channels 1, 2 and 3")
        return channels

    def make_source(self) -> "SimulatedGearboxSource":
        return SimulatedGearboxSource(self)


class SimulatedGearboxSource(Playback):
    origin = "simulated"

    def __init__(self, config: SimulatedGearboxConfig) -> None:
        super().__init__(config.speed)
        self._config = config

    def readings(self) -> Generator[Reading, None, None]:
        from gearwatch.simulator.gearbox import Gearbox

        gearbox = Gearbox(self._config)
        columns = [channel - 1 for channel in self._config.channels]
        signal = SignalFormat(gearbox.rate_hz, len(columns), scale_g=1.0)
        block_length = math.ceil(self.block_s * gearbox.rate_hz)
        remaining = (self._config.duration_s or math.inf) * gearbox.rate_hz
        while remaining >= 1:
            samples = gearbox.read(int(min(block_length, remaining)))
            remaining -= len(samples)
            yield SampleBlock(samples[:, columns], signal, rpm=round(60 * gearbox.speed_hz, 1))


class SimulatedCameraConfig(Simulated):
    """The simulated gearbox through a radiometric camera."""

    rate_hz: FrameRate = 1

    def make_source(self) -> "SimulatedCameraSource":
        return SimulatedCameraSource(self)


class SimulatedCameraSource(Playback):
    origin = "simulated"

    def __init__(self, config: SimulatedCameraConfig) -> None:
        super().__init__(config.speed)
        self._config = config

    def readings(self) -> Generator[Reading, None, None]:
        from gearwatch.simulator.thermal import ThermalScene

        scene = ThermalScene(self._config)
        for index in count():
            offset_s = index / self._config.rate_hz
            if offset_s > (self._config.duration_s or math.inf):
                return
            yield Frame(scene.frame(offset_s), offset_s)
