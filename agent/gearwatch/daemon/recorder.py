"""Decides what goes into captures, snapshots and the history. The scribe's thread writes it."""

import json
import math
import secrets
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from weakref import WeakKeyDictionary

from gearwatch.alarms.alarm import Alarm
from gearwatch.config.machine import MachineConfig
from gearwatch.daemon.capture import About, Capture, Excerpt, save_excerpts
from gearwatch.daemon.desk import Desk
from gearwatch.memory import return_free_memory
from gearwatch.payloads import file_stamp
from gearwatch.pipeline.replays import replayed_channels
from gearwatch.pipeline.sensor import Sensor
from gearwatch.pipeline.setup import Setup
from gearwatch.store.archive import Archive
from gearwatch.store.history import ROW_S, History, Interval, Row
from gearwatch.store.scribe import Scribe
from gearwatch_models.manifest import Channel
from gearwatch_models.verdict import Indicators, State, Verdict

SNAPSHOT_EVERY_S, SNAPSHOT_S = 600, 2
EPISODE_GAP_S = 3600
_FIRST_SNAPSHOT_S = 10
_BATCH_S = 60
_MOST_SENSORS_CAPTURED = 8
_FAREWELL_S = 0.4

_Replayed = Callable[[], tuple[Channel, ...] | None]


