"""Tells Home Assistant of the machine's entities, and takes back those that are gone."""

import json
import logging
import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.mqtt.entities import device_of, discovery_topic
from gearwatch.outputs.mqtt.visit import visit
from gearwatch_models.atomic import write_atomically

log = logging.getLogger(__name__)

_BIRTH_TOPIC = "homeassistant/status"
_PAUSE_S, _RETRY_S = 1.0, 300.0
_OWN_DOING_S = 3.0


class _Announced(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[1] = 1
    machine: str
    topic: str
    platforms: dict[str, str]
    """By entity. Home Assistant wants it in order to remove one."""


class Discovery:
    """For the sender's thread.

    Each announcement has a thread and a connection of its own: some brokers hang up on a client
    whose topic they refuse, and verdicts must not pay for that.
    """

    def __init__(self, state_dir: Path) -> None:
        self.refused_topics: list[str] = []
        self._file = state_dir / "home-assistant.json"
        self._config: MachineConfig | None = None
        self._due_at, self._began_at, self._failed = math.inf, -math.inf, False
        self._thread: threading.Thread | None = None

    @property
    def callbacks(self) -> dict[str, Callable[[bytes], None]]:
        is_on = self._config and self._config.mqtt.home_assistant
        return {_BIRTH_TOPIC: self._hear} if is_on else {}

    def configure(self, config: MachineConfig) -> None:
        self._config, self._due_at = config, -math.inf

    def reconnected(self, now: float) -> None:
        """The broker may have lost what it retained.

        One that allows a user a single connection drops the sender's for each announcement.
        """
        if now > self._began_at + _OWN_DOING_S:
            self._due_at = -math.inf

    def tend(self, now: float) -> None:
        """While the broker is there."""
        if self._config is None or (self._thread and self._thread.is_alive()):
            return
        is_due = now >= self._due_at or (self._failed and now >= self._began_at + _RETRY_S)
        if is_due and now >= self._began_at + _PAUSE_S:
            self._due_at, self._began_at = math.inf, now
            self._thread = threading.Thread(
                target=self._announce, args=[self._config], name="discovery", daemon=True
            )
            self._thread.start()

    def _hear(self, payload: bytes) -> None:
        if payload == b"online":
            self._due_at = -math.inf

    def _announce(self, config: MachineConfig) -> None:
        before = self._recall(config.machine)
        messages, after = _changes(config, before)
        trouble = visit(config.mqtt, "discovery", messages, retained=True) if messages else None
        self._failed = trouble is not None
        self.refused_topics = [trouble.topic] if trouble and trouble.topic else []
        if trouble:
            log.warning(
                "Home Assistant is not told: the broker at %s: %s", config.mqtt.address, trouble
            )
        elif after != before:
            self._remember(after)

    def _recall(self, machine: str) -> _Announced | None:
        try:
            announced = _Announced.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return None
        # A state folder that was copied from another machine must not remove that one's device.
        return announced if announced.machine == machine else None

    def _remember(self, announced: _Announced | None) -> None:
        try:
            if announced:
                write_atomically(self._file, announced.model_dump_json().encode())
            else:
                self._file.unlink(missing_ok=True)
        except OSError as error:
            log.warning(
                "cannot note Home Assistant's entities in %s: %s", self._file, error.strerror
            )


def _changes(
    config: MachineConfig, before: _Announced | None
) -> tuple[list[tuple[str, bytes]], _Announced | None]:
    """The messages to send, and what is announced once they are."""
    topic = discovery_topic(config) if config.mqtt.home_assistant else None
    messages = [(before.topic, b"")] if before and before.topic != topic else []
    if topic is None:
        return messages, None
    device = device_of(config)
    entities = device["components"]
    if before and not messages and (gone := before.platforms.keys() - entities.keys()):
        # Before Home Assistant 2027.1, an entity goes only if it is sent with just its platform.
        farewells = {key: {"platform": before.platforms[key]} for key in gone}
        messages.append((topic, json.dumps(device | {"components": entities | farewells}).encode()))
    messages.append((topic, json.dumps(device).encode()))
    platforms = {key: entity["platform"] for key, entity in entities.items()}
    return messages, _Announced(machine=config.machine, topic=topic, platforms=platforms)
