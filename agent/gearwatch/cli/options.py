"""Options that several commands have, above all those that read recordings."""

import math
from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from gearwatch_models.errors import InputError
from gearwatch_models.folders import make_writable_folder
from gearwatch_models.runtimes.choice import RUNTIMES

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.pictures import PictureOptions
    from gearwatch_calibration.recordings.recording import ReadOptions
    from gearwatch_models.thermal.cameras import RadiometricFormat


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("must be a number above 0")
    return value


Channels = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="Channels to read, by name or counted from 1: 2,3 or x,y."),
]
Rate = Annotated[
    float | None,
    typer.Option(
        metavar="HZ", callback=positive, help="Samples or frames a second, if not stated."
    ),
]
Scale = Annotated[
    float | None,
    typer.Option(
        metavar="G", callback=positive, help="Acceleration in g at a value of 1, if not stated."
    ),
]
Geometry = Annotated[
    Path | None,
    typer.Option(metavar="YAML", help="The machine's file, for its gears, bearings and speed."),
]
Rpm = Annotated[
    float | None,
    typer.Option(metavar="N", callback=positive, help="The input shaft's speed, if not stated."),
]
Counts = Annotated[
    str | None,
    typer.Option(
        metavar="KIND", help="What 16-bit frames hold: lepton, tc001, or SCALE,OFFSET in C."
    ),
]


class DecimalName(str, Enum):
    COMMA = "comma"
    POINT = "point"


Decimal = Annotated[
    DecimalName | None, typer.Option(help="The decimal mark of text files that do not show it.")
]


RuntimeName = Enum("RuntimeName", {name: name for name in RUNTIMES}, type=str)  # type: ignore[misc]
Runtime = Annotated[
    RuntimeName, typer.Option(help="A GPU's first use waits for an engine's build.")
]
BundlePath = Annotated[Path, typer.Argument(help="The model.")]
Data = Annotated[Path, typer.Argument(help="A folder with a subfolder per label, or a manifest.")]
Out = Annotated[Path, typer.Option(metavar="BUNDLE", help="The .gwm file to write.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


Command = Callable[..., None]


def read_options(
    channels: Channels = None,
    rate: Rate = None,
    scale: Scale = None,
    decimal: Decimal = None,
    counts: Counts = None,
    config: Geometry = None,
    rpm: Rpm = None,
) -> "ReadOptions":
    from gearwatch_calibration.recordings.recording import ReadOptions

    options = ReadOptions(_chosen(channels), rate, scale, picture_options(counts), rpm=rpm)
    options = replace(options, decimal=decimal.value if decimal else None)
    if config is None:
        return options
    from gearwatch.config.geometry import load_drivetrain

    if (section := load_drivetrain(config)) is None:
        return options
    tacho = section.speed.tacho if section.speed else None
    return replace(
        options, drivetrain=section.drivetrain(), tacho_channel=tacho.channel if tacho else None
    )


def reads_files(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Offers the options of `read_options`, and gives its result as the first argument."""
    shared = [p for p in signature(read_options).parameters.values() if p.name not in without]

    def with_options(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(read_options(**{each.name: given.pop(each.name) for each in shared}), **given)

        _, *own = signature(command).parameters.values()
        # Typer finds a command's options in these two.
        run.__signature__ = Signature([*own, *shared])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        return run

    return with_options


def without_companions(paths: list[Path]) -> list[Path]:
    """A shell's `FOLDER/*` also names the recordings' notes, and the folder's manifest."""
    from gearwatch_calibration.recordings.notes import notes_path
    from gearwatch_calibration.recordings.paths import MANIFEST_NAME, visible_children

    named = set(paths)
    companions = {notes_path(each) for each in named if each.name}
    for each in named:
        if each.name.lower() == MANIFEST_NAME and each.is_file():
            beside = set(visible_children(each.parent)) - {each}
            companions |= {each} if beside and beside <= named else set()
    return [each for each in paths if each not in companions]


def with_own_geometry(options: "ReadOptions", recording: Path) -> "ReadOptions":
    """That of its notes, unless --config gave one: the user may have corrected it since."""
    from gearwatch_calibration.recordings.notes import read_notes

    if options.drivetrain or not ((notes := read_notes(recording)) and notes.geometry):
        return options
    from gearwatch.config.geometry import noted_drivetrain

    return replace(options, drivetrain=noted_drivetrain(notes.geometry, recording).drivetrain())


def _chosen(channels: str | None) -> tuple[int | str, ...] | None:
    if channels is None:
        return None
    names = [name.strip() for name in channels.split(",")]
    chosen = tuple(int(name) if name.isdecimal() else name for name in names)
    if not all(chosen) or len(set(chosen)) < len(chosen):
        raise InputError(
            f"--channels {channels}: list each channel once, by name or counted from 1"
        )
    return chosen


def picture_options(counts: str | None) -> "PictureOptions":
    from gearwatch_calibration.recordings.pictures import PictureOptions

    if not counts or "," not in counts:
        return PictureOptions(cast("RadiometricFormat", counts.lower()) if counts else None)
    try:
        scale_c, offset_c = map(float, counts.split(","))
    except ValueError as error:
        raise InputError(f"--counts {counts}: give a scale and an offset: 0.04,-273.15") from error
    return PictureOptions("y16", scale_c, offset_c)


def require_writable(out: Path, suffix: str = ".gwm") -> None:
    """Before the work, so that a typo does not cost the result."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a {suffix} file to write")
    if out.exists() and out.suffix.lower() != suffix:
        raise InputError(f"that would overwrite {out}, which is not a {suffix} file")
    make_writable_folder(out.parent)
