"""One sensor's thread. Each has its own, so a slow camera or model stops no other."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from gearwatch.pipeline.health import PASSING_TROUBLES, Cause
from gearwatch.pipeline.mailbox import Arrival, Crash, End, Gap, Mail, Mailbox
from gearwatch.pipeline.setup import Setup
from gearwatch.pipeline.speed import ToldSpeed
from gearwatch.pipeline.streams import Result
from gearwatch.pipeline.stretch import Stretch
from gearwatch.pipeline.turns import Turns
from gearwatch.sources.base import Reading
from gearwatch.store.tape import Piece
from gearwatch_models.decision import GATHERING
from gearwatch_models.errors import GearwatchError, InputError, blamed_on
from gearwatch_models.verdict import Decision, State, Verdict

_GATHERING_S = 5.0
_INTERRUPTED = Decision(State.NO_SIGNAL, reason="the signal is interrupted too often to judge")
_MOST_UNREPORTED_PIECES = 4096


@dataclass(frozen=True, slots=True)
class Report:
    worker: "Worker"
    setup: Setup
    unix_time: float
    result: Result | End
    signal_s: float | None = None
    """All the signal that the sensor has had. None where the result is about a lack of it."""
    cause: Cause | None = None
    pieces: list[Piece] = field(default_factory=list)
    """The readings since the last report. They travel with it, so a capture fits its alarm."""
    taken_at: float | None = None
    """When a live result's last sample was taken, on the monotonic clock."""


