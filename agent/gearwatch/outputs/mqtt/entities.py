"""A machine as a Home Assistant device, whose entities read the ordinary topics."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from gearwatch import __version__
from gearwatch.config.machine import MachineConfig, SensorConfig
from gearwatch.payloads import VERDICT_LIFE_S
from gearwatch_models.verdict import State

Entity = dict[str, Any]

_INDICATORS_GRACE_S = 4
_NEW_NUMBER_EVERY_S = 30
# Home Assistant's own `unknown` means that there is no value.
_STATES = [each.word.replace("unknown", "unfamiliar") for each in State]
_LONGEST_STATE = 255
# Expiry counts from a verdict's arrival, so it misses one that was held up on the way.
_PRELUDE = (
    "{% set v = value_json %}"
    f"{{% set stale = (now().timestamp() - as_timestamp(v.time)) | abs > {VERDICT_LIFE_S} %}}"
    "{% set standing = v.alarms.values() | reject('in', ['shelved', 'suppressed']) | list %}"
)
_NOTES = (
    "'late, or a clock is wrong' if stale",
    "'alarms' if v.alarms",
    "'degraded' if v.degraded",
    "'maintenance' if v.maintenance",
    "v.source if v.source != 'live'",
)


def discovery_topic(config: MachineConfig) -> str:
    """A name with characters that Home Assistant refuses is hashed, behind another prefix."""
    if re.fullmatch(r"[A-Za-z0-9_-]+", config.machine):
        object_id = f"gearwatch_{config.machine}"
    else:
        object_id = f"gearwatch-{hashlib.sha256(config.machine.encode()).hexdigest()[:16]}"
    return f"{config.mqtt.home_assistant_prefix}/device/{object_id}/config"


def device_of(config: MachineConfig) -> dict[str, Any]:
    root = f"gearwatch/{config.machine}"
    entities = dict(_machine_entities(config, root))
    for name, sensor in config.sensors.items():
        entities |= {f"sensor/{name}/{key}": e for key, e in _sensor_entities(name, sensor, root)}
    return {
        "device": {"identifiers": [root], "name": config.machine, "model": "gearwatch"},
        "origin": {"name": "gearwatch", "sw_version": __version__},
        "availability_topic": f"{root}/status",
        "availability_template": "{{ 'online' if value_json.online else 'offline' }}",
        "state_topic": f"{root}/verdict",
        "components": {
            # Expiry also covers an agent that is connected but has stopped judging.
            key: {"platform": "sensor", "expire_after": VERDICT_LIFE_S}
            | {"unique_id": f"{root}/{key}", **entity}
            for key, entity in entities.items()
        },
    }


def _machine_entities(config: MachineConfig, root: str) -> Iterator[tuple[str, Entity]]:
    yield "state", _state("State", "v.code")
    yield "problem", {
        "platform": "binary_sensor",
        "name": "Problem",
        "device_class": "problem",
        "value_template": f"{_PRELUDE}{{{{ 'ON' if v.code >= {State.UNKNOWN.value} or standing"
        " else 'OFF' if v.state == 'healthy' and not"
        " (stale or v.alarms or v.degraded or v.maintenance) else none }}",
    }  # fmt: skip
    # The state comes first, so that no label can pass for one of Home Assistant's own words.
    yield "finding", {
        "name": "Finding",
        "value_template": f"{_PRELUDE}{{% set notes = [{', '.join(_NOTES)}] | select | list %}}"
        f"{{{{ ([{_word('v.code')}, v.label if v.state == 'fault', v.reason] | select | join(': ')"
        " ~ (' (' ~ notes | join(', ') ~ ')' if notes else ''))"
        f" | truncate({_LONGEST_STATE}, true, '…', 0) }}}}",
    }  # fmt: skip
    yield "alarms", {
        "name": "Unacknowledged alarms",
        "value_template": "{{ value_json.alarms.values() | select('eq', 'unacknowledged')"
        " | list | count }}",
        "json_attributes_topic": f"{root}/verdict",
        "json_attributes_template": "{{ {'alarms': value_json.alarms} | tojson }}",
    }  # fmt: skip
    yield "maintenance", {
        "platform": "binary_sensor",
        "name": "Maintenance",
        "value_template": "{{ 'ON' if value_json.maintenance else 'OFF' }}",
    }  # fmt: skip
    if config.drivetrain:
        yield "speed", _number("Speed", "value_json.rpm", "rpm", interval_s=1)


def _sensor_entities(name: str, sensor: SensorConfig, root: str) -> Iterator[tuple[str, Entity]]:
    yield "state", _state(f"{name} state", f"v.sensors.get({_quoted(name)}, {{}}).code")
    rate_hz = 1 if sensor.type == "vibration" else min(sensor.source.rate_hz or 1, 1)
    interval_s = 1 / (rate_hz * (getattr(sensor.source, "speed", 1) or 1))
    for key, title, value, unit in _measurements(sensor):
        entity = _number(f"{name} {title}", value, unit, interval_s)
        entity["state_topic"] = f"{root}/sensor/{name}/indicators"
        entity["expire_after"] = math.ceil(interval_s) + _INDICATORS_GRACE_S
        yield key, entity | ({"device_class": "temperature"} if unit == "°C" else {})


def _measurements(sensor: SensorConfig) -> Iterator[tuple[str, str, str, str | None]]:
    """Each one's key, title, expression and unit."""
    if sensor.type == "vibration":
        yield "rms", "RMS", f"{_highest('rms')} if value_json.unit == 'g' else none", "g"
        yield "velocity_mm_s", "velocity", _highest("velocity_mm_s"), "mm/s"
        yield "kurtosis", "kurtosis", _highest("kurtosis"), None
    elif getattr(sensor.source, "format", None) != "colour":
        yield "max", "hottest spot", "value_json.get('max')", "°C"
        for region in sensor.regions:
            value = f"value_json.get('regions', {{}}).get({_quoted(region)}, {{}}).get('max_c')"
            yield f"regions/{region}/max_c", f"{region} hottest spot", value, "°C"


def _state(name: str, code: str) -> Entity:
    template, options = f"{_PRELUDE}{{{{ {_word(code)} }}}}", [*_STATES, "stale"]
    return {"name": name, "device_class": "enum", "options": options, "value_template": template}


def _word(code: str) -> str:
    """A finding shows whatever its time."""
    is_void = f"stale and ({code} or 0) < {State.UNKNOWN.value}"
    return f"('stale' if {is_void} else {dict(enumerate(_STATES))}.get({code}))"


def _number(name: str, value: str, unit: str | None, interval_s: float) -> Entity:
    """The recorder writes a row for each change, so a value is held, unless it comes or goes."""
    every = math.ceil(_NEW_NUMBER_EVERY_S / interval_s)
    is_held = f"new and this.state | float(0) and value_json.seq % {every}"
    return {
        "name": name,
        "state_class": "measurement",
        "value_template": f"{{% set new = {value} %}}{{{{ this.state if {is_held} else new }}}}",
    } | ({"unit_of_measurement": unit} if unit else {})


def _highest(key: str) -> str:
    return f"(value_json.get('{key}', []) | reject('none') | max | default(none))"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
