"""Sources whose driver runs in a child process, so that a hung device can always be let go."""

from abc import abstractmethod
from typing import Any

from gearwatch.sources.base import Reading, Source
from gearwatch.sources.driver_process import DriverProcess

DRIVER_START_S = 8
SAMPLES_LOST_AFTER_S = 3.0


class DrivenSource(Source):
    """Its section sets `has_a_driver`, which has it opened before the models are loaded."""

    def __init__(self, driver: str, **settings: Any) -> None:
        self._driver, self._settings = driver, settings

    @abstractmethod
    def convert(self, captured: Any) -> Reading: ...

    def open(self) -> None:
        self._process = DriverProcess(self._driver, "capture", self._settings)

    def read(self, timeout_s: float) -> Reading | None:
        captured = self._process.receive(timeout_s)
        return None if captured is None else self.convert(captured)

    def close(self) -> None:
        self._process.close()