class Worker:
    """It owns the setups that it is given, since only it knows when it has done with one."""

    def __init__(self, name: str, setup: Setup, speed: ToldSpeed, *, is_live: bool) -> None:
        self.name = name
        self.machine_is_stopped = False
        """Set by the main thread, for a camera, which cannot tell by itself."""
        self.mailbox = Mailbox(is_live=is_live)
        self.gap_counts = Counter[Cause]()
        self.last_trouble: tuple[Cause, float] | None = None
        self.busy_since: float | None = None
        self.has_answered = False
        self.first_refusal: GearwatchError | None = None
        """Why its source's first answer showed that its settings cannot work."""
        self.latest: Reading | None = None
        """As the device gave it. A reload tries the new setup on it."""
        self._setups, self._speed = deque([setup]), speed
        self._is_live = is_live
        self._heard_at: float | None = None
        self._stretch: Stretch | None = None
        self._stretch_number = 0
        self._earlier_s = 0.0
        self._standing_gap: Gap | None = None
        self._gathering_count = 0
        self._pieces: deque[Piece] = deque(maxlen=_MOST_UNREPORTED_PIECES)
        self._thread: threading.Thread | None = None

    def swap(self, setup: Setup) -> None:
        """From any thread. It takes over between two readings."""
        self._setups.append(setup)
        self.mailbox.nudge()

    def start(self, post: Callable[[Report | Exception], None], turns: Turns) -> None:
        """Unless it has been started."""
        if self._thread is None:
            work = partial(self._run, post, turns)
            self._thread = threading.Thread(target=work, name=self.name, daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self.mailbox.close()
        if self._thread is None:
            self._close_setups()

    def join(self, timeout_s: float) -> None:
        if self._thread:
            self._thread.join(max(timeout_s, 0))

    def _run(self, post: Callable[[Report | Exception], None], turns: Turns) -> None:
        try:
            with blamed_on(f"sensor {self.name}"):
                while not self.mailbox.is_closed:
                    mail = self.mailbox.take(self._stretch.awaited_count if self._stretch else 1)
                    self.busy_since = time.monotonic()
                    self._switch_to_newest_setup()
                    if mail:
                        self._take_a_turn(mail, post, turns)
                    self.busy_since = None
        except Exception as error:  # noqa: BLE001 (raised again in the main thread)
            post(error)
        finally:
            self._close_setups()

    def _take_a_turn(self, mail: Mail, post: Callable[[Report], None], turns: Turns) -> None:
        with turns.take():
            for report in self._handle(mail):
                turns.after_the_round(partial(post, report))
                self.busy_since = time.monotonic()
        # A mere break, such as an overflow at the opening, says nothing of the settings.
        self.has_answered |= not isinstance(mail, Gap) or bool(mail.reason)

    def _close_setups(self) -> None:
        for setup in list(self._setups):
            setup.close()

    def _switch_to_newest_setup(self) -> None:
        while len(self._setups) > 1:
            self._setups.popleft().close()
            if self._stretch:
                self._stretch.swap(self._setups[0])

    def _handle(self, mail: Mail) -> Iterator[Report]:
        if isinstance(mail, Crash):
            raise mail.error
        if isinstance(mail, Arrival):
            yield from self._receive(mail)
            return
        # The window that the resampler still holds must not follow the news of a silence.
        if self._stretch and not self._has_paused(time.monotonic()):
            yield from self._reports(self._stretch, self._stretch.finish())
        if isinstance(mail, End):
            yield self._report(time.time(), mail)
        else:
            yield from self._break_off(mail)

    def _has_paused(self, at: float) -> bool:
        pause_s = at - (self._heard_at or at) if self._is_live else 0
        return pause_s > self._setups[0].max_pause_s

    def _receive(self, arrival: Arrival) -> Iterator[Report]:
        if self._has_paused(arrival.at):
            yield from self._break_off(Gap("pauses"))
        self._heard_at = arrival.at
        stretch = self._stretch = self._stretch or Stretch(self._setups[0], is_live=self._is_live)
        self.latest, taken_at = arrival.reading, arrival.at - arrival.age_s
        try:
            reading = self._setups[0].share_of(arrival.reading, self._speed.rpm)
            results = stretch.push(reading, taken_at, is_stopped=self.machine_is_stopped)
            end_s, unix_time = stretch.end_s, stretch.clock.unix_time(stretch.end_s)
            piece = Piece(reading, self._stretch_number, self._earlier_s + end_s, unix_time)
            self._pieces.append(piece)
            yield from self._reports(stretch, results)
        except InputError as error:
            yield from self._break_off(Gap.unusable(error))

    def _reports(self, stretch: Stretch, results: Iterable[Result]) -> Iterator[Report]:
        for result in results:
            self._standing_gap = None
            cause: Cause | None = None
            if isinstance(result, Verdict):
                result, cause = self._vetted(result)
            unix_time = stretch.clock.unix_time(result.offset_s)
            taken_at = stretch.taken_at(result.offset_s) if self._is_live else None
            signal_s = self._earlier_s + result.offset_s
            yield self._report(unix_time, result, signal_s, cause, taken_at)

    def _vetted(self, verdict: Verdict) -> tuple[Verdict, Cause | None]:
        """A sensor that is interrupted before it can ever decide is deaf."""
        said, interval_s = verdict.decision, self._setups[0].interval_s
        if said.state != State.NO_SIGNAL:
            self._gathering_count = self._gathering_count + 1 if said is GATHERING else 0
        if said is GATHERING and self._gathering_count > max(_GATHERING_S / interval_s, 10):
            return replace(verdict, decision=_INTERRUPTED), "unusable"
        return verdict, None

    def _break_off(self, gap: Gap) -> Iterator[Report]:
        """No window or decision spans a gap."""
        if gap.cause in PASSING_TROUBLES:
            self.last_trouble = (gap.cause, time.monotonic())
        if not self.has_answered:
            self.first_refusal = gap.refusal
        is_news, self._standing_gap = gap != self._standing_gap, gap
        if self._stretch:
            self.gap_counts[gap.cause] += is_news or not gap.reason
            self._earlier_s += self._stretch.end_s
            self._stretch_number += 1
        self._stretch = self._heard_at = None
        if gap.reason and is_news:  # the main thread repeats it every second
            lost = Verdict(0.0, Decision(State.NO_SIGNAL, reason=gap.reason))
            yield self._report(time.time(), lost, None, gap.cause)
        elif gap.reason:
            self._pieces.clear()  # no report will come to take them

    def _report(
        self,
        unix_time: float,
        result: Result | End,
        signal_s: float | None = None,
        cause: Cause | None = None,
        taken_at: float | None = None,
    ) -> Report:
        pieces = list(self._pieces)
        self._pieces.clear()
        return Report(self, self._setups[0], unix_time, result, signal_s, cause, pieces, taken_at)
