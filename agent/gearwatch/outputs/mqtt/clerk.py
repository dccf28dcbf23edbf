"""Runs the outbox's errands on a thread of their own, so that a slow disk holds nothing up."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue

from gearwatch.outputs.mqtt.letters import Errand, Outcome
from gearwatch.outputs.mqtt.outbox_file import OutboxFile

log = logging.getLogger(__name__)


class Clerk:
    def __init__(self, file: OutboxFile, wake: Callable[[], None]) -> None:
        self.outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self._file, self._wake = file, wake
        self._errands: SimpleQueue[Errand | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="outbox", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def send(self, errand: Errand) -> None:
        self._errands.put(errand)

    def close(self, timeout_s: float) -> None:
        self._errands.put(None)
        self._thread.join(timeout_s)

    def _serve(self) -> None:
        outcome = Outcome()
        while errand := self._errands.get():
            try:
                outcome = self._file.run(errand)
            except Exception as error:
                problem = f"the outbox failed: {error!r}"
                if problem != outcome.problem:
                    log.exception("the outbox failed")
                outcome = Outcome(
                    write_failed=True,
                    read_failed=True,
                    stored_count=outcome.stored_count,
                    newest_stored=outcome.newest_stored,
                    problem=problem,
                )
                self._file.close()
            self.outcomes.put(outcome)
            self._wake()
        self._file.close()
