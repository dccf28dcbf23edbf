"""Carries the outbox's letters to the broker, over one connection after another."""

import logging
import math
from collections import Counter
from collections.abc import Callable

from gearwatch.config.mqtt import MqttConfig
from gearwatch.outputs.mqtt import troubles
from gearwatch.outputs.mqtt.letters import Parcel
from gearwatch.outputs.mqtt.link import Acknowledged, Connected, Heard, Link
from gearwatch.outputs.mqtt.listener import Listener
from gearwatch.outputs.mqtt.outbox import Outbox
from gearwatch.outputs.mqtt.troubles import Trouble
from gearwatch.outputs.mqtt.versions import VersionChoice

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_HANG_UPS_THAT_REFUSE = 3
_REMIND_EVERY_S = 600.0


class Courier:
    """For one thread."""

    def __init__(
        self,
        config: MqttConfig,
        client_id: str,
        will: tuple[str, bytes],
        outbox: Outbox,
        listener: Listener,
        wake: Callable[[], None],
    ) -> None:
        self.config = config
        self.link: Link | None = None
        self.is_connected = self.has_tried = False
        self.refused_count = 0
        self.in_flight: dict[int, Parcel] = {}
        self._client_id, self._will, self._wake = client_id, will, wake
        self._outbox, self._listener = outbox, listener
        self._versions = VersionChoice(config.protocol)
        self._next: Parcel | None = None
        # Mosquitto 2.0.11 hangs up after a refusal, which with more in flight can lose the refusal
        # itself. So what was in flight at a hang-up flies alone, until it is answered.
        self._suspects: Counter[str] = Counter()
        self._is_alone = self._was_refused = self._is_news = False
        self._dial_at = -math.inf
        self._complained_at: dict[str, float] = {}

    def dial(self, now: float) -> None:
        if self.link is None and now >= self._dial_at:
            self._dial_at = now + _RETRY_S
            protocol = self._versions.protocol
            self.link = Link(self.config, self._client_id, protocol, self._will, self._wake)

    def subscribe(self) -> None:
        if self.link and self.is_connected:
            self.link.follow(self._listener.subscriptions(self._outbox.present))

    def send(self, now: float, *, late_too: bool) -> None:
        link, in_flight = self.link, self.in_flight
        while link and self.is_connected and len(in_flight) < link.window:
            if in_flight and self._is_alone:
                return
            # Late letters leave part of the window free, so that live news never waits.
            has_room = late_too and 4 * len(in_flight) < 3 * link.window
            if not (parcel := self._next or self._outbox.take(now, late_too=has_room)):
                return
            must_be_alone = parcel.is_retry or parcel.topic in self._suspects
            if must_be_alone and in_flight:
                self._next = parcel
                return
            self._next, self._is_alone = None, must_be_alone
            message_id = link.publish(parcel.topic, parcel.letter.payload, retained=parcel.retained)
            in_flight[message_id] = parcel

    def handle_news(self, now: float) -> None:
        while self.link and self.link.events:
            match self.link.events.popleft():
                case Acknowledged(message_id, refusal):
                    if parcel := self.in_flight.pop(message_id, None):
                        self._settle(parcel, refusal, now)
                case Heard() as heard:
                    self._listener.hear(heard, now)
                case Connected():
                    self._begin()
                case Trouble() as trouble:
                    self._lose(trouble, now)

    def hang_up(self, *, politely: bool = False) -> None:
        link, self.link, self._next = self.link, None, None
        self.is_connected = self._was_refused = False
        self.in_flight.clear()
        self._outbox.disconnect()
        if link:
            link.close(politely=politely)

    def move_to(self, config: MqttConfig) -> None:
        """A broker that is left for another gets the will, or it would say `online` for good."""
        self.hang_up(politely=config.address == self.config.address)
        self.config, self._versions = config, VersionChoice(config.protocol)
        self._dial_at = -math.inf
        self._complained_at.clear()

    def _begin(self) -> None:
        if not self._versions.succeeded():
            self.hang_up(politely=True)
            self._dial_at = -math.inf
            return
        if self._is_news or not self.has_tried:
            log.info("connected to the broker at %s", self.config.address)
        self.is_connected = self.has_tried = True
        self._is_news = False
        self._outbox.connect()
        self.subscribe()

    def _settle(self, parcel: Parcel, refusal: str | None, now: float) -> None:
        self._suspects.pop(parcel.topic, None)
        self._was_refused = refusal is not None
        if refusal:
            self.refused_count += 1
            self._outbox.refused(parcel, now)
            trouble = troubles.of_publishing(parcel.topic, refusal)
            self._complain(f"the broker at {self.config.address}: {trouble}", now)
        else:
            self._outbox.accepted(parcel, now)

    def _lose(self, trouble: Trouble, now: float) -> None:
        may_have_crashed = self.is_connected and not self._was_refused
        if self.is_connected and trouble.kind == "hung up" and not self._was_refused:
            self._blame_what_was_in_flight(now)
        if self._was_refused or (not self.is_connected and self._versions.failed(trouble)):
            self._dial_at = now
        else:
            if self.is_connected and now > self._dial_at + 10 * _RETRY_S:
                self._complained_at.clear()  # it had lasted, so this is a new outage
            complaint = f"no broker at {self.config.address} to publish to: {trouble}"
            self._is_news |= self._complain(complaint, now)
            self.has_tried = True
        self.hang_up()
        if may_have_crashed:
            self._outbox.doubt_the_broker(now)

    def _blame_what_was_in_flight(self, now: float) -> None:
        """MQTT 3.1.1 gives a broker no other way to refuse than to hang up."""
        self._suspects.update({parcel.topic for parcel in self.in_flight.values()})
        if self._is_alone:
            for parcel in self.in_flight.values():
                if parcel.is_retry or self._suspects[parcel.topic] >= _HANG_UPS_THAT_REFUSE:
                    self._settle(parcel, "it hangs up", now)

    def _complain(self, complaint: str, now: float) -> bool:
        is_due = now >= self._complained_at.get(complaint, -math.inf) + _REMIND_EVERY_S
        if is_due:
            self._complained_at[complaint] = now
            log.warning("%s", complaint)
        return is_due
