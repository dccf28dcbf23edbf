"""One connection to the broker. A lost one is never reused, so paho resends nothing by itself."""

import logging
import select
import socket
import ssl
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from gearwatch.config.mqtt import MqttConfig
from gearwatch.outputs.mqtt import troubles
from gearwatch.outputs.mqtt.troubles import Trouble

log = logging.getLogger(__name__)

V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
_USUAL_WINDOW, _WIDEST_WINDOW = 20, 100
_MAX_PACKET_BYTES = 256_000


@dataclass(frozen=True)
class Connected:
    pass


@dataclass(frozen=True, slots=True)
class Acknowledged:
    message_id: int
    refusal: str | None


@dataclass(frozen=True, slots=True)
class Heard:
    topic: str
    payload: bytes


LinkEvent = Connected | Trouble | Acknowledged | Heard


class Link:
    """For one thread, which also does the I/O. paho's callbacks only note events for it.

    So an acknowledgement cannot overtake the record of its message, and no lock is needed.
    """

    def __init__(
        self,
        config: MqttConfig,
        client_id: str,
        protocol: MQTTProtocolVersion,
        will: tuple[str, bytes] | None = None,
        wake: Callable[[], None] = lambda: None,
        *,
        hears_retained: bool = False,
    ) -> None:
        self.protocol = protocol
        self.window = _USUAL_WINDOW
        """How many messages may be in flight."""
        self.events: deque[LinkEvent] = deque()
        self._config, self._wake, self._hears_retained = config, wake, hears_retained
        self._patience_s = max(2.0, config.keepalive_s / 2)
        self._socket: socket.socket | None = None
        self._handover = threading.Lock()
        self._is_closed = False
        self._answers_due, self._quiet_since = 1, 0.0
        self._subscriptions: dict[str, SubscribeOptions] = {}
        self._vital_subscriptions: set[int | None] = set()
        client = self._client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.connect_timeout = self._patience_s
        client.max_inflight_messages = 0  # the caller keeps to the window
        if will:
            client.will_set(*will, qos=1, retain=True)
        if config.username:
            client.username_pw_set(config.username, config.password)
        client.on_socket_open = _tune
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_publish = self._on_publish
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        # Looking up a name or reaching a dead host takes seconds.
        threading.Thread(target=self._connect, name="mqtt-connect", daemon=True).start()

    def exchange(self, timeout_s: float, bell: socket.socket | None = None) -> None:
        """Reads and writes. It waits until there is news, the bell rings or the time is up."""
        poller, connection = select.poll(), self._socket
        if bell:
            poller.register(bell, select.POLLIN)
        if connection is None or connection.fileno() < 0:
            poller.poll(0 if self.events else 1000 * timeout_s)
            return
        wants_write = self._client.want_write()
        poller.register(connection, select.POLLIN | (select.POLLOUT if wants_write else 0))
        is_buffered = isinstance(connection, ssl.SSLSocket) and connection.pending() > 0
        ready = dict(poller.poll(0 if self.events or is_buffered else 1000 * timeout_s))
        if is_buffered or connection.fileno() in ready:
            self._read()
        if wants_write:
            self._client.loop_write()
        self._client.loop_misc()
        # The keep-alive alone would take twice its period to notice a half-open connection.
        if self._answers_due and time.monotonic() > self._quiet_since + self._patience_s:
            self.events.append(troubles.SILENCE)

    def follow(self, subscriptions: dict[str, SubscribeOptions]) -> None:
        """Replaces the subscriptions. A topic's options are compared by identity."""
        before, self._subscriptions = self._subscriptions, subscriptions
        if gone := [topic for topic in before if topic not in subscriptions]:
            self._client.unsubscribe(gone)
        new = [(topic, how) for topic, how in subscriptions.items() if before.get(topic) is not how]
        if new and self.protocol == V5:
            self._client.subscribe(new)
        elif new:
            self._client.subscribe([(topic, 0) for topic, _ in new])

    def subscribe(self, topics: list[str]) -> None:
        """Adds some that the caller cannot do without: it gets `Acknowledged`, or a `Trouble`."""
        self._expect_answer()
        self._vital_subscriptions.add(self._client.subscribe([(each, 0) for each in topics])[1])

    def publish(self, topic: str, payload: bytes, *, retained: bool) -> int:
        self._expect_answer()
        return self._client.publish(topic, payload, qos=1, retain=retained).mid

    def close(self, *, politely: bool = False) -> None:
        """Politely, the broker drops the will."""
        with self._handover:
            self._is_closed = True
        if self._socket:
            if politely:
                with suppress(OSError):
                    _set_linger(self._socket, is_abrupt=False)
                self._client.disconnect()
            self._socket.close()

    def _read(self) -> None:
        try:
            self._client.loop_read()
        except (ValueError, LookupError, struct.error):  # paho's, at bytes that make no sense
            self.events.append(troubles.NOT_MQTT)

    def _connect(self) -> None:
        config, properties = self._config, None
        if self.protocol == V5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = _MAX_PACKET_BYTES
        try:
            if config.tls:
                self._client.tls_set_context(config.tls_context())
            self._client.connect(
                config.host, config.port, config.keepalive_s, properties=properties
            )
        except Exception as error:  # noqa: BLE001 (or the sender would wait for good)
            self.events.append(troubles.of_connecting(error))
        with self._handover:
            self._quiet_since = time.monotonic()
            self._socket = self._client.socket()  # type: ignore[assignment]
            if self._is_closed and self._socket:
                self._socket.close()
        self._wake()

    def _expect_answer(self) -> None:
        if not self._answers_due:
            self._quiet_since = time.monotonic()
        self._answers_due += 1

    def _answered(self, event: LinkEvent) -> None:
        self._answers_due, self._quiet_since = self._answers_due - 1, time.monotonic()
        self.events.append(event)

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, code: Any, more: Any) -> None:
        if self.protocol == V5:
            self.window = max(1, min(getattr(more, "ReceiveMaximum", 65535), _WIDEST_WINDOW))
        self._answered(troubles.of_refusal(str(code)) if code.is_failure else Connected())

    def _on_disconnect(self, _client: Any, _data: Any, _flags: Any, code: Any, _more: Any) -> None:
        self.events.append(troubles.of_hanging_up(str(code), uses_tls=self._config.tls))

    def _on_publish(self, _client: Any, _data: Any, mid: int, code: Any, _more: Any) -> None:
        self._answered(Acknowledged(mid, str(code) if code.is_failure else None))

    def _on_subscribe(self, _client: Any, _data: Any, mid: int, codes: Any, _more: Any) -> None:
        refusal = next((str(code) for code in codes if code.is_failure), None)
        if mid in self._vital_subscriptions:
            self._vital_subscriptions.remove(mid)
            self._answered(troubles.of_subscribing(refusal) if refusal else Acknowledged(mid, None))
        elif refusal:
            log.warning("the broker refuses a subscription: %s", refusal)

    def _on_message(self, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        if self._hears_retained or not message.retain:
            self.events.append(Heard(message.topic, bytes(message.payload)))


def _tune(_client: Any, _data: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Or the kernel would go on offering old news after we gave the connection up, or were killed.
    _set_linger(connection, is_abrupt=True)


def _set_linger(connection: socket.socket, *, is_abrupt: bool) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", is_abrupt, 0))
