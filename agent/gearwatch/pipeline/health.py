"""A sensor's own health in the words of NAMUR NE 107. It says nothing about the gearbox."""

from dataclasses import dataclass
from typing import Literal

from gearwatch_models.thermal import frames
from gearwatch_models.vibration import checks

HealthWord = Literal[
    "normal", "failure", "function_check", "out_of_specification", "maintenance_required"
]
Cause = Literal[
    "starting", "maintenance", "no_data", "flat", "clipping", "not_a_number", "overflow",
    "missing_samples", "pauses", "wrong_rate", "too_slow", "unusable",
]  # fmt: skip

_DEFECTS: dict[str | None, Cause] = {
    checks.FLAT: "flat",
    checks.CLIPPING: "clipping",
    checks.NOT_A_NUMBER: "not_a_number",
    frames.BLANK: "flat",
    frames.HOLDS_NAN: "not_a_number",
}
PASSING_TROUBLES: dict[Cause, str] = {
    "overflow": "the device's buffer has overflowed",
    "missing_samples": "samples have gone missing",
    "pauses": "the data has come with long pauses; a program must flush its output",
    "too_slow": "the analysis cannot keep up with the signal",
}


@dataclass(frozen=True)
class Health:
    health: HealthWord
    cause: Cause | None = None
    reason: str | None = None


NORMAL = Health("normal")
STARTING = Health("function_check", "starting", "starting")
IN_MAINTENANCE = Health("function_check", "maintenance", "work on the rig")
RATE_IS_OFF = Health("out_of_specification", "wrong_rate", "its rate is over 1 % off the clock")


def without_signal(reason: str | None, cause: Cause | None) -> Health:
    cause = cause or _DEFECTS.get(reason, "unusable")
    return Health("out_of_specification" if cause == "clipping" else "failure", cause, reason)


def after_trouble(cause: Cause) -> Health:
    return Health("maintenance_required", cause, PASSING_TROUBLES[cause])
