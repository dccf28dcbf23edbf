"""The little that a watcher needs of each payload. Anybody may have published it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from gearwatch.alarms.alarm import AlarmState
from gearwatch.sources.base import Origin

MAX_TEXT = 300

_Text = Annotated[str, AfterValidator(lambda text: text[:MAX_TEXT])]


class Payload(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    schema_version: Literal[1] = Field(alias="schema")
    machine: _Text
    run: _Text


class Status(Payload):
    online: bool
    reason: _Text | None = None


class Verdict(Payload):
    seq: int
    time: AwareDatetime
    state: Literal["healthy", "settling", "stopped", "no_signal", "unknown", "fault"]
    label: _Text | None
    reason: _Text | None
    degraded: bool
    maintenance: bool
    source: Origin
    alarms: dict[_Text, AlarmState]


class Alarm(Payload):
    state: AlarmState
