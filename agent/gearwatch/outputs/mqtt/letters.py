"""What the parts of the outbox hand to each other."""

from dataclasses import dataclass, field

BEFORE_ALL = -(2**62)
"""Below every letter's number."""


@dataclass(slots=True, eq=False)
class Letter:
    topic: str
    payload: bytes
    """Empty, it deletes a retained topic."""
    retained: bool = False
    durable: bool = False
    made_at: float = 0.0
    number: int = 0
    """Counts from 0 in a run. What earlier runs left is below 0."""
    is_stored: bool = False
    is_delivered: bool = False

    @property
    def late_topic(self) -> str:
        return f"{self.topic}/late" if self.payload else self.topic


@dataclass(slots=True)
class Parcel:
    """One attempt to deliver a letter."""

    topic: str
    letter: Letter
    retained: bool
    is_late: bool = False
    is_retry: bool = False
    """It tries a topic that the broker has refused."""


@dataclass(frozen=True)
class Errand:
    """One trip to the disk."""

    may_write: bool
    store: list[Letter]
    delete: list[int]
    read: range
    """The numbers to read the first few of."""


@dataclass
class Outcome:
    written_count: int = 0
    deleted_count: int = 0
    """Both count from the start of the errand's list."""
    dropped_count: int = 0
    write_failed: bool = False
    read_failed: bool = False
    letters: list[Letter] = field(default_factory=list)
    read_through: int = BEFORE_ALL
    stored_count: int = 0
    newest_stored: int = BEFORE_ALL
    has_chores: bool = False
    problem: str | None = None
