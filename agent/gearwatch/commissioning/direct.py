"""Reads a machine's devices as the agent would, but with no models, alarms or outputs."""

import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial

from gearwatch.config.machine import MachineConfig, SensorConfig
from gearwatch.control.news import News
from gearwatch.control.taps import news_of
from gearwatch.outputs.mqtt.link import Heard
from gearwatch.outputs.mqtt.listener import Relay
from gearwatch.outputs.mqtt.reader import Reader
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.mailbox import End
from gearwatch.pipeline.pipeline import Pipeline
from gearwatch.pipeline.plan import make_plan
from gearwatch.pipeline.replays import trained_on
from gearwatch.pipeline.speed import ToldSpeed
from gearwatch.pipeline.worker import Report
from gearwatch.sources.audio_file import AudioFileConfig
from gearwatch.store.folder import journal_of_a_stopped_agent
from gearwatch.store.journal import Journal, Kept, tags_in_force
from gearwatch_models.bundle import load_bundle
from gearwatch_models.errors import GearwatchError
from gearwatch_models.manifest import Manifest

_POLL_S = 0.1


def news_from_devices(
    config: MachineConfig, names: list[str]
) -> Generator[News | None, None, None]:
    """None while there is nothing new. One sensor's trouble does not stop the others."""
    sensors = {}
    for name, sensor in config.sensors.items():
        if name in names or name == config.tacho_sensor:
            try:
                bare = _bare(sensor)
                bare.source.make_source()
                sensors[name] = bare
            except GearwatchError as error:
                yield News(name, loss=str(error), is_last=True)
    has_lost_tacho = config.tacho and config.tacho_sensor not in sensors
    drivetrain = None if has_lost_tacho else config.drivetrain
    config = config.model_copy(
        update={"sensors": sensors, "drivetrain": drivetrain, "tags": _tags_as_last_given(config)}
    )

    inbox, ended = Inbox(), threading.Event()
    pipeline, plan = Pipeline(inbox, is_congested=lambda: False), make_plan(config)
    pipeline.adopt(plan)
    try:
        pipeline.start()
        if config.speed_topic:
            work = (config, pipeline.speed, ended)
            threading.Thread(target=_follow_speed, args=work, daemon=True).start()
        while True:
            item = inbox.take(_POLL_S)
            if isinstance(item, Exception):
                raise item
            yield _heard(item, pipeline, config) if isinstance(item, Report) else None
    finally:
        ended.set()
        inbox.close()
        pipeline.close()


def replayed_to(sensor: SensorConfig) -> Manifest | None:
    """Of the model, if the source is a file, whose channels it may choose."""
    if sensor.model and isinstance(sensor.source, AudioFileConfig):
        with suppress(GearwatchError):  # then no model chooses the channels
            return load_bundle(sensor.model).manifest
    return None


def _tags_as_last_given(config: MachineConfig) -> dict[str, str]:
    """Those that the agent will start with."""
    if not (folder := journal_of_a_stopped_agent(config)):
        return config.tags
    with closing(Journal(folder)) as journal:
        return tags_in_force((journal.load() or Kept()).tags, config.tags)


def _bare(sensor: SensorConfig) -> SensorConfig:
    source = sensor.source
    if isinstance(source, AudioFileConfig):
        source = source.for_model(trained_on(replayed_to(sensor)))
    limits = "limits" if sensor.type == "vibration" else "regions"
    return sensor.model_copy(update={"model": None, "source": source, limits: {}})


def _heard(report: Report, pipeline: Pipeline, config: MachineConfig) -> News:
    sensor = pipeline.sensors[report.worker.name]
    sensor.hear(report)
    sensor.has_ended = isinstance(report.result, End)
    if sensor.name == config.tacho_sensor:
        pipeline.speed.tell(sensor.rpm)
    return news_of(sensor, report, config.tags)


def _follow_speed(config: MachineConfig, speed: ToldSpeed, ended: threading.Event) -> None:
    topic, relay = config.speed_topic, Relay()
    assert topic
    with closing(Reader(config.mqtt, "speed", [topic.topic], hears_retained=False)) as reader:
        while not ended.is_set():
            for event in reader.news(_POLL_S):
                if isinstance(event, Heard):
                    relay.pass_on(event, partial(speed.hear, topic), time.monotonic())