class Recorder:
    def __init__(self, folder: Path, desk: Desk) -> None:
        self._desk = desk
        self._scribe, self._history = Scribe(), History(folder)
        self._captures, self._snapshots = (
            Archive(folder / "captures"),
            Archive(folder / "snapshots"),
        )
        self._sensors: list[Sensor] = []
        self._open: dict[str, tuple[Capture, bool]] = {}
        self._replayed: WeakKeyDictionary[Setup, _Replayed] = WeakKeyDictionary()
        self._intervals: dict[str, Interval] = {}
        self._rows: list[Row] = []
        self._era = secrets.token_hex(3)
        self._scribe.start()

    def configure(self, config: MachineConfig, sensors: list[Sensor]) -> None:
        if sensors != self._sensors:
            self._end_intervals()
            self._end_captures(lambda capture: not capture.is_within(sensors))
            self._snapshot_at_s = sensors[0].clock_s + _FIRST_SNAPSHOT_S
        self._config, self._sensors = config, sensors
        self._captures.max_bytes = config.captures.max_mb * 1e6
        self._snapshots.max_bytes = config.history.snapshots_mb * 1e6
        self._history.max_bytes = config.history.max_mb * 1e6
        before_s = config.captures.before_s if config.captures.max_mb else 0
        for sensor in sensors:
            sensor.tape.keep_s = (
                max(before_s, SNAPSHOT_S) + 2
            )  # a block may be ahead of its verdict

    def note(
        self, sensor: Sensor, unix_time: float, result: Verdict | Indicators, machine: State
    ) -> None:
        self._add_to_history(sensor, unix_time, result, machine)
        self._end_captures(Capture.follow)
        if sensor is self._sensors[0] and sensor.clock_s >= self._snapshot_at_s:
            self._snapshot_at_s = sensor.clock_s + SNAPSHOT_EVERY_S
            self._take_snapshot(unix_time)

    def capture(self, alarm: Alarm) -> None:
        settings = self._config.captures
        if not settings.max_mb:
            return
        assert alarm.event
        assert alarm.raised_at is not None
        ranked = sorted(
            self._sensors,
            key=lambda each: (each.name != alarm.sensor, each.config.type != "thermal"),
        )
        of_alarm = {"event": alarm.event, "alarm": alarm.id, "alarm_sensor": alarm.sensor}
        sensors = {each: self._about(each, **of_alarm) for each in ranked[:_MOST_SENSORS_CAPTURED]}
        condition = self._desk.panel.conditions[alarm.id]
        capture = Capture(sensors, condition, settings.before_s, settings.after_s)
        quiet_s = abs(alarm.raised_at - (alarm.cleared_at or -math.inf))
        self._open[alarm.event] = capture, quiet_s > EPISODE_GAP_S
        self._save_capture(alarm.event)  # at once too: an alarm is when somebody cuts the power

    def follow_clock(self) -> None:
        self._end_intervals()
        self._era = secrets.token_hex(3)

    def flush(self, then: Callable[[], object]) -> None:
        """Writes the finished rows now, and calls back on the scribe's thread."""
        self._write_rows()
        self._scribe.submit("history", then)

    def problems(self) -> dict[str, str | None]:
        return {"history": self._history.problem} | self._scribe.problems

    def counters(self) -> dict[str, int]:
        return {
            "captures_removed": self._captures.removed_count,
            "records_lost": self._scribe.lost_count + self._history.lost_count,
        }

    def close(self, *, is_urgent: bool) -> None:
        self._end_intervals()
        self._write_rows()  # first: it is quick, and a capture has been saved once already
        self._end_captures(lambda _: True)
        self._scribe.submit("history", self._history.close)
        self._scribe.finish(_FAREWELL_S if is_urgent else None)

    def _about(self, sensor: Sensor, **of_alarm: str | None) -> About:
        drivetrain, setup = self._config.drivetrain, sensor.setup
        if setup not in self._replayed:
            model = setup.model.bundle.manifest if setup.model else None
            self._replayed[setup] = cache(partial(replayed_channels, setup.config.source, model))
        notes = {
            "machine": self._config.machine,
            "sensor": sensor.name,
            "source": sensor.origin,
            "model": sensor.identity()["model"],
            "rpm": sensor.rpm,
            "tags": self._desk.tags,
            "geometry": drivetrain and drivetrain.model_dump(mode="json", exclude_defaults=True),
        }
        return About(notes | of_alarm, self._replayed[setup])

    def _add_to_history(
        self, sensor: Sensor, unix_time: float, result: Verdict | Indicators, machine: State
    ) -> None:
        start = int(unix_time // ROW_S * ROW_S)
        interval = self._intervals.get(sensor.name)
        if interval and not interval.start - ROW_S <= start <= interval.start:
            self._end_interval(sensor.name)
        interval = self._intervals.setdefault(sensor.name, Interval(start))
        if isinstance(result, Indicators):
            interval.add_values("", result.values)
        else:
            interval.add_verdict(result)
            interval.machine_state = max(interval.machine_state, machine)
        interval.in_maintenance |= self._desk.maintenance is not None
        if len(self._rows) >= len(self._sensors) * _BATCH_S // ROW_S:
            self._write_rows()

    def _end_interval(self, name: str) -> None:
        interval = self._intervals.pop(name)
        if values := interval.values(self._desk.tags):
            self._rows.append((interval.start, self._era, name, json.dumps(values)))

    def _end_intervals(self) -> None:
        for name in list(self._intervals):
            self._end_interval(name)

    def _write_rows(self) -> None:
        """Even with none, since some may wait from a write that failed."""
        self._scribe.submit("history", partial(self._history.append, self._rows))
        self._rows = []

    def _take_snapshot(self, unix_time: float) -> None:
        excerpts = []
        for sensor in self._sensors:
            pieces = sensor.tape.since(sensor.clock_s - max(SNAPSHOT_S, sensor.setup.interval_s))
            newest = pieces[-1:] if sensor.config.type == "thermal" else pieces
            excerpts += [Excerpt(newest, None, self._about(sensor))] if newest else []
        if excerpts:
            name = f"{file_stamp(unix_time)}-{secrets.token_hex(3)}"
            self._submit(self._snapshots, name, excerpts, first_of_episode=False)

    def _save_capture(self, event: str) -> None:
        capture, is_first = self._open[event]
        self._submit(self._captures, event, capture.excerpts(), first_of_episode=is_first)

    def _end_captures(self, is_over: Callable[[Capture], bool]) -> None:
        for event in [name for name, (capture, _) in self._open.items() if is_over(capture)]:
            self._save_capture(event)
            self._open.pop(event)[0].close()

    def _submit(
        self, archive: Archive, name: str, excerpts: list[Excerpt], *, first_of_episode: bool
    ) -> None:
        write = partial(save_excerpts, excerpts)
        job = partial(archive.store, name, write, first_of_episode=first_of_episode)
        if archive.max_bytes:  # 0 saves none, and removes none
            self._scribe.submit(archive.folder.name, job)
            self._scribe.submit("memory", return_free_memory)
