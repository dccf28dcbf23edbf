"""The threads that read and analyse. A new plan replaces only those that it must."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from gearwatch.pipeline.feed import Feed
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.machine_verdict import is_stopped
from gearwatch.pipeline.plan import Plan
from gearwatch.pipeline.sensor import Sensor
from gearwatch.pipeline.speed import ToldSpeed
from gearwatch.pipeline.worker import Worker
from gearwatch.sources.table import SourceConfig
from gearwatch_models.errors import blamed_on

log = logging.getLogger(__name__)

FIRST_ANSWER_S = 10.0
"""How long a start or a reload waits to hear whether the sources take their settings."""
_THREADS_END_S = 1.0
_MOST_LEAD_S = 3.0


class Pipeline:
    def __init__(self, inbox: Inbox, is_congested: Callable[[], bool]) -> None:
        self.sensors: dict[str, Sensor] = {}
        self.speed = ToldSpeed()
        self._inbox, self._is_congested = inbox, is_congested
        self._plan: Plan | None = None
        self._first_workers: list[Worker] = []
        self._feeds: dict[SourceConfig, Feed] = {}
        self._threads: dict[Feed | Worker, threading.Thread] = {}

    def adopt(self, plan: Plan) -> None:
        """Nothing new runs before `start`."""
        earlier, self._plan = self._plan, plan
        feeds = {
            device: self._feeds.get(device) or Feed(source)
            for device, source in plan.sources.items()
        }
        sensors = {}
        for name, setup in plan.setups.items():
            if earlier and name in earlier.setups and setup.continues(earlier.setups[name]):
                sensor = sensors[name] = self.sensors[name]
                if setup is not earlier.setups[name]:
                    sensor.worker.swap(setup)
            else:
                feed = feeds[setup.device]
                worker = Worker(name, setup, self.speed, is_live=feed.source.origin == "live")
                sensor = sensors[name] = Sensor(worker, setup, feed)
                sensor.has_ended = feed.progressed_at is None
            sensor.config = plan.config.sensors[name]
            model = setup.model
            if model and model.bundle.manifest.origin.simulated and sensor.origin != "simulated":
                log.warning("%s: its model has only seen simulated data", name)
        for feed in feeds.values():
            feed.mailboxes = [each.worker.mailbox for each in sensors.values() if each.feed is feed]
        self._retire(keep=[*feeds.values(), *(each.worker for each in sensors.values())])
        self.sensors, self._feeds = sensors, feeds
        self._first_workers = [] if earlier else [each.worker for each in sensors.values()]
        self.tell_cameras_of_a_stop()

    def start(self) -> None:
        self._threads = {
            part: thread for part, thread in self._threads.items() if self._is_needed(part, thread)
        }
        retired = [
            thread
            for part, thread in self._threads.items()
            if isinstance(part, Feed) and part not in self._feeds.values()
        ]
        for sensor in self.sensors.values():
            work = partial(sensor.worker.run, self._inbox.post, sensor.feed.turns)
            self._start(sensor.worker, sensor.name, work)
        for feed in self._feeds.values():
            names = ", ".join(each.name for each in self.sensors.values() if each.feed is feed)
            self._start(feed, names, partial(self._read, feed, retired))

    @property
    def has_answered(self) -> bool:
        return all(each.has_answered for each in self.sensors.values())

    def stalled(self, limit_s: float) -> str | None:
        """A sensor whose threads have not moved for this long. A lost device is no stall."""
        oldest = time.monotonic() - limit_s
        for sensor in self.sensors.values():
            stamps = (sensor.worker.busy_since, sensor.feed.progressed_at)
            if any(stamp is not None and stamp < oldest for stamp in stamps):
                return sensor.name
        return None

    def tell_cameras_of_a_stop(self) -> None:
        shaking = [each.voice for each in self.sensors.values() if each.config.type == "vibration"]
        has_stopped = is_stopped(shaking)
        for sensor in self.sensors.values():
            sensor.worker.machine_is_stopped = has_stopped

    def require_workable(self) -> None:
        """Settings that a device refuses end only a start, when somebody is there to fix them."""
        unanswered = [each for each in self._first_workers if not each.has_answered]
        for worker in self._first_workers:
            if worker.first_refusal:
                with blamed_on(f"sensor {worker.name}"):
                    raise worker.first_refusal
        self._first_workers = unanswered
        # Not the sensors' own setups, which lag: a model closed by a reload may say it failed.
        for name, setup in self._plan.setups.items() if self._plan else ():
            if setup.model and (failure := setup.model.runtime.failure):
                with blamed_on(f"sensor {name}"):
                    raise failure

    def close(self) -> None:
        self._retire(keep=[])
        deadline = time.monotonic() + _THREADS_END_S
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))
        for name, setup in self._plan.setups.items() if self._plan else ():
            if self.sensors[name].worker not in self._threads:
                setup.close()

    def _retire(self, keep: list[Feed | Worker]) -> None:
        for feed in self._feeds.values():
            if feed not in keep:
                feed.stop()
        for sensor in self.sensors.values():
            if sensor.worker not in keep:
                sensor.worker.mailbox.close()

    def _is_needed(self, part: Feed | Worker, thread: threading.Thread) -> bool:
        return thread.is_alive() or part in self._feeds.values()

    def _read(self, feed: Feed, retired: list[threading.Thread]) -> None:
        for thread in retired:  # one of them may still hold the device
            thread.join(_THREADS_END_S)
        feed.run(lambda: self._is_congested() or self._is_ahead(feed))

    def _is_ahead(self, feed: Feed) -> bool:
        """Recordings at full speed keep step, so that a camera hears of a stop in time."""
        racing = [e for e in self.sensors.values() if getattr(e.config.source, "speed", None) == 0]
        return any(each.feed is feed for each in racing) and any(
            feed.played_s > each.clock_s + each.setup.interval_s + _MOST_LEAD_S
            for each in racing
            if each.feed is not feed and not each.has_ended
        )

    def _start(self, part: Feed | Worker, sensor_names: str, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                with blamed_on(f"sensor {sensor_names}"):
                    work()
            except Exception as error:  # noqa: BLE001 (raised again in the main thread)
                self._inbox.post(error)

        if part not in self._threads:
            self._threads[part] = threading.Thread(target=guarded, name=sensor_names, daemon=True)
            self._threads[part].start()
