"""The shaft's speed as told over MQTT, or by a tacho on another sensor's device."""

import logging
import time

from gearwatch.config.drivetrain import SpeedTopicConfig
from gearwatch_models.errors import InputError

log = logging.getLogger(__name__)

STALE_S = 10.0


class ToldSpeed:
    """Safe from any thread."""

    def __init__(self) -> None:
        self._told: tuple[float | None, float] = (None, 0.0)
        self.problem: str | None = None

    @property
    def rpm(self) -> float | None:
        """An old zero must not pass a running machine off as stopped."""
        rpm, told_at = self._told
        return rpm if time.monotonic() - told_at < STALE_S else None

    def tell(self, rpm: float | None) -> None:
        self._told, self.problem = (rpm, time.monotonic()), None

    def hear(self, topic: SpeedTopicConfig, payload: bytes) -> None:
        try:
            self.tell(topic.rpm_in(payload))
        except InputError as error:
            if self.problem is None:
                log.warning("%s", error)
                self.problem = str(error)
