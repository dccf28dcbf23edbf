"""Decides what goes to the broker next: the present, then live news, then the spool."""

import math
from collections import OrderedDict, deque
from dataclasses import dataclass

from gearwatch.outputs.mqtt.letters import Errand, Letter, Parcel
from gearwatch.outputs.mqtt.spool import SAVE_AFTER_S, SLOW_DISK_S, Spool

FRESH_S = 2.0
_MAX_LIVE = 10_000
# Mosquitto acknowledges a message before it saves it, which with `autosave_interval 1` takes 2 s.
UNSAVED_AT_THE_BROKER_S, _MAX_UNSAVED_AT_THE_BROKER = 3.0, 10_000
_FIRST_HOLD_S, _LONGEST_HOLD_S = 1.0, 300.0


@dataclass
class _Hold:
    """A topic that the broker has refused. Now and then one letter may try it."""

    retry_at: float
    wait_s: float = _FIRST_HOLD_S
    is_open: bool = False
    oldest: Letter | None = None
    """From the spool. The others wait on disk until this one is accepted."""


class Outbox:
    """For one thread, with no I/O and no clock. A live topic never carries old news."""

    def __init__(self, spool: Spool, first_topic: str) -> None:
        self.spool = spool
        self.present: dict[str, Letter] = {}
        """The newest letter of each retained topic."""
        self.holds: dict[str, _Hold] = {}
        self._first_topic = first_topic
        self._untold: set[str] = set()  # retained topics whose present is unacknowledged
        self._next_number = 0
        self._is_connected = False
        self._retained: deque[Letter] = deque()
        self._routine: deque[Letter] = deque()
        self._live: OrderedDict[int, Letter] = OrderedDict()  # waiting or sent; still owed
        self._unkept: dict[int, Letter] = {}  # those of them that the spool has no copy of
        self._accepted: deque[tuple[float, Letter]] = deque(maxlen=_MAX_UNSAVED_AT_THE_BROKER)

    def __len__(self) -> int:
        states_count = sum(not self.present[topic].durable for topic in self._untold)
        return max(self.live_count, states_count + len(self._unkept) + len(self.spool))

    @property
    def live_count(self) -> int:
        return len(self._live) + sum(self.present[e].number not in self._live for e in self._untold)

    @property
    def unsaved_count(self) -> int:
        return len(self._unkept) + len(self.spool.unwritten)

    @property
    def is_told(self) -> bool:
        """Whether the broker has the present of the topic that goes first."""
        return self._first_topic not in self._untold

    def add(self, letter: Letter) -> None:
        letter.number, self._next_number = self._next_number, self._next_number + 1
        if letter.retained:
            self.present[letter.topic] = letter
            self.repeat(letter.topic)
            if not letter.durable:
                return
        if letter.durable or not self._is_connected:
            self.spool.keep(letter)
        else:
            self._unkept[letter.number] = letter
        if self._is_connected:
            self._live[letter.number] = letter
            if not letter.retained:
                self._routine.append(letter)
            if len(self._routine) > _MAX_LIVE:
                self._make_late(self._routine.popleft())

    def repeat(self, topic: str) -> None:
        if letter := self.present.get(topic):
            self._untold.add(topic)
            if self._is_connected:
                self._retained.append(letter)

    def connect(self) -> None:
        self._is_connected = True
        for topic in sorted(self.present, key=lambda topic: topic != self._first_topic):
            self.repeat(topic)

    def disconnect(self) -> None:
        """All that was owed, sent or not, is now late."""
        self._is_connected = False
        self._keep_all()
        for queue in self._live, self._retained, self._routine:
            queue.clear()
        self.spool.take_back()

    def doubt_the_broker(self, now: float) -> None:
        """After a disconnect that may have been its crash: what it took last goes again."""
        for _, letter in self._accepted:
            self.add(Letter(letter.topic, letter.payload, durable=letter.durable, made_at=now))
        self._accepted.clear()

    def tend(self, now: float) -> None:
        """Due several times a second."""
        oldest = next(iter(self._unkept.values()), None)
        if oldest and now >= oldest.made_at + SAVE_AFTER_S:
            self._keep_all()
        for topic, hold in self.holds.items():
            if self._is_connected and now >= hold.retry_at:
                hold.is_open, hold.retry_at = True, now + hold.wait_s
                self.repeat(topic)
                if hold.oldest:
                    self.spool.offer_again(hold.oldest)

    def retry_refused(self) -> None:
        for hold in self.holds.values():
            hold.retry_at, hold.wait_s = -math.inf, _FIRST_HOLD_S

    def errand(self, now: float) -> Errand | None:
        return self.spool.errand(now, self._live_from if self._is_connected else None)

    def take(self, now: float, *, late_too: bool) -> Parcel | None:
        """Only while connected. The parcel must be settled, unless the connection ends."""
        while parcel := self._next_live(now) or (self._next_late(now) if late_too else None):
            if not (hold := self.holds.get(parcel.topic)):
                return parcel
            if hold.is_open:
                hold.is_open, parcel.is_retry = False, True
                return parcel
            self._put_back(parcel, hold)
        return None

    def accepted(self, parcel: Parcel, now: float) -> None:
        letter = parcel.letter
        if letter.payload and (letter.durable or not letter.retained):
            self._accepted.append((now, letter))
            while self._accepted[0][0] < now - UNSAVED_AT_THE_BROKER_S:
                self._accepted.popleft()
        was_live = self._live.pop(letter.number, None) is not None
        was_kept = self._unkept.pop(letter.number, None) is None
        if parcel.is_late or (was_live and was_kept):
            self.spool.forget(letter, now)
        if parcel.is_retry:
            del self.holds[parcel.topic]
            self.spool.rewind()
            if self.present.get(parcel.topic) is not letter:
                self.repeat(parcel.topic)
        if parcel.retained and self.present.get(letter.topic) is letter:
            self._untold.discard(letter.topic)
            if not letter.payload:
                del self.present[letter.topic]

    def refused(self, parcel: Parcel, now: float) -> None:
        hold = self.holds.setdefault(parcel.topic, _Hold(now + _FIRST_HOLD_S))
        if parcel.is_retry:
            hold.wait_s = min(2 * hold.wait_s, _LONGEST_HOLD_S)
            hold.is_open, hold.retry_at = False, now + hold.wait_s
        self._put_back(parcel, hold)

    @property
    def _live_from(self) -> int:
        return next(iter(self._live), self._next_number)

    def _next_live(self, now: float) -> Parcel | None:
        for queue in self._retained, self._routine:
            while queue and not self._awaits_the_disk(queue[0], now):
                letter = queue.popleft()
                is_news = letter.number in self._live and now - letter.made_at <= FRESH_S
                if is_news or self.present.get(letter.topic) is letter:
                    return Parcel(letter.topic, letter, letter.retained)
                self._make_late(letter)
        return None

    def _awaits_the_disk(self, letter: Letter, now: float) -> bool:
        """An alarm that cannot be stored is still better sent than held back."""
        return (
            letter.durable
            and not (letter.is_stored or letter.is_delivered or self.spool.is_troubled(now))
            and now < letter.made_at + SLOW_DISK_S
        )

    def _next_late(self, now: float) -> Parcel | None:
        while letter := self.spool.take(now, self._live_from, self.holds):
            present = self.present.get(letter.topic)
            if letter.payload or not (present and present.payload):
                return Parcel(letter.late_topic, letter, not letter.payload, is_late=True)
            self.spool.forget(letter, now)  # it would delete a topic that is in use again
        return None

    def _put_back(self, parcel: Parcel, hold: _Hold) -> None:
        if parcel.is_late:
            hold.oldest = hold.oldest or parcel.letter
            self.spool.pass_over(parcel.letter)
        else:
            self._make_late(parcel.letter)

    def _make_late(self, letter: Letter) -> None:
        self._live.pop(letter.number, None)
        if self._unkept.pop(letter.number, None):
            self.spool.keep(letter)

    def _keep_all(self) -> None:
        for letter in self._unkept.values():
            self.spool.keep(letter)
        self._unkept.clear()
