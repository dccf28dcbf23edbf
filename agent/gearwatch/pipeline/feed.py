"""Reads one source for all the sensors that share it, and reopens it whenever it is lost."""

import threading
import time
from collections.abc import Callable

from gearwatch.pipeline.gatherer import Gatherer
from gearwatch.pipeline.mailbox import Arrival, End, Gap, Mail, Mailbox
from gearwatch.pipeline.timekeeper import Timekeeper
from gearwatch.pipeline.turns import Turns
from gearwatch.sources.base import Reading, SampleBlock, Source, SourceEndedError, SourceLostError
from gearwatch_models.errors import GearwatchError

_POLL_S, _PAUSE_S = 0.2, 0.002
_REOPEN_S = 1.0


class Feed:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.mailboxes: list[Mailbox] = []
        """The main thread replaces it as a whole."""
        self.timekeeper, self.turns = Timekeeper(), Turns()
        self.progressed_at: float | None = time.monotonic()
        """None once it has ended."""
        self.played_s = 0.0
        self.is_held_back = False
        self._gatherer = Gatherer()
        self._stop = threading.Event()

    def stop(self) -> None:
        self._stop.set()

    def run(self, must_wait: Callable[[], bool]) -> None:
        try:
            while not self._stop.is_set() and self._serve_one_opening(must_wait):
                self._stop.wait(_REOPEN_S)
        finally:
            self.progressed_at = None

    def _serve_one_opening(self, must_wait: Callable[[], bool]) -> bool:
        """Whether to open the source again."""
        self.progressed_at, self.timekeeper = time.monotonic(), Timekeeper()
        try:
            with self.source:
                self._pump(must_wait)
        except SourceEndedError:
            self._deliver([End()])
            return False
        except GearwatchError as error:
            self._deliver([Gap.unusable(error)])
            if self.source.origin != "live":
                self._deliver([End(error)])
                return False
        except SourceLostError as error:
            self._deliver([*self.timekeeper.overdue(float("inf")), Gap("no_data", str(error))])
        return True

    def _pump(self, must_wait: Callable[[], bool]) -> None:
        source, heard_at = self.source, time.monotonic()
        while not self._stop.is_set():
            self.progressed_at = time.monotonic()
            self.is_held_back = source.origin != "live" and must_wait()
            if self.is_held_back:
                self._stop.wait(_PAUSE_S)
            elif (reading := source.read(_POLL_S)) is not None:
                self._deliver(self._mail_of(reading, time.monotonic()))
                heard_at = time.monotonic()
            elif source.silence_limit_s and time.monotonic() - heard_at > source.silence_limit_s:
                raise SourceLostError(f"no new data for {source.silence_limit_s:g} s")
            else:
                self._deliver(self.timekeeper.overdue(time.monotonic()))
                self._put(self._gatherer.flush())

    def _mail_of(self, reading: Reading, now: float) -> list[Mail]:
        if self.source.origin == "live":
            if isinstance(reading, SampleBlock):
                return self.timekeeper.admit(reading, now)
            return [Arrival(reading, now, age_s=now - reading.offset_s)]
        if not isinstance(reading, SampleBlock):
            self.played_s = reading.offset_s
            return [Arrival(reading, now)]
        self.played_s += reading.duration_s
        before = [Gap("no_data")] if reading.follows_gap else []  # the next file of a folder
        return [*before, Arrival(reading, now)]

    def _deliver(self, mails: list[Mail]) -> None:
        is_live = self.source.origin == "live"
        for mail in mails:
            self._put(self._gatherer.add(mail, self.mailboxes) if is_live else [mail])

    def _put(self, mails: list[Mail]) -> None:
        for mail in mails:
            for mailbox in self.mailboxes:
                mailbox.put(mail)
