"""Where alarms, maintenance and tags change. Each change is on disk before it is told."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gearwatch.alarms.alarm import Act, Change, Period
from gearwatch.alarms.panel import Panel
from gearwatch.alarms.rules import Rule, rules_for
from gearwatch.config.machine import MAX_TAGS, MachineConfig
from gearwatch.payloads import utc_text
from gearwatch.store.journal import Journal, Kept, Maintenance, Tag, standing, tags_in_force
from gearwatch_models.errors import InputError

log = logging.getLogger(__name__)

_RETRY_S = 5.0


class Desk:
    def __init__(self, folder: Path, tell: Callable[[Change], None]) -> None:
        self.journal, self._tell = Journal(folder), tell
        self.maintenance: Maintenance | None = None
        self.panel = Panel()
        self.tags: dict[str, str] = {}
        self._given_tags: dict[str, Tag] = {}
        self._file_tags: dict[str, str] = {}
        self._lasting_rules: dict[str, Rule] = {}
        self._retry_at: float | None = None
        self._has_read = self._read()

    def configure(self, config: MachineConfig, *, is_trial: bool = False) -> None:
        """A trial may be taken back, so it changes no tag, and no rule that it finds."""
        self._config, self._is_trial, act = config, is_trial, Act(time.time())
        rules = [
            rule
            for name, sensor in config.sensors.items()
            for rule in rules_for(name, sensor, config.alarms)
        ]
        if not is_trial:
            self._lasting_rules = {rule.id: rule for rule in rules}
        changes = self.panel.configure([self._lasting_rules.get(e.id, e) for e in rules], act)
        if not is_trial:
            changes = self.panel.remove_those_without_a_rule(act) + changes
            self._file_tags = config.tags
            self._set_tags(self._given_tags)
        # Until the file has been read, an alarm that the broker holds as active may well be.
        self.commit([each for each in changes if self._has_read or each.what != "restated"])
        self.tick()

    def commit(self, changes: list[Change]) -> None:
        news = [change for change in changes if change.what != "restated"]
        for change in news:
            self.journal.enter(change.what, change.act, change.alarm)
        self._save()
        for change in changes:
            self._tell(change)
        for change in news:
            _log(change)

    def tick(self) -> None:
        now = time.time()
        if self.maintenance and not self.maintenance.period.covers(now):
            self.end_maintenance(Act(now))
        if changes := self.panel.expire(now):
            self.commit(changes)
        if self._retry_at and time.monotonic() >= self._retry_at:
            if not (self._has_read or self._is_trial) and self._read():
                self._has_read = True
                self.configure(self._config)
            self._save()

    def close(self) -> None:
        if self._retry_at:
            self._has_read = self._has_read or self._read()
            self._save()
        if self._retry_at:
            log.error("the latest alarms are not stored: %s", self.journal.problem)
        self.journal.close()

    def follow_clock(self, step_s: float) -> None:
        if work := self.maintenance:
            self.maintenance = replace(work, period=work.period.shifted(step_s))
        act = Act(time.time(), note=f"by {step_s:+.0f} s")
        self.journal.enter("clock set", act)
        self.commit(self.panel.follow_clock(step_s, act))

    def start_maintenance(self, seconds: float, act: Act) -> None:
        self.maintenance = Maintenance(Period(act.at, act.at + seconds), act.by, act.note)
        self._enter("maintenance started", act)
        self.commit(self.panel.suppress(act, is_suppressed=True))

    def end_maintenance(self, act: Act) -> None:
        if self.maintenance:
            self.maintenance = None
            self._enter("maintenance ended" if act.by else "maintenance expired", act)
            self.commit(self.panel.suppress(act, is_suppressed=False))

    def tag(self, tags: dict[str, str], act: Act) -> None:
        """An empty value removes its tag."""
        if sum(map(bool, (self.tags | tags).values())) > MAX_TAGS:
            raise InputError(f"that would make over {MAX_TAGS} tags, the limit")
        given = {name: Tag(text or None, self._file_tags.get(name)) for name, text in tags.items()}
        self._set_tags(self._given_tags | given)
        words = " ".join(f"{name}={text}" for name, text in tags.items())
        self._enter("tagged", replace(act, note=words))
        self._save()

    def maintenance_fields(self) -> dict[str, Any] | None:
        if not (work := self.maintenance):
            return None
        since, until = utc_text(work.period.since), utc_text(work.period.until)
        return {"since": since, "until": until, "by": work.by, "note": work.note}

    def _set_tags(self, given: dict[str, Tag]) -> None:
        self._given_tags = standing(given, self._file_tags)
        self.tags = tags_in_force(given, self._file_tags)

    def _enter(self, what: str, act: Act) -> None:
        self.journal.enter(what, act)
        log.info("%s%s", what, _signature(act))

    def _save(self) -> None:
        alarms = list(self.panel.alarms.values())
        kept = Kept(alarms, self.maintenance, self._given_tags)
        is_saved = self._has_read and self.journal.save(kept)
        self._retry_at = None if is_saved else time.monotonic() + _RETRY_S

    def _read(self) -> bool:
        """What has happened in this run is newer than the file."""
        if (kept := self.journal.load()) is None:
            return False
        self.maintenance = self.maintenance or kept.maintenance
        self._given_tags = kept.tags | self._given_tags
        newer = [each for each in self.panel.alarms.values() if each.event or each.shelved]
        self.panel = Panel([*kept.alarms, *newer], is_suppressed=self.maintenance is not None)
        return True


def _log(change: Change) -> None:
    alarm, is_news = change.alarm, change.what == "raised"
    finding = alarm.finding.get("label") or alarm.finding.get("reason")
    about = f": {finding}, event {alarm.event}" if is_news else _signature(change.act)
    log.log(
        logging.WARNING if is_news else logging.INFO, "alarm %s %s%s", alarm.id, change.what, about
    )


def _signature(act: Act) -> str:
    return (f" by {act.by}" if act.by else "") + (f": {act.note}" if act.note else "")
