"""One sensor's readings between two gaps. The analysis may be swapped in the middle of it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gearwatch.pipeline.clock import StreamClock
from gearwatch.pipeline.setup import Setup
from gearwatch.pipeline.streams import Result, ThermalStream, VibrationStream
from gearwatch.sources.base import Reading, SampleBlock
from gearwatch_models.thermal.frames import Frame

# A new model first hears this much of the past, so that it takes over with its mind made up.
_PRIMING_S = 4
_PRIMING_FRAMES = 5
_SAME_MOMENT_S = 1e-6


class Stretch:
    def __init__(self, setup: Setup, *, is_live: bool) -> None:
        self.clock = StreamClock(is_live=is_live)
        self.end_s = 0.0
        """Of the newest reading, counted from the stretch's start, as are the results' offsets."""
        self._setup = setup
        self._vibration: VibrationStream | None = None
        self._thermal: ThermalStream | None = None
        self._blocks: deque[tuple[int, SampleBlock]] = deque()
        self._frames: deque[Frame] = deque(maxlen=_PRIMING_FRAMES)
        self._sample_count = 0
        self._first_frame_s: float | None = None
        self._stream_start_s = self._newest_s = self._newest_at = 0.0
        self._given_s: dict[type, float] = {}

    @property
    def awaited_count(self) -> int:
        return self._vibration.monitor.samples_until_due() if self._vibration else 1

    def swap(self, setup: Setup) -> None:
        self._setup, self._vibration, self._thermal = setup, None, None

    def taken_at(self, offset_s: float) -> float:
        """Of a result of the newest reading. What the resampler held back was not due before it."""
        return self._newest_at - min(self.end_s - offset_s, self._newest_s)

    def push(self, reading: Reading, taken_at: float, *, is_stopped: bool) -> Iterator[Result]:
        """`taken_at` is the monotonic time of the reading's end."""
        self._newest_at = taken_at
        if isinstance(reading, SampleBlock):
            self._keep(reading)
            self._newest_s = reading.duration_s
            self.end_s = self._sample_count / reading.signal.rate_hz
            results = self._hear(reading)
        else:
            if self._first_frame_s is None:
                self._first_frame_s = reading.offset_s
            self.end_s = reading.offset_s - self._first_frame_s
            results = self._see(Frame(reading.pixels, self.end_s), is_stopped=is_stopped)
        self.clock.observe(self.end_s, taken_at)
        return self._only_new(results)

    def finish(self) -> Iterator[Result]:
        return self._only_new(self._vibration.finish() if self._vibration else [])

    def _keep(self, block: SampleBlock) -> None:
        self._blocks.append((self._sample_count, block))
        oldest = self._sample_count - (_PRIMING_S + 1) * block.signal.rate_hz
        while len(self._blocks) > 1 and self._blocks[1][0] <= oldest:
            self._blocks.popleft()
        self._sample_count += len(block.samples)

    def _hear(self, block: SampleBlock) -> Iterator[Result]:
        if self._vibration:
            yield from self._vibration.push(block)
            return
        self._vibration = VibrationStream(self._setup, block.signal)
        # From a whole second, so that the new windows fall where the old ones would have.
        second = round(block.signal.rate_hz)
        start = max(self._blocks[-1][0] // second - _PRIMING_S, 0) * second
        self._stream_start_s = start / block.signal.rate_hz
        for first, each in self._blocks:
            if first + len(each.samples) > start:
                yield from self._vibration.push(_from_sample(each, max(start - first, 0)))

    def _see(self, frame: Frame, *, is_stopped: bool) -> Iterator[Result]:
        self._frames.append(frame)
        due = [frame] if self._thermal else list(self._frames)
        self._thermal = self._thermal or ThermalStream(self._setup)
        for each in due:
            yield from self._thermal.push(each, is_stopped=is_stopped)

    def _only_new(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            offset_s = result.offset_s + self._stream_start_s
            if offset_s > self._given_s.get(type(result), -1) + _SAME_MOMENT_S:
                self._given_s[type(result)] = offset_s
                yield replace(result, offset_s=offset_s) if self._stream_start_s else result


def _from_sample(block: SampleBlock, start: int) -> SampleBlock:
    tacho = None if block.tacho is None else block.tacho[start:]
    return replace(block, samples=block.samples[start:], tacho=tacho)
