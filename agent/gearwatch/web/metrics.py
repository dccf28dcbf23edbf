"""Turns the last messages into Prometheus's series.

Labels hold only names from the configuration, the models or a fixed list, which bounds them.
"""

from collections.abc import Iterable
from typing import get_args

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from gearwatch.payloads import VERDICT_LIFE_S
from gearwatch.pipeline.health import HealthWord
from gearwatch.web.board import Board, Fields
from gearwatch_models.verdict import State

_CODES = ", ".join(f"{each.value} {each.word}" for each in State)
_HELP = {
    "agent_info": "The agent's version.",
    "verdict_age_seconds": "Since the machine's last verdict. Over 3, the agent is stuck.",
    "machine_state": "1 for the machine's present state.",
    "machine_state_code": f"{_CODES}.",
    "machine_all_clear": "1 while it is healthy, with no alarm, lost sensor, maintenance or twin.",
    "machine_confidence_ratio": "Of the label, while the machine is healthy or has a fault.",
    "machine_maintenance": "1 during work on the rig.",
    "machine_degraded": "1 while a sensor that is not required has no signal.",
    "machine_source_info": "Whether the signal is live, a replay or simulated.",
    "machine_speed_rpm": "Of the input shaft, where it is known.",
    "other_agent": "1 while another agent publishes under this machine's name.",
    "problem": "1 for each part of the agent that does not work.",
    "alarm_active": "1 while the alarm's condition stands.",
    "alarm_state": "1, with the alarm's present state.",
    "sensor_info": "The sensor's type, model and runtime.",
    "sensor_health": "1 for the sensor's own health, in the terms of NAMUR NE 107.",
    "sensor_state_code": f"{_CODES}.",
    "sensor_probability_ratio": "Of each label, in the last window or frame alone.",
    "sensor_novelty_ratio": "Of the last window or frame. Over 1 is unfamiliar.",
    "vibration_rms": "Of the last second.",
    "vibration_peak": "Of the last second.",
    "vibration_crest_factor": "Of the last second.",
    "vibration_kurtosis": "Of the last second.",
    "vibration_velocity_meters_per_second": "Velocity RMS.",
    "vibration_line_amplitude": "Of a shaft, gear or bearing line.",
    "vibration_sideband_ratio": "A stage's sidebands over its first mesh harmonic.",
    "vibration_fm4": "The highest FM4 among a stage's gears.",
    "thermal_mean_celsius": "Of the whole frame.",
    "thermal_max_celsius": "Of the whole frame.",
    "thermal_ambient_celsius": "The room's temperature, as the frame shows it.",
    "thermal_region_mean_celsius": "Of a named region.",
    "thermal_region_max_celsius": "Of a named region.",
    "thermal_region_rise_celsius": "A named region's mean over the room's.",
    "messages_waiting": "Not yet acknowledged by the broker.",
    "messages_unsaved": "Waiting, and only in memory.",
}
_COUNTER_HELP = "A counter of the status topic."


def exposition(board: Board) -> tuple[bytes, str]:
    """The body and its Content-Type header."""
    return generate_latest(_Scrape(board.copy())), CONTENT_TYPE_LATEST


