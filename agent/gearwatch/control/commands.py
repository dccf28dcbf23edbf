"""What an agent can be asked to do."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from gearwatch.config.machine import MAX_TAGS, Name, TagValue
from gearwatch_models.errors import InputError

MAX_SHELVE_S, MAX_MAINTENANCE_S = 30 * 86400, 7 * 86400
LONGEST_NOTE = 200


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    by: str | None = Field(default=None, max_length=64)
    note: str | None = Field(default=None, max_length=LONGEST_NOTE)
    id: str | None = Field(default=None, max_length=64)
    """Comes back with the result."""


class OnAlarm(_Command):
    command: Literal["acknowledge", "reset", "unshelve"]
    alarm: str = Field(max_length=256)


class Shelve(_Command):
    command: Literal["shelve"]
    alarm: str = Field(max_length=256)
    seconds: float = Field(gt=0, le=MAX_SHELVE_S)


class SetMaintenance(_Command):
    command: Literal["maintenance"]
    seconds: float = Field(ge=0, le=MAX_MAINTENANCE_S)
    """0 ends it."""


class SetTags(_Command):
    command: Literal["tag"]
    tags: dict[Name, TagValue] = Field(min_length=1, max_length=2 * MAX_TAGS)


class Ask(_Command):
    command: Literal["state", "sources", "flush", "reload"]


class ReadLog(_Command):
    command: Literal["log"]
    count: int = Field(default=50, ge=1, le=100_000)


class Listen(_Command):
    command: Literal["listen"]
    sensors: list[Name] | None = None
    """All of them by default."""


RemoteCommand = OnAlarm | Shelve | SetMaintenance | SetTags
Command = RemoteCommand | Ask | ReadLog | Listen

_LOCAL: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="command")])
_REMOTE: TypeAdapter[Command] = TypeAdapter(
    Annotated[RemoteCommand, Field(discriminator="command")]
)


def parse_command(text: bytes, *, is_remote: bool = False) -> Command:
    try:
        return (_REMOTE if is_remote else _LOCAL).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "less_than_equal" and first["loc"][-1] == "seconds":
            raise InputError(f"it may last {first['ctx']['le'] / 86400:g} days at most") from error
        place = "".join(f"{part}: " for part in first["loc"][1:3])
        raise InputError((place + first["msg"].removeprefix("Value error, "))[:400]) from error
