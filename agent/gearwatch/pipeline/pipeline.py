"""The running feeds and sensors. A new plan replaces only those that it must."""

import logging
import time
from collections.abc import Callable
from functools import partial

from gearwatch.pipeline.feed import Feed
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.machine_verdict import is_stopped
from gearwatch.pipeline.plan import Plan
from gearwatch.pipeline.sensor import Sensor
from gearwatch.pipeline.setup import Setup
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
    def __init__(
        self,
        inbox: Inbox,
        is_congested: Callable[[], bool],
        feeds: dict[SourceConfig, Feed] | None = None,
    ) -> None:
        """`feeds` have been started ahead of the first plan."""
        self.sensors: dict[str, Sensor] = {}
        self.speed = ToldSpeed()
        self._inbox, self._is_congested = inbox, is_congested
        self._setups: dict[str, Setup] = {}
        self._first_workers: list[Worker] = []
        self._feeds = feeds or {}
        self._retired: list[Feed] = []

    def adopt(self, plan: Plan) -> None:
        """Nothing new runs before `start`."""
        earlier, self._setups = self._setups, plan.setups
        feeds = {
            device: self._feeds.get(device) or Feed(source)
            for device, source in plan.sources.items()
        }
        sensors = {}
        for name, setup in plan.setups.items():
            if name in earlier and setup.continues(earlier[name]):
                sensor = sensors[name] = self.sensors[name]
                if setup is not earlier[name]:
                    sensor.worker.swap(setup)
            else:
                feed = feeds[setup.device]
                worker = Worker(name, setup, self.speed, is_live=feed.source.origin == "live")
                sensor = sensors[name] = Sensor(worker, setup, feed)
                sensor.has_ended = feed.progressed_at is None
            sensor.config = plan.config.sensors[name]
            model = setup.model
            is_make_believe = model and model.bundle.manifest.origin.simulated
            if is_make_believe and sensor.origin != "simulated" and setup is not earlier.get(name):
                log.warning("%s: its model has only seen simulated data", name)
        for feed in feeds.values():
            feed.must_wait = partial(self._must_wait, feed)
            feed.serve([each.worker.mailbox for each in sensors.values() if each.feed is feed])
        self._retire(keep=[*feeds.values(), *(each.worker for each in sensors.values())])
        self.sensors, self._feeds = sensors, feeds
        self._first_workers = [] if earlier else [each.worker for each in sensors.values()]
        self.tell_cameras_of_a_stop()

    def start(self) -> None:
        for sensor in self.sensors.values():
            sensor.worker.start(self._inbox.post, sensor.feed.turns)
        for feed in self._feeds.values():
            feed.start(after=self._retired)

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
        for name, setup in self._setups.items():
            if setup.model and (failure := setup.model.runtime.failure):
                with blamed_on(f"sensor {name}"):
                    raise failure

    def close(self) -> None:
        self._retire(keep=[])
        deadline = time.monotonic() + _THREADS_END_S
        for feed in self._retired:
            feed.join(deadline - time.monotonic())
        for sensor in self.sensors.values():
            sensor.worker.join(deadline - time.monotonic())

    def _retire(self, keep: list[Feed | Worker]) -> None:
        old = [*self._retired, *(each for each in self._feeds.values() if each not in keep)]
        self._retired = [each for each in old if each.progressed_at is not None]
        for feed in self._retired:
            feed.stop()
        for sensor in self.sensors.values():
            if sensor.worker not in keep:
                sensor.worker.stop()

    def _must_wait(self, feed: Feed) -> bool:
        return self._is_congested() or self._is_ahead(feed)

    def _is_ahead(self, feed: Feed) -> bool:
        """Recordings at full speed keep step, so that a camera hears of a stop in time."""
        racing = [e for e in self.sensors.values() if getattr(e.config.source, "speed", None) == 0]
        return any(each.feed is feed for each in racing) and any(
            feed.played_s > each.clock_s + each.setup.interval_s + _MOST_LEAD_S
            for each in racing
            if each.feed is not feed and not each.has_ended
        )