class _Scrape(Collector):
    def __init__(self, board: Board) -> None:
        self._board = board
        self._families: dict[str, Metric] = {}

    def collect(self) -> Iterable[Metric]:
        if status := self._board.status:
            last, age_s = self._board.aged("verdict")
            verdict = last if status["online"] and age_s <= VERDICT_LIFE_S else None
            self._agent(status)
            self._add("verdict_age_seconds", age_s if last else None)
            self._machine(status, verdict)
            for name, sensor in status["sensors"].items():
                self._sensor(name, sensor, verdict and verdict["sensors"].get(name))
            for alarm in self._board.alarms():
                self._alarm(alarm)
        return self._families.values()

    def _agent(self, status: Fields) -> None:
        self._add("agent_info", 1, version=status["version"])
        self._add("machine_maintenance", status["maintenance"] is not None)
        self._add("other_agent", status.get("other_agent") is not None)
        for part in status["problems"]:
            self._add("problem", 1, part=part)
        for name, count in status["counters"].items():
            self._add(name if name in _HELP else f"{name}_total", count)

    def _machine(self, status: Fields, verdict: Fields | None) -> None:
        code = verdict["code"] if verdict else State.NO_SIGNAL
        self._add("machine_state_code", code)
        for state in State:
            self._add("machine_state", state == code, state=state.word)
        has_but = verdict and any(verdict[key] for key in ("alarms", "degraded", "maintenance"))
        is_clear = code == State.HEALTHY and not has_but and not status.get("other_agent")
        self._add("machine_all_clear", is_clear)
        if verdict:
            self._add("machine_confidence_ratio", verdict["confidence"], label=verdict["label"])
            self._add("machine_degraded", verdict["degraded"])
            self._add("machine_source_info", 1, source=verdict["source"])
            self._add("machine_speed_rpm", verdict["rpm"])

    def _alarm(self, alarm: Fields) -> None:
        labels = {key: alarm[key] for key in ("alarm", "sensor", "kind")}
        self._add("alarm_active", alarm["active"], **labels)
        self._add("alarm_state", 1, state=alarm["state"], **labels)

    def _sensor(self, name: str, status: Fields, decision: Fields | None) -> None:
        """The decision is from the machine's verdict, in which a silent sensor's has expired."""
        self._add(
            "sensor_info", 1, sensor=name, **{k: status[k] for k in ("type", "model", "runtime")}
        )
        for key, count in status["counters"].items():
            self._add(f"sensor_{key}_total", count, sensor=name)
        self._add(
            "sensor_state_code", decision["code"] if decision else State.NO_SIGNAL, sensor=name
        )
        if not decision:
            return
        for health in get_args(HealthWord):
            self._add("sensor_health", health == status["health"], sensor=name, health=health)
        verdict, verdict_age_s = self._board.aged(f"sensor/{name}/verdict")
        # After a reload it may be that of the sensor which had this name before.
        if not verdict or verdict["code"] != decision["code"] or verdict["code"] == State.NO_SIGNAL:
            return
        self._add("sensor_novelty_ratio", verdict.get("novelty"), sensor=name)
        for label, share in verdict.get("probabilities", {}).items():
            self._add("sensor_probability_ratio", share, sensor=name, label=label)
        # Held against the verdict, since a slow camera gives both only now and then.
        indicators, age_s = self._board.aged(f"sensor/{name}/indicators")
        if age_s <= verdict_age_s + VERDICT_LIFE_S:
            add = self._thermal if status["type"] == "thermal" else self._vibration
            add(name, indicators)

    def _vibration(self, sensor: str, indicators: Fields) -> None:
        for key, values in indicators.items():
            if isinstance(values, list) and key != "over_limit":
                name, factor, labels = _vibration_series(key, indicators["unit"])
                for channel, value in enumerate(values, 1):
                    scaled = value and value * factor
                    self._add(f"vibration_{name}", scaled, sensor=sensor, channel=channel, **labels)

    def _thermal(self, sensor: str, indicators: Fields) -> None:
        if indicators["unit"] != "C":
            return
        for key in ("mean", "max", "ambient"):
            self._add(f"thermal_{key}_celsius", indicators[key], sensor=sensor)
        for region, values in indicators["regions"].items():
            for key in ("mean", "max", "rise"):
                name = f"thermal_region_{key}_celsius"
                self._add(name, values[f"{key}_c"], sensor=sensor, region=region)

    def _add(self, name: str, value: float | None, /, **labels: object) -> None:
        """What is not known is left out."""
        if value is None:
            return
        if name not in self._families:
            stem = f"gearwatch_{name.removesuffix('_total')}"
            self._families[name] = (
                Metric(stem, _COUNTER_HELP, "counter")
                if name.endswith("_total")
                else Metric(stem, _HELP[name], "gauge")
            )
        labels = {"machine": self._board.status["machine"], **labels}
        texts = {key: str(each) for key, each in labels.items() if each is not None}
        self._families[name].add_sample(f"gearwatch_{name}", texts, float(value))


def _vibration_series(key: str, unit: str) -> tuple[str, float, dict[str, str]]:
    """An indicator's name, the factor to its base unit, and its labels."""
    if key in ("rms", "peak"):
        return key, 1, {"unit": unit}
    if key in ("crest_factor", "kurtosis"):
        return key, 1, {}
    if key == "velocity_mm_s":
        return "velocity_meters_per_second", 1e-3, {}
    for ratio in ("sideband_ratio", "fm4"):
        if key.endswith(f"_{ratio}"):
            return ratio, 1, {"stage": key.removesuffix(f"_{ratio}")}
    return "line_amplitude", 1, {"line": key, "unit": unit}
