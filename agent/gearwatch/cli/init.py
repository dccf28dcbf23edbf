"""`gearwatch init`."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from gearwatch.cli.terminal import say
from gearwatch_models.errors import InputError

_NONE_FOUND = (
    "None was found: plug it in and see `gearwatch devices`. "
    "Without hardware, delete that file and run `init --simulator`"
)


def init(
    path: Annotated[
        Path | None, typer.Argument(help="The file to write. By default <machine>.yaml.")
    ] = None,
    machine: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the file's name, or rig1.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Part of a sound card's or DAQ's name.")
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="LIST", help="Its inputs, counted from 1: 1,2.")
    ] = None,
    sensitivity: Annotated[
        float | None, typer.Option(metavar="MV_G", help="The accelerometer's, in mV/g.")
    ] = None,
    full_scale: Annotated[
        float | None, typer.Option(metavar="V", help="Peak volts at which a sound card clips.")
    ] = None,
    iepe: Annotated[bool, typer.Option("--iepe", help="Power a DAQ's chosen inputs.")] = False,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Part of its name, a URL, or `simulator`.")
    ] = None,
    broker: Annotated[
        str, typer.Option(metavar="HOST[:PORT]", help="The MQTT broker.")
    ] = "localhost",
    simulator: Annotated[
        bool, typer.Option("--simulator", help="A simulated gearbox in place of a device.")
    ] = False,
) -> None:
    """Write a commented starter file from the devices that are plugged in."""
    from gearwatch.commissioning import starter
    from gearwatch.commissioning.next_steps import NEXT, command, way_to_run
    from gearwatch.commissioning.offers import Offer, offers_of
    from gearwatch.sources.devices import list_devices

    if machine is None:
        machine = re.sub(r"[^\w.-]+", "-", path.stem if path else "").strip(".-")[:64] or "rig1"
    if simulator and device is not None:
        raise InputError("give --simulator or --device, not both")
    mqtt = starter.broker_settings(broker)
    offers: dict[str, list[Offer]] = {"soundcard": [], "daq": [], "camera": []}
    problems: list[str] = []
    if not simulator or camera not in (None, "simulator"):
        found = list_devices()
        offers, problems = offers_of(found), found.problems["soundcard"]
    inputs = [] if simulator else offers["soundcard"] + offers["daq"]
    chosen = starter.SIMULATOR if simulator else starter.choose_accelerometer(inputs, device)
    seeing = starter.choose_camera(offers["camera"], camera)
    others = [e for e in inputs + offers["camera"] if e not in (chosen, seeing) and not e.is_alias]
    settled = starter.with_settings(chosen, _numbers(channels), sensitivity, full_scale, iepe=iepe)
    file = starter.Starter(machine, mqtt, settled, seeing, others)
    path = path or Path(f"{machine}.yaml")
    config = file.config(path.absolute().parent)
    _create(path, file.text(), is_secret=bool(re.search("[@?]", camera or "")))

    say(f"Wrote {path}")
    if chosen is starter.UNDECIDED:
        say(f"housing: no device is the obvious one. Put a `source` into {path}")
        lines = [each.line for each in others if not each.is_camera] or [_NONE_FOUND, *problems]
        say("\n".join(f"  {line}" for line in lines))
    else:
        say(f"housing: {chosen.source.get('device', 'simulator')} ({chosen.about})")
    if seeing:
        say(f"camera: {seeing.about}")
    elif offers["camera"]:
        say("No camera is the obvious one: see `gearwatch devices`, and --camera")
    say("\n".join([NEXT, command("check", path), *way_to_run(config, path)]))


def _numbers(channels: str | None) -> list[int] | None:
    try:
        return None if channels is None else [int(each) for each in channels.split(",")]
    except ValueError:
        raise InputError(f"--channels {channels}: give numbers counted from 1, as in 1,2") from None


def _create(path: Path, text: str, *, is_secret: bool) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is left as it is. Name another file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if is_secret else 0o666, exist_ok=False)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
