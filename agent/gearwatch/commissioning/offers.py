"""The devices that were found, each as the `source` that would read it."""

import math
import re
from dataclasses import dataclass
from typing import Any

import yaml

from gearwatch.control.client import running_agents
from gearwatch.sources.devices import Devices
from gearwatch.sources.found import Camera, Daq, SoundInput
from gearwatch_models.errors import GearwatchError

# ALSA's names for whatever else is there, and a Jetson's internal audio channels.
_NO_DEVICE_OF_ITS_OWN = re.compile(
    r"(sys)?default|pulse|pipewire|jack|oss|front|dsnoop|spdif|iec958|lavrate|samplerate"
    r"|speex(rate)?|upmix|vdownmix|.*\bAPE\b.*"
)


@dataclass(frozen=True)
class Offer:
    source: dict[str, Any]
    about: str
    is_for_measuring: bool = False
    """Made for this job, unlike a microphone input or a webcam."""
    is_alias: bool = False
    unit: str | None = None
    """What the device itself says that its samples are in."""

    @property
    def is_camera(self) -> bool:
        return bool(self.source["type"] == "camera")

    @property
    def line(self) -> str:
        return f"source: {as_yaml(self.source)}"


def as_yaml(value: object) -> str:
    """On one line, whatever a text holds."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_yaml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if not isinstance(value, str):
        return f"{value:.10g}"
    if re.fullmatch(r"[A-Za-z][\w.-]*", value, re.ASCII) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', width=math.inf, allow_unicode=True).strip()


def offers_of(devices: Devices) -> dict[str, list[Offer]]:
    """By the source's `type`."""
    return {
        "soundcard": sorted(map(_sound_input, devices.sound_inputs), key=lambda e: e.is_alias),
        "daq": [*map(_daq, devices.daqs)],
        "camera": [*map(_camera, devices.cameras)],
    }


def held_devices() -> list[dict[str, str]]:
    """The sound cards and DAQs that running agents read, and which a search may therefore miss."""
    held = []
    for agent in running_agents()[0]:
        try:
            sources = agent.ask("sources")["sources"]
        except GearwatchError:
            continue  # it has just stopped
        held += [
            {
                "type": each["type"],
                "device": each["device"],
                "machine": agent.machine,
                "sensor": name,
            }
            for name, each in sources.items()
            if each["device"]
        ]
    return held


def _sound_input(card: SoundInput) -> Offer:
    rates = "/".join(f"{rate_hz / 1000:g}" for rate_hz in card.rates_hz) or "no usual"
    about = f"{card.channel_count} input(s) at {rates} kHz"
    unit = card.calibration.unit if card.calibration else None
    if card.calibration:
        scales = (f"{each:.3g} {unit}" if each else "?" for each in card.calibration.scales)
        about += f", calibrated: full scale {' and '.join(scales)}"
    if is_alias := bool(_NO_DEVICE_OF_ITS_OWN.fullmatch(card.device)):
        about = "no device of its own: it may lead elsewhere after a restart"
    source = {"type": "soundcard", "device": card.device, "channels": [1]}
    return Offer(source, about, bool(unit), is_alias, unit)


def _daq(daq: Daq) -> Offer:
    about = f"{daq.channel_count} input(s), up to {daq.max_rate_hz:g} Hz"
    about += "; list IEPE sensors' inputs in `iepe_channels`" * daq.has_iepe
    source = {"type": "daq", "device": daq.device, "channels": [1], "iepe_channels": []}
    return Offer(source, about, is_for_measuring=True, unit="V")


def _camera(camera: Camera) -> Offer:
    about = {
        "colour": "pictures without temperatures",
        "y16": "16-bit: for temperatures, give `format: y16` with its `scale_c` and `offset_c`",
    }.get(camera.format)
    source = {"type": "camera", "device": camera.device}
    if about:
        return Offer(source, about)
    return Offer(source | {"format": camera.format}, "temperatures", is_for_measuring=True)
