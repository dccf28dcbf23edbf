"""The interface that every output has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeVar

from gearwatch.config.machine import MachineConfig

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


class Output(ABC):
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
