"""What the page is told of the present."""

import time

import numpy as np

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.base import AgentView
from gearwatch.sources.base import SampleBlock
from gearwatch.web import pictures
from gearwatch.web.board import Board, Fields

_WAVEFORM_S = 0.5
_TELLING_FIELDS = ("evidence", "changed_bands", "changed_envelope_bands", "model_data")
_HEADLINE_KEYS = ("unit", "rms", "velocity_mm_s", "zone", "max")


def overview(board: Board, config: MachineConfig, agent: AgentView) -> Fields:
    """Small enough to be asked for twice a second, with any number of sensors."""
    (verdict, age_s), status = board.aged("verdict"), board.status
    sensors = []
    for name, said in verdict["sensors"].items() if verdict else ():
        window, indicators = board.of_sensor(name, "verdict"), board.of_sensor(name, "indicators")
        sensors.append(
            {
                "name": name,
                "said": said | {key: window[key] for key in _TELLING_FIELDS if key in window},
                "status": status.get("sensors", {}).get(name, {}),
                "indicators": {key: indicators.get(key) for key in _HEADLINE_KEYS},
            }
        )
    return {
        "machine": config.machine,
        "now": time.time(),
        "age_s": age_s if verdict else None,
        "verdict": verdict | {"sensors": None} if verdict else None,
        "sensors": sensors,
        "alarms": [each for each in board.alarms() if each["state"] != "normal"],
        "status": status | {"sensors": None},
        "has_broker": agent.has_broker,
    }


def detail(
    board: Board, config: MachineConfig, agent: AgentView, name: str, channel: int
) -> Fields:
    """One sensor's signal or frame. It waits for the main thread, and computes."""
    sensor, pieces = config.sensors[name], agent.readings(name, pictures.SPECTRUM_S + 0.1)
    verdict = board.of_sensor(name, "verdict")
    indicators = board.of_sensor(name, "indicators")
    fields: Fields = {"type": sensor.type, "verdict": verdict, "indicators": indicators}
    if sensor.type == "thermal":
        boxes = [{"name": key, "box": each.box} for key, each in sensor.regions.items()]
        fields |= {"regions": boxes, "ambient": sensor.ambient}
        fields["frame_rate_hz"] = sensor.source.rate_hz
    if not pieces:
        return fields
    newest = pieces[-1].reading
    if not isinstance(newest, SampleBlock):
        return fields | {"picture": pictures.picture(newest), "frame_time": pieces[-1].unix_time}
    rate_hz, scale_g = newest.signal.rate_hz, newest.signal.scale_g
    channel = min(channel, newest.signal.channel_count - 1)
    samples = np.concatenate([each.values[:, channel] for each in pieces])
    return fields | {
        "channel": channel,
        "channel_count": newest.signal.channel_count,
        "waveform": pictures.waveform(samples[-round(_WAVEFORM_S * rate_hz) :], rate_hz, scale_g),
        "spectra": pictures.spectra(
            samples, rate_hz, scale_g, config.drivetrain, verdict.get("rpm")
        ),
    }
