"""`gearwatch record`."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.live import Config, listen_and_show, load_machine
from gearwatch.cli.options import positive
from gearwatch.cli.terminal import say
from gearwatch_models.errors import GearwatchError, InputError
from gearwatch_models.folders import make_writable_folder
from gearwatch_models.labels import HEALTHY

if TYPE_CHECKING:
    from gearwatch.commissioning.recorder import Recorder
    from gearwatch.config.machine import MachineConfig

log = logging.getLogger(__name__)


def record(
    config: Config,
    label: Annotated[str, typer.Option(metavar="NAME", help="`healthy`, or the fault's name.")],
    out: Annotated[Path, typer.Option(metavar="DATA", help="The data set's folder.")],
    seconds: Annotated[
        float, typer.Option(min=1, callback=positive, help="Ctrl-C ends it early, and keeps it.")
    ] = 60,
    sensor: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this one. May be repeated.")
    ] = None,
    rpm: Annotated[
        float | None, typer.Option(callback=positive, help="In place of the measured speed.")
    ] = None,
    condition: Annotated[
        str | None, typer.Option(metavar="TEXT", help="By default the speed and the tag `load`.")
    ] = None,
    assembly: Annotated[
        str | None, typer.Option(metavar="TEXT", help="This build of the rig. By default that tag.")
    ] = None,
) -> None:
    """Record labelled data for `baseline`, `train` and `enroll`, also while the agent runs."""
    from gearwatch.commissioning.data_set import DataSet, Labelling
    from gearwatch.commissioning.listening import agent_for, chosen_sensors
    from gearwatch.commissioning.next_steps import set_of
    from gearwatch.commissioning.recorder import Recorder

    machine, labelling = load_machine(config), Labelling(label, rpm, condition, assembly)
    recorders = {}
    for name in chosen_sensors(machine, sensor):
        folder = set_of(machine, out, name)
        _require_one_layout(out, is_by_sensor=folder != out)
        data = DataSet(folder, labelling)
        make_writable_folder(folder)
        recorders[name] = Recorder(name, machine, data, seconds, _tell)
    accelerometers = [each for each in recorders.values() if each.config.type == "vibration"]
    for each in recorders.values():
        if accelerometers and each.config.type == "thermal":
            each.speed_from = accelerometers[0]
    with ExitStack() as at_the_end:
        for each in recorders.values():
            at_the_end.callback(each.finish)
        listen_and_show(
            machine, agent_for(machine, config), recorders, seconds, max(10, seconds / 100)
        )

    failures = []
    for name, each in recorders.items():
        if (trouble := each.trouble()) and (sensor or each.config.required):
            failures.append(f"{name}: {trouble}")
        elif remark := trouble or each.remark():
            log.warning("%s: %s", name, remark)
    if failures:
        raise GearwatchError("\n".join(failures))
    _say_what_is_next(machine, config, out, [each for each in recorders.values() if each.filed_s])


def _tell(path: Path, seconds: float) -> None:
    say(f"Wrote {path} ({seconds:.1f} s)")


def _require_one_layout(data: Path, *, is_by_sensor: bool) -> None:
    from gearwatch.commissioning.next_steps import BY_SENSOR

    names = {each.name for each in data.glob("[!.]*") if each.is_dir()}
    if names - {BY_SENSOR} if is_by_sensor else BY_SENSOR in names:
        raise InputError(
            f"{data} holds the data of a machine with other sensors than this one. "
            "Give another --out"
        )


def _say_what_is_next(
    machine: "MachineConfig", path: Path, data: Path, recorders: list["Recorder"]
) -> None:
    from gearwatch.commissioning.next_steps import learning

    commands = []
    for each in recorders:
        labels, is_camera = each.data.labels(), each.config.type == "thermal"
        if len(labels) > 1:
            network = "mspnet" if is_camera else "ect"
            commands.append(learning(machine, path, data, each.name, "train", network))
        elif labels == {HEALTHY} and not is_camera:
            commands.append(learning(machine, path, data, each.name, "baseline"))
    if commands:
        say("\n".join(["Record the other speeds and loads too, then:", *commands]))
