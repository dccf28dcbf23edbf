"""The running agent. Its main thread takes each report through the alarms to the outputs."""

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from gearwatch.alarms.alarm import Change
from gearwatch.config.machine import MachineConfig
from gearwatch.control.server import ControlServer
from gearwatch.daemon import systemd
from gearwatch.daemon.announcer import Announcer, last_will
from gearwatch.daemon.commander import Commander
from gearwatch.daemon.desk import Desk
from gearwatch.daemon.head_start import HeadStart
from gearwatch.daemon.recorder import Recorder
from gearwatch.daemon.reloader import Reloader
from gearwatch.daemon.view import View
from gearwatch.daemon.watchdog import Watchdog
from gearwatch.logs import flush_repeats
from gearwatch.outputs.base import Context
from gearwatch.outputs.fan_out import FanOut
from gearwatch.outputs.table import preload
from gearwatch.pipeline.clock import WallClock
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.mailbox import End
from gearwatch.pipeline.pipeline import FIRST_ANSWER_S, Pipeline
from gearwatch.pipeline.plan import Plan, make_plan
from gearwatch.pipeline.sensor import Sensor
from gearwatch.pipeline.streams import SpectraAt
from gearwatch.pipeline.worker import Report
from gearwatch_models.errors import GearwatchError
from gearwatch_models.verdict import Indicators, Verdict

log = logging.getLogger(__name__)

_TICK_S, _TICK_WHILE_STARTING_S = 0.1, 0.02


