"""YAML files as people type them, and mistakes that an editor should point at."""

import re
import textwrap

import yaml

from gearwatch.commissioning import starter
from gearwatch.commissioning.offers import Offer
from tests.support.manual import PAGES
from tests.support.needs import REPOSITORY

_SENSOR = "sensors: {housing: {type: vibration, source: {type: soundcard, device: card}}}\n"
LOOSELY_TYPED = """\
machine: 007
runtime: cpu
mqtt: {host: 10.0.0.7, port: "1883", protocol: 5, tls: no, commands: On, outbox_mb: 2_000}
tags: {load: 2, oil: no, part: 1.50, date: 2027-01-02, new: true}
alarms: {fault: {latch: 1, on_delay_s: 1e1}, lost: {off_delay_s: .5}}
captures: {max_mb: 1_000.5}
drivetrain:
  speed: {rpm: 1800}
  stages: [{name: 1, parallel: {driving_teeth: 29.0, driven_teeth: +100}}]
sensors:
  1:
    type: vibration
    source: &card {type: soundcard, device: 333, channels: 1, scale_g: [2, 2]}
    limits: {rms: "2", 1_mesh: 0.5, input_shaft: 1}
  b:
    type: vibration
    required: False
    source:
      <<: *card
      channels: [2, "3"]
  c:
    type: vibration
    source: {type: command, run: [arecord, -r, 48000, true], rate_hz: 48000, format: int16}
  d:
    type: vibration
    source: {type: daq, device: 01234567, iepe_channels: []}
  e:
    type: thermal
    source: {type: camera, device: 0, format: lepton}
    regions: {gears: {box: [0, 0, .5, 1], limits: {max_c: -5}}}
"""
MISTAKES = [
    ("commands: On", "comands: On"),
    ("commands: On", "commands: maybe"),
    ('port: "1883"', "port: 70000"),
    ('port: "1883"', "port: 18.5"),
    ("on_delay_s: 1e1", "on_delay_s: 10s"),
    ("runtime: cpu", "runtime: gpu"),
    ("runtime: cpu", "runtime: cpu\nstate_dir:"),
    ("machine: 007", "name: 007"),
    ("type: thermal", "type: termal"),
    ("type: daq", "type: dac"),
    ("format: lepton", "fromat: lepton"),
    ("format: int16", "format: s16"),
    ("iepe_channels: []", "iepe_channels: [0]"),
    ("iepe_channels: []", "iepe_channels: all"),
    ('rms: "2"', "rsm: 2"),
    ("max_c: -5", "max: -5"),
]


def _starters():
    card = Offer({"type": "soundcard", "device": "333", "channels": [1]}, "a card")
    daq = Offer({"type": "daq", "device": "0123", "channels": [1], "iepe_channels": []}, "a DAQ")
    camera = Offer({"type": "camera", "device": "0"}, "a camera")
    for sensor, seeing in (starter.SIMULATOR, starter.SIMULATOR), (card, camera), (daq, None):
        mqtt = starter.broker_settings("mqtts://broker.local")
        yield starter.Starter("1", mqtt, sensor, seeing, []).text()


def _fragments(page):
    """Code blocks, and the sources and speeds that tables show."""
    text = page.read_text()
    yield from re.findall(r"(?s)```yaml\n(.*?)```", text)
    for each in re.findall(r"\| `(\{\w+: .*?\})` \|", text):
        yield (
            f"source: {each}\n" if each.startswith("{type:") else f"drivetrain: {{speed: {each}}}\n"
        )


def from_the_docs():
    """A part of a file is given the rest."""
    for page in PAGES:
        for text in _fragments(page):
            text = textwrap.dedent(text)
            keys = set(yaml.safe_load(text))
            if "source" in keys:
                kind = "thermal" if re.search("type: (camera|thermal)", text) else "vibration"
                text = ("" if "type" in keys else f"type: {kind}\n") + text
                text, keys = "sensors:\n  one:\n" + textwrap.indent(text, "    "), {"sensors"}
            yield (
                "machine: rig\n" * ("machine" not in keys)
                + _SENSOR * ("sensors" not in keys)
                + text
            )


def sound_files():
    examples = [path.read_text() for path in sorted((REPOSITORY / "examples").glob("*.yaml"))]
    return [LOOSELY_TYPED, *_starters(), *from_the_docs(), *examples]


def mistaken_files():
    return [LOOSELY_TYPED.replace(*each) for each in MISTAKES]
