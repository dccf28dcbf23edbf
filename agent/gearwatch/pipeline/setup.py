"""All that decides how one sensor's readings are analysed. A reload swaps it as a whole."""

from dataclasses import dataclass, replace
from functools import cached_property

from gearwatch.config.machine import SensorConfig
from gearwatch.pipeline.shelf import Loan
from gearwatch.sources.base import Reading, SampleBlock
from gearwatch.sources.shares import share_of
from gearwatch.sources.table import SourceConfig
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.model import Model
from gearwatch_models.vibration.physics.drivetrain import Drivetrain

_VIBRATION_GRACE_S, _THERMAL_GRACE_S = 1.3, 3.0


@dataclass(frozen=True, eq=False)
class Setup:
    config: SensorConfig
    loan: Loan | None
    device: SourceConfig
    """Its source, with the channels of all the sensors that share it."""
    columns: tuple[int, ...]
    tacho_column: int | None
    drivetrain: Drivetrain | None
    recipe: object
    """The settings that bear on the analysis."""

    @property
    def model(self) -> Model | None:
        return self.loan.model if self.loan else None

    def continues(self, earlier: "Setup") -> bool:
        """Whether it gets the very same samples."""
        return (self.device, self.columns) == (earlier.device, earlier.columns)

    def is_like(self, earlier: "Setup") -> bool:
        """Whether it would also analyse them alike."""
        is_alike = self.model is earlier.model and self.recipe == earlier.recipe
        return is_alike and self.continues(earlier)

    def share_of(self, reading: Reading, told_rpm: float | None = None) -> Reading:
        if not isinstance(reading, SampleBlock):
            return reading
        tacho = None if self.tacho_column is None else reading.samples[:, self.tacho_column].copy()
        block = share_of(reading, self.columns, self.config.source)
        return replace(block, tacho=tacho, rpm=block.rpm if told_rpm is None else told_rpm)

    @cached_property
    def interval_s(self) -> float:
        """From one verdict to the next."""
        if self.config.type == "thermal":
            return 1 / (self.config.source.rate_hz or 1)
        spec = self.model.bundle.manifest.input if self.model else None
        return spec.hop / spec.rate_hz if isinstance(spec, VibrationInput) else 1.0

    @property
    def grace_s(self) -> float:
        """How late the next verdict may be."""
        return _THERMAL_GRACE_S if self.config.type == "thermal" else _VIBRATION_GRACE_S

    @cached_property
    def patience_s(self) -> float:
        """How long a verdict stays true."""
        slow_motion = min(getattr(self.config.source, "speed", 1) or 1, 1)
        return (self.interval_s + self.grace_s) / slow_motion

    @property
    def max_pause_s(self) -> float:
        """After a longer silence, what the machine did meanwhile is not known."""
        return self.patience_s if self.config.type == "thermal" else self.grace_s

    def close(self) -> None:
        if self.loan:
            self.loan.close()