class Agent:
    """Making one loads and checks everything; nothing is published until `run`."""

    def __init__(
        self, config: MachineConfig, path: Path | None = None, head_start: HeadStart | None = None
    ) -> None:
        """`path` is the file that a reload reads. The agent takes over the head start."""
        run, self._head_start = secrets.token_hex(3), head_start or HeadStart(config)
        folder = self._head_start.state_folder
        try:
            preload(config)
            self._plan = make_plan(config)
        except BaseException:
            self._head_start.close()
            raise
        self._inbox = Inbox()
        self._pipeline = Pipeline(
            self._inbox, lambda: self._output.is_congested, self._head_start.feeds
        )
        self._desk = Desk(folder, self._on_alarm)
        self._recorder = Recorder(folder, self._desk)
        self._watchdog = Watchdog(self._pipeline, lambda: self._output.progressed_at)
        view = View(
            self._inbox, self._pipeline, self._recorder, self._watchdog,
            lambda: self._output.is_connected,
        )  # fmt: skip
        will = last_will(config.machine, run)
        self._output: FanOut = FanOut(Context(config, run, folder, will, view))
        self._announcer = Announcer(
            config.machine, run, self._output, self._pipeline, self._desk, self._recorder,
            self._problems,
        )  # fmt: skip
        self._reloader = Reloader(path, self._inbox, self._pipeline, self._adopt)
        self._commander = Commander(
            self._inbox, self._desk, self._announcer, self._recorder, self._reloader, self._pipeline
        )
        file = str(path.resolve()) if path else None
        identity = {"machine": config.machine, "config": file, "state": str(folder)}
        self._control = ControlServer(folder, identity, self._commander.from_socket)
        self._wall_clock = WallClock()
        self._should_stop = self._should_reload = False
        self._ready_by: float | None = time.monotonic() + FIRST_ANSWER_S
        self._broken_recording: GearwatchError | None = None

    def stop(self) -> None:
        """Safe in a signal handler, and from any thread."""
        self._should_stop = True

    def reload(self) -> None:
        """Safe in a signal handler, and from any thread."""
        self._should_reload = True

    def run(self) -> None:
        """Until stopped, or until every source has ended and all is delivered."""
        farewell = "failed"
        with closing(self._head_start), self._output:
            try:
                self._control.start()
                self._adopt(self._plan)
                self._relay()
                farewell = "stopped" if self._should_stop else "the recordings have ended"
            finally:
                systemd.stopping()
                self._inbox.close()
                self._control.close()
                self._pipeline.close()
                self._announcer.status(offline_because=farewell)
                self._recorder.close(is_urgent=farewell != "the recordings have ended")
                self._desk.close()

    def _adopt(self, plan: Plan, *, is_trial: bool = False) -> None:
        """A trial changes the sensors and their rules, but nothing that could cost stored data."""
        lasting = self._plan.config if is_trial else plan.config
        self._plan = plan
        self._pipeline.adopt(plan)
        self._recorder.configure(lasting, list(self._pipeline.sensors.values()))
        if not is_trial:
            self._connect(lasting)
        self._announcer.status()
        self._desk.configure(plan.config, is_trial=is_trial)
        self._announcer.machine_news()
        self._pipeline.start()

    def _connect(self, config: MachineConfig) -> None:
        self._output.configure(config)
        topics: dict[str, Callable[[bytes], None]] = {}
        if config.mqtt.commands:
            topics[f"gearwatch/{config.machine}/command"] = self._commander.from_mqtt
        if speed := config.speed_topic:
            topics[speed.topic] = partial(self._pipeline.speed.hear, speed)
        self._output.listen(topics)

    def _problems(self) -> dict[str, str]:
        problems = {
            **self._output.problems(),
            "alarms": self._desk.journal.problem,
            **self._recorder.problems(),
            "commands": self._control.problem,
            "reload": self._reloader.problem,
            "speed": self._pipeline.speed.problem,
            "limits": self._desk.panel.problem,
        }
        return {part: why for part, why in problems.items() if why}

    def _relay(self) -> None:
        tick_at = 0.0
        while not self._should_stop:
            has_ended = all(each.has_ended for each in self._pipeline.sensors.values())
            if has_ended and not self._output.backlog:
                self._pipeline.require_workable()  # a short recording can end before any tick
                if self._broken_recording:
                    raise self._broken_recording
                return
            item = self._inbox.take(_TICK_S / 10 if has_ended else tick_at - time.monotonic())
            self._follow_wall_clock()
            if isinstance(item, Exception):
                raise item
            if isinstance(item, Report):
                self._take(item)
            elif item:
                item()
            if time.monotonic() >= tick_at:
                tick_at = time.monotonic() + (_TICK_WHILE_STARTING_S if self._ready_by else _TICK_S)
                self._tick(has_ended=has_ended)

    def _tick(self, *, has_ended: bool) -> None:
        self._watchdog.tick()
        has_answered = self._pipeline.has_answered  # first, or a refusal could come in between
        self._pipeline.require_workable()
        if self._ready_by and (has_answered or time.monotonic() > self._ready_by):
            self._ready_by = None
            systemd.ready()
        if self._should_reload:
            self._should_reload = False
            self._reloader.ask()
        if not self._ready_by:
            self._reloader.tick(self._plan)
        self._desk.tick()
        flush_repeats()
        if not has_ended:  # or new messages would keep the last from ever being delivered
            for sensor in self._pipeline.sensors.values():
                if report := sensor.overdue_report():
                    self._take(report)
            self._announcer.machine_news()

    def _take(self, report: Report) -> None:
        sensor = self._pipeline.sensors.get(report.worker.name)
        if sensor is None or sensor.worker is not report.worker:
            return  # a reload has replaced it
        as_analysed, report = report.result, sensor.unless_expired(report)
        sensor.hear(report)
        if isinstance(result := report.result, End):
            sensor.has_ended = True
            self._broken_recording = self._broken_recording or result.error
        elif isinstance(result, SpectraAt):
            self._announcer.spectra(sensor, report.unix_time, result.spectra)
        else:
            self._judge(sensor, report.unix_time, result, as_analysed)
        self._commander.pass_on(sensor, report)

    def _judge(
        self, sensor: Sensor, unix_time: float, result: Verdict | Indicators, as_analysed: object
    ) -> None:
        panel = self._desk.panel
        changes = panel.observe(
            sensor.name, result, sensor.clock_s, unix_time, sensor.setup.interval_s
        )
        if isinstance(result, Indicators):
            self._announcer.indicators(sensor, unix_time, result)
        else:
            before = sensor.decision.state
            if isinstance(as_analysed, Verdict) and panel.limits_passed(sensor.name):
                result = as_analysed  # that makes it a fault, which is told however late
            result = panel.heeding_limits(sensor.name, result)
            self._announcer.verdict(sensor, unix_time, result)
            if sensor.decision.state != before:
                self._pipeline.tell_cameras_of_a_stop()
            if sensor.name == self._plan.config.tacho_sensor:
                self._pipeline.speed.tell(sensor.rpm)
        if changes:
            self._desk.commit(changes)
        self._recorder.note(sensor, unix_time, result, self._announcer.machine_decision.state)

    def _on_alarm(self, change: Change) -> None:
        self._announcer.alarm(change)
        if change.what == "raised":
            self._recorder.capture(change.alarm)

    def _follow_wall_clock(self) -> None:
        if step_s := self._wall_clock.step_s():
            log.info("the clock was set by %+.0f s", step_s)
            self._desk.follow_clock(step_s)
            self._recorder.follow_clock()
