"""The `alarms` section."""

from typing import Annotated

from pydantic import Field

from gearwatch.config.section import Section

OnDelay = Annotated[
    float, Field(ge=0, le=86400, description="Seconds that the condition must hold to raise it.")
]
OffDelay = Annotated[
    float, Field(ge=0, le=86400, description="Seconds of evidence to the contrary to clear it.")
]


class Timing(Section):
    on_delay_s: OnDelay = 3
    off_delay_s: OffDelay = 10
    latch: bool = Field(default=False, description="It stays active until somebody resets it.")


class FaultAlarm(Timing):
    """A sensor says `fault`. Only `healthy` clears it."""

    off_delay_s: OffDelay = 30


class UnknownAlarm(Timing):
    """A sensor keeps saying `unknown`."""

    on_delay_s: OnDelay = 30
    off_delay_s: OffDelay = 30


class LimitAlarm(Timing):
    """An indicator is over one of a sensor's `limits`."""

    deadband: float = Field(
        default=0.05, ge=0, lt=1, description="The share of the limit by which it must fall below."
    )


class UnwatchedAlarm(Timing):
    """A limit's indicator has no value while the machine runs."""

    on_delay_s: OnDelay = 60


class LostAlarm(Timing):
    """A sensor says `no_signal`."""

    on_delay_s: OnDelay = 10
    off_delay_s: OffDelay = 3


class AlarmsConfig(Section):
    """When [alarms](operations.md#alarms) come and go."""

    fault: FaultAlarm = Field(default=FaultAlarm(), description="For a named fault.")
    unknown: UnknownAlarm = Field(default=UnknownAlarm(), description="For a lasting `unknown`.")
    limit: LimitAlarm = Field(default=LimitAlarm(), description="For an indicator.")
    unwatched: UnwatchedAlarm = Field(
        default=UnwatchedAlarm(), description="For a limit that cannot be judged."
    )
    lost: LostAlarm = Field(default=LostAlarm(), description="For a lost sensor.")
