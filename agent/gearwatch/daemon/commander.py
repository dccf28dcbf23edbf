"""Carries out commands from the socket and from MQTT, on the main thread."""

import time
from concurrent.futures import Future
from concurrent.futures import TimeoutError as FutureTimeoutError
from functools import partial
from typing import Any

from gearwatch.alarms.alarm import Act
from gearwatch.control import commands
from gearwatch.control.commands import Command, parse_command
from gearwatch.control.server import Answer, Stream
from gearwatch.control.taps import Taps, described, news_of
from gearwatch.daemon.announcer import Announcer
from gearwatch.daemon.desk import Desk
from gearwatch.daemon.recorder import Recorder
from gearwatch.daemon.reloader import Outcome, Reloader
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.pipeline import Pipeline
from gearwatch.pipeline.sensor import Sensor
from gearwatch.pipeline.worker import Report
from gearwatch_models.errors import GearwatchError

_PATIENCE_S = 120


class Commander:
    def __init__(
        self,
        inbox: Inbox,
        desk: Desk,
        announcer: Announcer,
        recorder: Recorder,
        reloader: Reloader,
        pipeline: Pipeline,
    ) -> None:
        self._inbox, self._desk, self._announcer = inbox, desk, announcer
        self._recorder, self._reloader, self._pipeline = recorder, reloader, pipeline
        self._taps = Taps()

    def pass_on(self, sensor: Sensor, report: Report) -> None:
        """To the clients that listen, once the report has been acted on."""
        if self._taps.are_open:
            self._taps.offer(news_of(sensor, report, self._desk.tags), sensor)

    def from_socket(self, command: Command, user: str) -> Answer | Stream:
        """On a client's thread."""
        if isinstance(command, commands.Listen):
            return self._taps.stream(command.sensors)
        by = f"{command.by} ({user})" if command.by not in (None, user) else user
        started: Future[Outcome] = Future()
        self._inbox.post(lambda: started.set_result(self._obey(command, by)))
        try:
            return started.result(_PATIENCE_S).result(_PATIENCE_S)
        except FutureTimeoutError as error:
            raise GearwatchError("the agent is too busy to answer") from error

    def from_mqtt(self, payload: bytes) -> None:
        """On the output's thread."""
        self._inbox.offer(partial(self._obey_and_reply, payload))

    def _obey_and_reply(self, payload: bytes) -> None:
        reply: dict[str, Any] = {"id": None, "command": None, "ok": True, "error": None}
        try:
            command = parse_command(payload, is_remote=True)
            reply |= {"id": command.id, "command": command.command}
            self._obey(command, f"{command.by} (MQTT)" if command.by else "MQTT").result()
        except GearwatchError as error:
            reply |= {"ok": False, "error": str(error)}
        self._announcer.reply(reply)

    def _obey(self, command: Command, by: str) -> Outcome:
        outcome: Outcome = Future()
        if command.command == "reload":
            return self._reloader.ask()
        if command.command == "flush":
            self._recorder.flush(partial(outcome.set_result, {}))
        elif command.command == "sources":
            sensors = self._pipeline.sensors
            outcome.set_result(
                {"sources": {n: described(e.config.source) for n, e in sensors.items()}}
            )
        elif isinstance(command, commands.ReadLog):
            outcome.set_result({"log": self._desk.journal.latest(command.count)})
        else:
            try:
                self._change(command, Act(time.time(), by, command.note))
            except GearwatchError as error:
                outcome.set_exception(error)
            else:
                self._announcer.machine_news()
                outcome.set_result(self._state())
        return outcome

    def _change(self, command: Command, act: Act) -> None:
        desk = self._desk
        match command:
            case commands.OnAlarm(command=verb, alarm=alarm):
                desk.commit(getattr(desk.panel, verb)(alarm, act))
            case commands.Shelve(alarm=alarm, seconds=seconds):
                desk.commit(desk.panel.shelve(alarm, seconds, act))
            case commands.SetMaintenance(seconds=0):
                desk.end_maintenance(act)
            case commands.SetMaintenance(seconds=seconds):
                desk.start_maintenance(seconds, act)
            case commands.SetTags(tags=tags):
                desk.tag(tags, act)

    def _state(self) -> dict[str, Any]:
        panel = self._desk.panel
        return {
            "verdict": self._announcer.machine_decision.fields(),
            "alarms": [e.fields(is_suppressed=panel.is_suppressed) for e in panel.alarms.values()],
            "tags": self._desk.tags,
            "status": self._announcer.status_fields(),
            "has_broker": self._announcer.has_broker,
        }
