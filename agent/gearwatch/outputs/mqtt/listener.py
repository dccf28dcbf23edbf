"""What the agent hears: outside topics, and its own, to see who else writes there."""

import json
import logging
import math
from collections.abc import Callable, Iterable
from contextlib import suppress

from paho.mqtt.subscribeoptions import SubscribeOptions

from gearwatch.outputs.mqtt.link import Heard

log = logging.getLogger(__name__)

MAX_PAYLOAD_BYTES = 4096
_TWIN_FORGOTTEN_S = 5.0
_CORRECT_EVERY_S = 1.0
_COMPLAIN_EVERY_S = 60.0
_NONE_STORED = SubscribeOptions.RETAIN_DO_NOT_SEND
_FLAG_KEPT = SubscribeOptions(retainAsPublished=True, retainHandling=_NONE_STORED)
_FROM_OTHERS = SubscribeOptions(noLocal=True, retainHandling=_NONE_STORED)
_FROM_ANYONE = SubscribeOptions(retainHandling=_NONE_STORED)  # our own will counts as local


class Relay:
    """Hands others' payloads to a callback, if they are of a sensible size."""

    def __init__(self) -> None:
        self._complain_at = -math.inf

    def pass_on(self, heard: Heard, callback: Callable[[bytes], None], now: float) -> None:
        complaint = f"it is over {MAX_PAYLOAD_BYTES} bytes"
        if len(heard.payload) <= MAX_PAYLOAD_BYTES:
            try:
                return callback(heard.payload)
            except Exception as error:  # noqa: BLE001 (whatever is sent to us, we go on sending)
                complaint = f"it caused {type(error).__name__}"
        if now >= self._complain_at:
            self._complain_at = now + _COMPLAIN_EVERY_S
            log.warning("ignored a message on %s: %s", heard.topic, complaint)
        return None


class Listener:
    def __init__(self, root: str, run: str, will: tuple[str, bytes]) -> None:
        self.callbacks: dict[str, Callable[[bytes], None]] = {}
        self._verdict_topic, self._run = root + "verdict", run
        self._command_topic = root + "command"
        self._will_topic, self._will_payload = will
        self._twin: tuple[str, float] = ("", -math.inf)
        self._overwritten: set[str] = set()
        self._is_called_offline = False
        self._correct_at, self._relay = -math.inf, Relay()

    def subscriptions(self, retained_topics: Iterable[str]) -> dict[str, SubscribeOptions]:
        own = dict.fromkeys([self._verdict_topic, *retained_topics], _FROM_OTHERS)
        # A retained command is a mistake. A drive's retained value is news as it is published.
        heard = {
            topic: _FLAG_KEPT if topic == self._command_topic else _FROM_ANYONE
            for topic in self.callbacks
        }
        return own | {self._will_topic: _FROM_ANYONE} | heard

    def twin(self, now: float) -> str | None:
        """The run of another agent that speaks under this machine's name."""
        run, heard_at = self._twin
        return run if now - heard_at < _TWIN_FORGOTTEN_S else None

    def hear(self, heard: Heard, now: float) -> None:
        if callback := self.callbacks.get(heard.topic):
            self._relay.pass_on(heard, callback, now)
            return
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            said = json.loads(heard.payload)
            if said["run"] == self._run and heard.payload != self._will_payload:
                return
            if heard.topic == self._verdict_topic:
                self._twin = (str(said["run"])[:16], now)
            else:  # a will or a dead run's last words can reach the broker after ours
                self._overwritten.add(heard.topic)
                self._is_called_offline |= said["online"] is False

    def corrections(self, now: float) -> set[str]:
        """The retained topics to tell again. With a living twin that would be a quarrel."""
        if not self._overwritten or now < self._correct_at:
            return set()
        topics = {self._will_topic} if self._is_called_offline else set()
        if not self.twin(now):
            topics |= self._overwritten
        self._overwritten -= topics
        self._is_called_offline, self._correct_at = False, now + _CORRECT_EVERY_S
        return topics
