"""The one way in which `check`, `record` and `calibrate` get their readings."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from gearwatch.commissioning.direct import news_from_devices
from gearwatch.config.machine import MachineConfig, SensorConfig
from gearwatch.control.client import NotRunningError, RunningAgent, find_agent, running_agents
from gearwatch.control.news import News, decoded
from gearwatch.control.taps import described
from gearwatch.sources.base import SampleBlock
from gearwatch.store.tape import Piece
from gearwatch_models.errors import GearwatchError, InputError

log = logging.getLogger(__name__)

_NO_DATA_S = 10.0
_STILL_ABSENT_S = 2.0
_AGENT_SILENT_S = 10.0
_LONGEST_LEADING_SILENCE_S = 5.0
_FEWEST_SILENT_SAMPLES = 16


class Listener(ABC):
    """Takes one sensor's readings until it has enough."""

    def __init__(self, name: str, config: SensorConfig) -> None:
        self.name, self.config = name, config
        self.latest = self.last_heard = News(name)
        """The last news, and the last that had readings."""
        self.failure: str | None = None
        self._has_begun, self._silent_s = False, 0.0
        self._break_count = 0
        self._loss: str | None = None
        self._heard_at = time.monotonic()

    @property
    @abstractmethod
    def has_enough(self) -> bool: ...

    @property
    @abstractmethod
    def progress_s(self) -> float: ...

    @abstractmethod
    def take(self, piece: Piece) -> None: ...

    @property
    def wants_more(self) -> bool:
        return not self.has_enough and self.failure is None

    @property
    def is_done(self) -> bool:
        return not self.wants_more or self.latest.is_last

    def hear(self, news: News) -> None:
        self.latest, self.last_heard = news, news if news.pieces else self.last_heard
        for piece in news.pieces:
            self._loss, self._heard_at = None, time.monotonic()
            # One file that follows another in a replay has only this mark.
            self._break_count += getattr(piece.reading, "follows_gap", False)
            piece = replace(piece, stretch=piece.stretch + self._break_count)
            if self.wants_more and (begun := self._after_silence(piece)):
                self.take(begun)
        if news.loss and not self._loss and not self._has_begun:
            self._heard_at = time.monotonic()
        self._loss = news.loss or self._loss
        if news.is_last and self.wants_more:
            self.failure = news.loss or (None if self._has_begun else "it holds only silence")

    def mind_the_time(self) -> None:
        patience_s = _NO_DATA_S + self._own_delay_s()
        if self._loss and not self._has_begun:
            patience_s = _STILL_ABSENT_S
        if time.monotonic() - self._heard_at > patience_s:
            self.failure = self._loss or f"no data came for {patience_s:.0f} s"

    def _own_delay_s(self) -> float:
        source = self.config.source
        interval_s = 1 / (self.config.source.rate_hz or 1) if self.config.type == "thermal" else 1
        slow_motion = min(getattr(source, "speed", 1) or 1, 1)
        waits_s: float = getattr(source, "settle_s", 0) + getattr(source, "timeout_s", 0)
        return interval_s / slow_motion + waits_s

    def _after_silence(self, piece: Piece) -> Piece | None:
        """A device may begin with zeros. If they go on, they are heard as the flat signal."""
        block = piece.reading
        is_waiting = not self._has_begun and self._silent_s < _LONGEST_LEADING_SILENCE_S
        if is_waiting and isinstance(block, SampleBlock):
            moving = np.flatnonzero((block.samples != block.samples[:1]).any(axis=1))
            if not len(moving):
                self._silent_s += block.duration_s
                return None
            if (start := moving[0]) >= _FEWEST_SILENT_SAMPLES:
                tacho = None if block.tacho is None else block.tacho[start:]
                block = replace(block, samples=block.samples[start:], tacho=tacho)
        self._has_begun = True
        return replace(piece, reading=block)


def chosen_sensors(config: MachineConfig, names: list[str] | None) -> list[str]:
    for name in names or ():
        if name not in config.sensors:
            raise InputError(f"there is no sensor `{name}`. There are: {', '.join(config.sensors)}")
    return [name for name in config.sensors if not names or name in names]


def agent_for(config: MachineConfig, path: Path) -> RunningAgent | None:
    """Listening changes nothing, so any agent of that name will do."""
    with suppress(NotRunningError):
        return find_agent(str(path.resolve()), or_named=config.machine)
    for obstacle in running_agents()[1]:
        log.warning("if an agent holds the devices, it cannot be asked for them. %s", obstacle)
    return None


def listen(
    config: MachineConfig,
    agent: RunningAgent | None,
    listeners: Mapping[str, Listener],
    go_on: Callable[[], bool],
) -> None:
    """Until each listener is done. `go_on` is asked several times a second."""
    names = list(listeners)
    if agent and _reads_alike(agent, config, names):
        log.info("listening through the running agent")
        stream = _news_from_agent(agent, names)
    else:
        stream = news_from_devices(config, names)
    try:
        with closing(stream):
            for news in stream:
                waiting = {name: each for name, each in listeners.items() if not each.is_done}
                if news and news.sensor in waiting:
                    waiting[news.sensor].hear(news)
                for each in waiting.values():
                    each.mind_the_time()
                if not go_on() or all(each.is_done for each in waiting.values()):
                    return
    except _AgentGoneError as error:
        for each in listeners.values():
            each.failure = each.failure if each.is_done else str(error)


class _AgentGoneError(GearwatchError):
    pass


def _reads_alike(agent: RunningAgent, config: MachineConfig, names: list[str]) -> bool:
    theirs = agent.ask("sources")["sources"]
    unlike = [name for name in names if theirs.get(name) != described(config.sensors[name].source)]
    if unlike:
        log.warning(
            "the running agent (%s) has no such source for %s, so the devices are opened directly. "
            "If it holds them, give it this file and reload it, or stop it",
            agent.config, ", ".join(unlike),
        )  # fmt: skip
    return not unlike


def _news_from_agent(agent: RunningAgent, names: list[str]) -> Generator[News | None, None, None]:
    try:
        with agent.conversation("listen", _AGENT_SILENT_S, sensors=names) as (_, link):
            yield from decoded(link)
    except GearwatchError as error:
        raise _AgentGoneError(str(error)) from error
    raise _AgentGoneError("the agent has stopped")
