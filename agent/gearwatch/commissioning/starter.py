"""A machine's first YAML file, from the devices found and what the user has said."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from gearwatch.commissioning.next_steps import first_model_name
from gearwatch.commissioning.offers import Offer, as_yaml
from gearwatch.config.machine import MachineConfig
from gearwatch.config.yaml_tree import read_yaml
from gearwatch_models.errors import InputError

SIMULATOR = Offer({"type": "simulator"}, "a simulated gearbox", unit="g")
UNDECIDED = Offer({"type": "soundcard", "device": "choose one", "channels": [1]}, "none chosen")

_DRIVETRAIN = """\
drivetrain:
  stages:    # from the input on; also parallel: {driving_teeth: 29, driven_teeth: 100}
    - planetary: {sun_teeth: 20, planet_teeth: 40, ring_teeth: 100, planets: 3}
  bearings:
    input:
      geometry: {elements: 9, element_diameter: 7.94, pitch_diameter: 39.04}"""
_SPEED = "  speed: {rpm: [1200, 1800]}    # those that it runs at; or a tacho, or an MQTT topic"


@dataclass(frozen=True)
class Starter:
    machine: str
    mqtt: dict[str, Any]
    accelerometer: Offer
    camera: Offer | None
    others: list[Offer]

    def text(self) -> str:
        is_simulated = self.accelerometer.source["type"] == "simulator"
        lines = [
            "# One machine for gearwatch. Paths are relative to this file.",
            "# All keys are in docs/configuration.md. After an edit, run `gearwatch check` on it.",
            f"machine: {as_yaml(self.machine)}    # its topics are under gearwatch/<machine>/",
            f"mqtt: {as_yaml(self.mqtt)}",
            "# web: {port: 8420}    # a live page at http://127.0.0.1:8420/; see docs/page.md",
            "",
            "sensors:",
            *self._accelerometer(),
            *self._camera(),
            "",
            "# With the gears and bearings, an alarm names the part whose lines have risen.",
            *(
                _DRIVETRAIN.splitlines()
                if is_simulated
                else [f"# {line}" for line in (*_DRIVETRAIN.splitlines(), _SPEED)]
            ),
        ]
        return "\n".join(lines) + "\n"

    def config(self, folder: Path) -> MachineConfig:
        context = {"folder": folder, "needs_models": False}
        try:
            return MachineConfig.model_validate(
                read_yaml(self.text().encode()).data, context=context
            )
        except ValidationError as error:
            first = error.errors()[0]
            key = [part for part in first["loc"] if isinstance(part, str)][-1]
            raise InputError(f"{key}: {first['msg'].removeprefix('Value error, ')}") from None

    def _accelerometer(self) -> list[str]:
        chosen, source = self.accelerometer, self.accelerometer.source
        remarks = []
        if source["type"] == "simulator":
            remarks.append("To break it, add to the source: script: [{at_s: 20, fault: outer}]")
        elif source["device"] == UNDECIDED.source["device"]:
            remarks.append(
                "No device was chosen. Replace this source with one from `gearwatch devices`."
            )
        if source.get("iepe_channels") == []:
            remarks.append("An IEPE sensor gives only noise until its input is in `iepe_channels`.")
        if chosen.unit != "g" and "sensitivity_mv_g" not in source:
            remarks.append("For g and mm/s, add `sensitivity_mv_g` or run `gearwatch calibrate`.")
        return [
            "  housing:",
            "    type: vibration",
            f"    model: {self._model('housing')}    # `gearwatch baseline` writes it",
            *(f"    # {each}" for each in remarks),
            f"    {chosen.line}",
            *(f"    # or {each.line}" for each in self.others if not each.is_camera),
            "    # Passing a limit on an indicator is a fault too. With a scale: velocity_mm_s.",
            "    # limits: {kurtosis: 8, crest_factor: 10}",
        ]

    def _camera(self) -> list[str]:
        if not self.camera:
            return []
        return [
            "  camera:",
            "    type: thermal",
            "    required: false    # it is `settling` without a model and during each warm-up,",
            "                       # which must not hold back the machine's verdict",
            f"    # After `gearwatch train mspnet`, add model: {self._model('camera')}",
            f"    {self.camera.line}",
            *(f"    # or {each.line}" for each in self.others if each.is_camera),
        ]

    def _model(self, sensor: str) -> str:
        return as_yaml(first_model_name(self.machine, sensor))


def choose_accelerometer(offers: list[Offer], wanted: str | None) -> Offer:
    if wanted is not None:
        return _named(offers, wanted, "--device") or Offer(
            UNDECIDED.source | {"device": wanted}, "not plugged in, or held by another program"
        )
    real = [each for each in offers if not each.is_alias]
    likely = [each for each in real if each.is_for_measuring] or real
    return likely[0] if len(likely) == 1 else UNDECIDED


def choose_camera(offers: list[Offer], wanted: str | None) -> Offer | None:
    if wanted is None:
        radiometric = [each for each in offers if each.is_for_measuring]
        return radiometric[0] if len(radiometric) == 1 else None
    if wanted == "simulator":
        return SIMULATOR
    if found := None if wanted.isdecimal() else _named(offers, wanted, "--camera"):
        return found
    is_path = not wanted.isdecimal() and ":" not in wanted
    device = str(Path(wanted).absolute()) if is_path else wanted
    return Offer({"type": "camera", "device": device}, "as given")


def _named(offers: list[Offer], wanted: str, option: str) -> Offer | None:
    matches = [each for each in offers if each.source["device"] == wanted] or [
        each for each in offers if wanted.casefold() in each.source["device"].casefold()
    ]
    if len(matches) > 1:
        names = ", ".join(f"`{each.source['device']}`" for each in matches)
        raise InputError(f"{option} matches several devices: {names}. Give more of the name")
    return next(iter(matches), None)


def with_settings(
    offer: Offer,
    channels: list[int] | None,
    sensitivity_mv_g: float | None,
    full_scale_v: float | None,
    *,
    iepe: bool,
) -> Offer:
    if offer.unit == "g" and (sensitivity_mv_g or full_scale_v):
        raise InputError(
            "this sensor gives its own scale. Leave out --sensitivity and --full-scale"
        )
    if sensitivity_mv_g and not (full_scale_v or offer.unit):
        raise InputError(
            "on this input, --sensitivity needs --full-scale: the peak volts at which it clips. "
            "If you do not know them, leave both out and run `gearwatch calibrate`"
        )
    if iepe and offer.source["type"] != "daq":
        raise InputError("--iepe is for a DAQ, and none was chosen")
    given = {
        "channels": channels,
        "iepe_channels": (channels or [1]) if iepe else None,
        "sensitivity_mv_g": sensitivity_mv_g,
        "full_scale_v": full_scale_v,
    }
    settings = {key: value for key, value in given.items() if value is not None}
    return replace(offer, source=offer.source | settings)


def broker_settings(address: str) -> dict[str, Any]:
    try:
        parts = urlsplit(address if "://" in address else f"mqtt://{address}")
        is_plain = not (parts.username or parts.password or parts.path.strip("/") or parts.query)
        if parts.hostname and is_plain and parts.scheme in ("mqtt", "tcp", "mqtts"):
            tls = {"tls": "true"} if parts.scheme == "mqtts" else {}
            usual_port = 8883 if tls else 1883
            return {
                "host": parts.hostname,
                "port": usual_port if parts.port is None else parts.port,
                **tls,
            }
    except ValueError:
        pass
    raise InputError("--broker takes HOST or HOST:PORT. A login goes into the file, under `mqtt`")
