"""One sensor's latest raw readings, and copies of them for whoever is recording."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from gearwatch.sources.base import Reading, SampleBlock
from gearwatch_models.arrays import Floats

MAX_BYTES = 32 * 2**20
MOST_STRETCHES = 16  # each becomes a file


@dataclass(frozen=True, slots=True)
class Piece:
    reading: Reading
    stretch: int
    """Pieces with the same number have no gap between them."""
    end_s: float
    """In the sensor's signal time."""
    unix_time: float
    """Of its end."""

    @property
    def values(self) -> Floats:
        reading = self.reading
        return reading.samples if isinstance(reading, SampleBlock) else reading.pixels

    @property
    def duration_s(self) -> float:
        return self.reading.duration_s if isinstance(self.reading, SampleBlock) else 0.0


class Tape:
    def __init__(self) -> None:
        self.keep_s = 0.0
        self.listeners: list[Callable[[Piece], None]] = []
        self._pieces: deque[Piece] = deque()
        self._size_bytes = 0

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        self._size_bytes += piece.values.nbytes
        while len(self._pieces) > 1 and (
            self._pieces[0].end_s < piece.end_s - self.keep_s or self._size_bytes > MAX_BYTES
        ):
            self._size_bytes -= self._pieces.popleft().values.nbytes
        for listener in self.listeners:
            listener(piece)

    def since(self, start_s: float) -> list[Piece]:
        """At most the latest few stretches."""
        too_early = self._pieces[-1].stretch - MOST_STRETCHES if self._pieces else 0
        return [e for e in self._pieces if e.end_s > start_s and e.stretch > too_early]
