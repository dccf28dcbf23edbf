"""Reads the configuration again beside the running agent, and hands it over only if it is sound."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from gearwatch.config.load import load_config
from gearwatch.config.machine import MachineConfig
from gearwatch.daemon import systemd
from gearwatch.memory import return_free_memory
from gearwatch.outputs.table import preload
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.pipeline import FIRST_ANSWER_S, Pipeline
from gearwatch.pipeline.plan import Plan, make_plan
from gearwatch.pipeline.stretch import Stretch
from gearwatch.pipeline.worker import Worker
from gearwatch.sources.base import Reading
from gearwatch_models.errors import GearwatchError, InputError, blamed_on

log = logging.getLogger(__name__)

Outcome = Future[dict[str, Any]]


class Reloader:
    """Its public methods are for the main thread. The loading has a thread of its own."""

    def __init__(
        self, path: Path | None, inbox: Inbox, pipeline: Pipeline, adopt: Callable[..., None]
    ) -> None:
        self.problem: str | None = None
        self._path, self._inbox, self._pipeline, self._adopt = path, inbox, pipeline, adopt
        self._asked: Outcome | None = None
        self._is_loading = False

    def ask(self) -> Outcome:
        self._asked = self._asked or Future()
        return self._asked

    def tick(self, running: Plan) -> None:
        """One that is asked for during another follows it, since the file may be newer still."""
        if self._asked and not self._is_loading:
            outcome, self._asked, self._is_loading = self._asked, None, True
            systemd.reloading()
            work = partial(self._work, running, outcome)
            threading.Thread(target=work, name="reload", daemon=True).start()

    def _work(self, running: Plan, outcome: Outcome) -> None:
        try:
            self._reload(running)
        except Exception as error:  # noqa: BLE001 (no new file may end the running agent)
            self.problem = f"the reload was refused, and the old settings run on: {error}"
            log.error("%s", self.problem)
            kind = type(error) if isinstance(error, GearwatchError) else GearwatchError
            outcome.set_exception(kind(self.problem))
        else:
            self.problem = None
            log.info("reloaded %s", self._path)
            outcome.set_result({})
        return_free_memory()
        systemd.ready()
        self._is_loading = False

    def _reload(self, running: Plan) -> None:
        earlier = {name: each.worker for name, each in self._pipeline.sensors.items()}
        plan = make_plan(self._config_after(running.config), running)
        try:
            _try_on({n: e.latest for n, e in earlier.items() if e.latest}, plan, running)
        except Exception:
            plan.discard(running)
            raise
        way_back = running.again_after(plan)
        self._hand_over(plan, is_trial=True)
        if refusal := self._refusal_of_new_sensors(earlier):
            self._hand_over(way_back)
            raise InputError(refusal)
        self._hand_over(plan)
        way_back.discard(plan)

    def _refusal_of_new_sensors(self, earlier: dict[str, Worker]) -> str | None:
        """A changed source can only be tried once the old one has let go of the device."""
        deadline = time.monotonic() + FIRST_ANSWER_S
        new = [e for name, e in self._pipeline.sensors.items() if e.worker is not earlier.get(name)]
        for sensor in new:
            while not sensor.has_answered and time.monotonic() < deadline:
                time.sleep(0.02)
            if sensor.worker.first_refusal:
                return f"sensor {sensor.name}: {sensor.worker.first_refusal}"
        return None

    def _config_after(self, running: MachineConfig) -> MachineConfig:
        if self._path is None:
            raise InputError("this agent was not started from a file")
        config = load_config(self._path)
        for key in ("machine", "state_dir"):
            if getattr(config, key) != getattr(running, key):
                raise InputError(f"`{key}` has changed, and that takes a restart")
        preload(config)
        return config

    def _hand_over(self, plan: Plan, *, is_trial: bool = False) -> None:
        done = threading.Event()
        self._inbox.post(partial(self._adopt, plan, is_trial=is_trial))
        self._inbox.post(done.set)
        done.wait()


def _try_on(readings: dict[str, Reading], plan: Plan, running: Plan) -> None:
    """Only a real reading shows that a new model needs a higher rate or another kind of frame."""
    for name, reading in readings.items():
        new, earlier = plan.setups.get(name), running.setups[name]
        if new and new.device == earlier.device and new is not earlier:
            with blamed_on(f"sensor {name}"):
                list(Stretch(new, is_live=False).push(new.share_of(reading), 0, is_stopped=False))
                if new.model and (failure := new.model.runtime.failure):
                    raise failure
