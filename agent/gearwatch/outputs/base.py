"""The interface that every output has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from gearwatch.config.machine import MachineConfig
from gearwatch.store.tape import Piece

_Self = TypeVar("_Self", bound="Output")


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    """Below the machine's own, such as `sensor/housing/verdict`."""
    payload: dict[str, Any]
    retained: bool = False
    """It states the present. With an empty payload it deletes the topic."""
    durable: bool = False
    """It is on disk before it is sent, and arrives even if a later one supersedes it."""


class AgentView(Protocol):
    """What messages do not tell. For any thread but the main one."""

    @property
    def has_broker(self) -> bool: ...

    def stalled(self) -> str | None:
        """The part of the agent that has stopped moving."""

    def readings(self, sensor: str, span_s: float) -> list[Piece]:
        """The latest, without a gap. None of a sensor that has been silent for that long."""

    def flush_history(self) -> None:
        """Returns once the finished rows can be read, or when that takes too long."""


@dataclass(frozen=True, slots=True)
class Context:
    """What an output is made from."""

    config: MachineConfig
    run: str
    state_folder: Path
    will: Message
    """What is true once the agent has died."""
    agent: AgentView


class Output(ABC):
    progressed_at = math.inf
    """When its thread last moved, if a restart of the agent should follow its standing still."""

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def configure(self, config: MachineConfig) -> None:
        """Before the first message, and after every reload."""

    @abstractmethod
    def publish(self, message: Message) -> None:
        """Never waits and never fails. What cannot be kept is counted."""

    @abstractmethod
    def close(self) -> None:
        """Prompt, whether or not all could be delivered."""

    def listen(self, topics: dict[str, Callable[[bytes], None]]) -> None:  # noqa: B027 (few can)
        """Replaces the outside subscriptions."""

    @property
    def is_connected(self) -> bool:
        """False while there is no way to whatever it delivers to."""
        return True

    @property
    def backlog(self) -> int:
        """Messages taken and not yet delivered."""
        return 0

    @property
    def is_congested(self) -> bool:
        """A source that can wait should, or messages would come late or be dropped."""
        return False

    @property
    def problem(self) -> str | None:
        """Why messages may not be safe, in words for the user."""
        return None

    def report(self) -> dict[str, Any]:
        """What this output adds to the `status` topic."""
        return {}

    def __enter__(self: _Self) -> _Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
