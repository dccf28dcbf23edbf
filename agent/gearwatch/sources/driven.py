"""Sources whose driver runs in a child process, so that a hung device can always be let go."""

from abc import abstractmethod
from typing import Any

from gearwatch.sources.base import Reading, Source
from gearwatch.sources.driver_process import DriverProcess

_DRIVER_START_S = 8


class DrivenSource(Source):
    """Its section sets `has_a_driver`, which has it opened before the models are loaded."""

    device_start_s = 0.0
    """What the device may add to the driver's start, before a first reading."""
    lost_after_s = 3.0
    """The longest silence from then on."""

    def __init__(self, driver: str, **settings: Any) -> None:
        self._driver, self._settings = driver, settings

    @abstractmethod
    def convert(self, captured: Any) -> Reading: ...

    def open(self) -> None:
        self.silence_limit_s = _DRIVER_START_S + self.device_start_s
        self._process = DriverProcess(self._driver, "capture", self._settings)

    def read(self, timeout_s: float) -> Reading | None:
        if (captured := self._process.receive(timeout_s)) is None:
            return None
        self.silence_limit_s = self.lost_after_s
        return self.convert(captured)

    def close(self) -> None:
        self._process.close()
