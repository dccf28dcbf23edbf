"""Reads one source for all the sensors that share it, and reopens it whenever it is lost."""

import threading
import time
from collections.abc import Callable, Sequence

from gearwatch.pipeline.gatherer import Gatherer
from gearwatch.pipeline.mailbox import Arrival, Crash, End, Gap, Mail, Mailbox
from gearwatch.pipeline.timekeeper import Timekeeper
from gearwatch.pipeline.turns import Turns
from gearwatch.sources.base import Reading, SampleBlock, Source, SourceEndedError, SourceLostError
from gearwatch_models.errors import GearwatchError

_POLL_S, _PAUSE_S = 0.2, 0.002
_REOPEN_S, _CLOSING_S = 1.0, 1.0


class Feed:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.must_wait: Callable[[], bool] = lambda: False
        """Holds a recording back."""
        self.timekeeper, self.turns = Timekeeper(), Turns()
        self.progressed_at: float | None = time.monotonic()
        """None once it has ended."""
        self.played_s = 0.0
        self.is_held_back = False
        self._gatherer = Gatherer()
        self._mailboxes: list[Mailbox] = []
        self._unheard: Mail | None = None
        self._serving = threading.Lock()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def serve(self, mailboxes: list[Mailbox]) -> None:
        """It may be running already. Then the first to come are told the latest that it has had."""
        with self._serving:
            self._mailboxes, unheard, self._unheard = mailboxes, self._unheard, None
            if unheard:
                for mailbox in mailboxes:
                    mailbox.put(unheard)

    def start(self, after: Sequence["Feed"] = ()) -> None:
        """Unless it has been started. One of `after` may still hold the device."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, args=[list(after)], daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def join(self, timeout_s: float = _CLOSING_S) -> None:
        if self._thread:
            self._thread.join(max(timeout_s, 0))

    def _run(self, after: list["Feed"]) -> None:
        try:
            while after:  # or each would keep all its forerunners in memory
                after.pop().join()
            while not self._stop.is_set() and self._serve_one_opening():
                self._stop.wait(_REOPEN_S)
        except Exception as error:  # noqa: BLE001 (raised again in the main thread)
            self._put([Crash(error)])
        else:
            self.progressed_at = None

    def _serve_one_opening(self) -> bool:
        """Whether to open the source again."""
        self.progressed_at, self.timekeeper = time.monotonic(), Timekeeper()
        try:
            with self.source:
                self._pump()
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

    def _pump(self) -> None:
        source, heard_at = self.source, time.monotonic()
        while not self._stop.is_set():
            self.progressed_at = time.monotonic()
            self.is_held_back = source.origin != "live" and self.must_wait()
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
            self._put(self._gatherer.add(mail, self._mailboxes) if is_live else [mail])

    def _put(self, mails: list[Mail]) -> None:
        for mail in mails:
            with self._serving:
                mailboxes = self._mailboxes
                is_mere_break = isinstance(mail, Gap) and not mail.reason
                self._unheard = None if mailboxes or is_mere_break else mail
            for mailbox in mailboxes:
                mailbox.put(mail)
