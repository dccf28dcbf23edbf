"""Delivers a few messages over a short connection of their own, which has no will."""

import json
import secrets
import time

from gearwatch.config.mqtt import MqttConfig
from gearwatch.outputs.mqtt import troubles
from gearwatch.outputs.mqtt.link import Acknowledged, Connected, Link
from gearwatch.outputs.mqtt.troubles import Trouble
from gearwatch.outputs.mqtt.versions import VersionChoice
from gearwatch.payloads import SCHEMA

_LONGEST_S = 15.0


def try_broker(config: MqttConfig, machine: str) -> Trouble | None:
    """None if it took a message on `gearwatch/<machine>/check`."""
    payload = json.dumps({"schema": SCHEMA, "machine": machine}).encode()
    return visit(config, "check", [(f"gearwatch/{machine}/check", payload)], retained=False)


def visit(
    config: MqttConfig, purpose: str, messages: list[tuple[str, bytes]], *, retained: bool
) -> Trouble | None:
    """Waits for each to be acknowledged, and ends at the first trouble."""
    versions, deadline = VersionChoice(config.protocol), time.monotonic() + _LONGEST_S
    while True:
        client_id = f"gearwatch-{purpose}-{secrets.token_hex(3)}"
        link = Link(config, client_id, versions.protocol)
        try:
            trouble = _await_answer(link, deadline)
            if not trouble and versions.succeeded():
                for topic, payload in messages:
                    link.publish(topic, payload, retained=retained)
                    if trouble := _await_answer(link, deadline, topic):
                        break
                return trouble
            if trouble and not versions.failed(trouble):
                return trouble
        finally:
            link.close(politely=True)


def _await_answer(link: Link, deadline: float, topic: str = "") -> Trouble | None:
    while time.monotonic() < deadline:
        link.exchange(0.02)
        match link.events.popleft() if link.events else None:
            case Trouble() as trouble:
                return trouble
            case Acknowledged(_, str(refusal)):
                return troubles.of_publishing(topic, refusal)
            case Connected() | Acknowledged():
                return None
    return troubles.SILENCE
