"""Publishes to an MQTT broker, through outages."""

import json
import logging
import math
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty
from typing import Any

from gearwatch.config.machine import MachineConfig
from gearwatch.config.mqtt import MqttConfig
from gearwatch.outputs.base import Message, Output
from gearwatch.outputs.mqtt.clerk import Clerk
from gearwatch.outputs.mqtt.courier import Courier
from gearwatch.outputs.mqtt.discovery import Discovery
from gearwatch.outputs.mqtt.letters import Letter
from gearwatch.outputs.mqtt.listener import Listener
from gearwatch.outputs.mqtt.outbox import Outbox
from gearwatch.outputs.mqtt.outbox_file import OutboxFile
from gearwatch.outputs.mqtt.spool import Spool

log = logging.getLogger(__name__)

_TICK_S, _IDLE_TICK_S = 0.1, 0.5
_PROMPT_LETTERS, _GATHER_S = 8, 0.002
"""Past that many in a tick, letters gather: a wake-up costs twice what sending one does."""
_FIRST_ANSWER_S = 1.0
_LAST_LATE_S, _FAREWELL_S, _CLOSED_S = 0.25, 0.5, 1.0
"""All from the start of `close`."""
_MAX_INBOX, _INTAKE = 20_000, 500
_CONGESTED_LIVE, _CONGESTED_UNSAVED, _AMPLE_MESSAGE_BYTES = 500, 3000, 1500
_CRASH_SHOWN_S = 60.0
_LISTED_TOPICS = 10
_to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class MqttOutput(Output):
    """One thread owns the outbox and the connection, another the disk. Call it from any."""

    def __init__(
        self, config: MqttConfig, machine: str, run: str, will: Message, *, state_dir: Path
    ) -> None:
        self.progressed_at = time.monotonic()
        """When the sender last finished a round, with or without a broker."""
        self._root = f"gearwatch/{machine}/"
        last_words = (self._root + will.topic, _encode(will))
        self._spool = Spool()
        self._outbox = Outbox(self._spool, first_topic=last_words[0])
        self._file = OutboxFile(state_dir / "outbox.db", config.outbox_mb)
        self._clerk = Clerk(self._file, self._wake)
        self._listener = Listener(self._root, run, last_words)
        client_id = f"gearwatch-{machine}-{run}"
        self._courier = Courier(
            config, client_id, last_words, self._outbox, self._listener, self._wake
        )
        self._discovery = Discovery(state_dir)
        self._outside: dict[str, Callable[[bytes], None]] = {}
        self._inbox: deque[Letter] = deque()
        self._requests: deque[Callable[[], None]] = deque()
        self._backlog = self._live_backlog = self._unsaved_count = self._turned_away_count = 0
        self._taken_this_tick = 0
        self._refused_topics: list[str] = []
        self._unfit_topics: set[str] = set()
        self._tend_at, self._closing_at = -math.inf, math.inf
        self._crash: tuple[str, float] = ("", -math.inf)
        self._is_asleep = False
        self._is_ready = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="mqtt", daemon=True)

    def open(self) -> None:
        self._bell, self._bell_rope = socket.socketpair()
        self._bell.setblocking(False)
        self._bell_rope.setblocking(False)
        self.progressed_at = time.monotonic()
        self._clerk.start()
        self._thread.start()
        self._is_ready.wait(_FIRST_ANSWER_S)  # or the first verdicts would needlessly be late

    def configure(self, config: MachineConfig) -> None:
        """Reconnects only if the way to the broker has changed. Refused topics are tried again."""
        self._request(partial(self._adopt, config.mqtt))
        self._request(partial(self._discovery.configure, config))
        self._request(self._subscribe)

    def publish(self, message: Message) -> None:
        try:
            payload = _encode(message)
        except (TypeError, ValueError) as error:
            if message.topic not in self._unfit_topics:
                log.error("dropped a message for %s: %s", message.topic, error)
            self._unfit_topics.add(message.topic)
            self._turned_away_count += 1
            return
        # A deletion is stored too: after a restart nobody would know to repeat it.
        durable = message.durable or not payload
        if len(self._inbox) >= _MAX_INBOX and not (durable or message.retained):
            self._turned_away_count += 1
            return
        topic = self._root + message.topic
        self._inbox.append(Letter(topic, payload, message.retained, durable, time.monotonic()))
        self._wake()

    def listen(self, topics: dict[str, Callable[[bytes], None]]) -> None:
        """Replaces the outside subscriptions. The callbacks run on the sender's thread."""
        self._outside = dict(topics)
        self._request(self._subscribe)

    def close(self) -> None:
        self._closing_at = time.monotonic()
        self._wake()
        self._thread.join(_CLOSED_S + _TICK_S)
        if lost_count := len(self._inbox) + self._unsaved_count:
            log.warning("%d messages are lost: neither broker nor disk took them", lost_count)
        if (kept_count := self._backlog - self._unsaved_count) > 0:
            log.info("%d messages wait in the outbox for the next start", kept_count)

    @property
    def is_connected(self) -> bool:
        return self._courier.is_connected

    @property
    def backlog(self) -> int:
        # The sender counts a letter before it takes it from the inbox, so read in this order.
        return len(self._inbox) + self._backlog

    @property
    def live_backlog(self) -> int:
        return len(self._inbox) + self._live_backlog

    @property
    def is_congested(self) -> bool:
        has_room = self.backlog * _AMPLE_MESSAGE_BYTES < self._file.cap_mb * 1e6
        return (
            self.live_backlog > _CONGESTED_LIVE
            or self._unsaved_count > _CONGESTED_UNSAVED
            or (self.backlog > _CONGESTED_LIVE and (not has_room or self.problem is not None))
        )

    @property
    def problem(self) -> str | None:
        (crash, crashed_at), now = self._crash, time.monotonic()
        return crash if now < crashed_at + _CRASH_SHOWN_S else self._spool.problem(now)

    def report(self) -> dict[str, Any]:
        return {
            "other_agent": self._listener.twin(time.monotonic()),
            "refused_topics": self._refused_topics,
            "counters": {
                "messages_waiting": self.backlog,
                "messages_unsaved": len(self._inbox) + self._unsaved_count,
                "messages_dropped": self._spool.dropped_count + self._turned_away_count,
                "messages_refused": self._courier.refused_count,
            },
        }

    def _request(self, work: Callable[[], None]) -> None:
        self._requests.append(work)
        self._wake()

    def _subscribe(self) -> None:
        self._listener.callbacks = self._discovery.callbacks | self._outside
        self._courier.subscribe()

    def _wake(self) -> None:
        if self._is_asleep:
            self._is_asleep = False
            with suppress(OSError):
                self._bell_rope.send(b"!")

    def _serve(self) -> None:
        while not self._is_done(time.monotonic()):
            try:
                self._round()
            except Exception as error:
                crash, now = f"the MQTT sender failed: {error!r}", time.monotonic()
                if now >= self._crash[1] + _CRASH_SHOWN_S:
                    log.exception("the MQTT sender failed, and starts again")
                self._crash = (crash, now)
                self._courier.hang_up()
                time.sleep(_TICK_S)
            else:
                self.progressed_at = time.monotonic()
        self._finish(self._closing_at + _CLOSED_S)

    def _round(self) -> None:
        courier, outbox, now = self._courier, self._outbox, time.monotonic()
        while self._requests:
            self._requests.popleft()()
        has_taken = self._take_in()
        was_connected = courier.is_connected
        courier.handle_news(now)
        if courier.is_connected and not was_connected:
            self._discovery.reconnected(now)
        while not self._clerk.outcomes.empty():
            self._spool.conclude(self._clerk.outcomes.get(), now)
        if now >= self._tend_at:
            self._tend(now)
        if errand := outbox.errand(now):
            self._clerk.send(errand)
        courier.dial(now)
        courier.send(now, late_too=now < self._closing_at + _LAST_LATE_S)
        self._count()
        if not self._is_ready.is_set() and courier.has_tried and self._spool.has_looked:
            self._is_ready.set()
        if has_taken and self._taken_this_tick > _PROMPT_LETTERS and not self._inbox:
            time.sleep(_GATHER_S)
        self._wait()

    def _take_in(self) -> bool:
        count = min(len(self._inbox), _INTAKE)
        self._backlog += count
        self._live_backlog += count
        self._unsaved_count += count
        self._taken_this_tick += count
        topic_count = len(self._outbox.present)
        for _ in range(count):
            self._outbox.add(self._inbox.popleft())
        if len(self._outbox.present) > topic_count:
            self._courier.subscribe()
        return count > 0

    def _tend(self, now: float) -> None:
        self._tend_at, self._taken_this_tick = now + _TICK_S, 0
        self._outbox.tend(now)
        for topic in self._listener.corrections(now):
            self._outbox.repeat(topic)
        if self._courier.is_connected:
            self._discovery.tend(now)
        held = (self._discovery.refused_topics + sorted(self._outbox.holds))[:_LISTED_TOPICS]
        self._refused_topics = [topic.removeprefix(self._root) for topic in held]

    def _count(self) -> None:
        self._backlog, self._unsaved_count = len(self._outbox), self._outbox.unsaved_count
        self._live_backlog = self._outbox.live_count if self._courier.is_connected else 0

    def _wait(self) -> None:
        self._is_asleep = True  # before looking, so that whatever comes later rings the bell
        is_busy = self._inbox or self._requests or not self._clerk.outcomes.empty()
        timeout_s = 0 if is_busy else self._time_to_spare_s()
        if link := self._courier.link:
            link.exchange(timeout_s, self._bell)
        else:
            poller = select.poll()
            poller.register(self._bell, select.POLLIN)
            poller.poll(1000 * timeout_s)
        has_rung, self._is_asleep = not self._is_asleep, False
        if has_rung or not (is_busy or (link and link.events)):
            with suppress(BlockingIOError):
                self._bell.recv(4096)

    def _time_to_spare_s(self) -> float:
        if self._closing_at < math.inf:
            return _TICK_S / 20
        if self._courier.is_connected and not self._backlog and self._spool.is_settled:
            return _IDLE_TICK_S
        return max(0, self._tend_at - time.monotonic())

    def _adopt(self, config: MqttConfig) -> None:
        self._file.cap_mb = config.outbox_mb
        self._spool.hurry()
        self._outbox.retry_refused()
        if config.way_to_broker != self._courier.config.way_to_broker:
            self._courier.move_to(config)

    def _is_done(self, now: float) -> bool:
        if now < self._closing_at:
            return False
        late_too = now < self._closing_at + _LAST_LATE_S
        is_owed = self.backlog if late_too else self.live_backlog or self._courier.in_flight
        return not (is_owed and self._courier.is_connected and now < self._closing_at + _FAREWELL_S)

    def _finish(self, deadline: float) -> None:
        while self._inbox:
            self._take_in()
        # If the broker lacks our last status, the will is nearer the truth than what it has.
        self._courier.hang_up(politely=self._outbox.is_told)
        self._spool.hurry()
        with suppress(Empty):
            while not self._spool.is_settled and (now := time.monotonic()) < deadline:
                if errand := self._outbox.errand(now):
                    self._clerk.send(errand)
                elif not self._spool.is_busy:
                    break  # the disk has failed its last try
                outcome = self._clerk.outcomes.get(timeout=deadline - now)
                self._spool.conclude(outcome, time.monotonic())
                if not outcome.write_failed:
                    self._spool.hurry()
        self._count()
        self._clerk.close(max(0, deadline - time.monotonic()))
        self._bell.close()
        self._bell_rope.close()


def _encode(message: Message) -> bytes:
    return b"" if message.retained and not message.payload else _to_json(message.payload).encode()
