"""`gearwatch train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.inspect import save_and_describe
from gearwatch.cli.options import Counts, Data, Out, picture_options, reads_files, require_writable
from gearwatch_models.errors import GearwatchError, InputError

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.recording import ReadOptions

app = typer.Typer(no_args_is_help=True, help="Train a model on labelled data.")

_BOX = "LEFT,TOP,RIGHT,BOTTOM"


class Preset(str, Enum):
    DEFAULT = "default"
    PAPER = "paper"


PresetOption = Annotated[
    Preset, typer.Option(help="`paper` is the network and recipe as published.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="Instead of the preset's number.")]


@app.command()
@reads_files(without=("counts",))
def ect(
    options: "ReadOptions",
    data: Data,
    out: Out,
    preset: PresetOption = Preset.DEFAULT,
    seed: Seed = 0,
    epochs: Epochs = None,
    model_rate: Annotated[int, typer.Option(min=100, max=200_000, help="In Hz.")] = 5120,
    window: Annotated[int, typer.Option(min=512, max=16384, help="In samples.")] = 2048,
    hop: Annotated[int, typer.Option(min=32, help="Samples from one window to the next.")] = 1024,
) -> None:
    """The vibration model, from labelled recordings."""
    require_writable(out)
    with _training_libraries():
        from gearwatch.cli.progress import training_progress
        from gearwatch_calibration.examples.runs import Framing
        from gearwatch_calibration.training.ect import train_ect
        from gearwatch_calibration.training.recipe import Job

    job, framing = Job(data, preset.value, seed, epochs), Framing(model_rate, window, hop)
    with training_progress() as progress:
        bundle = train_ect(job, options, framing, progress)
    save_and_describe(bundle, out)


@app.command()
def mspnet(
    data: Data,
    out: Out,
    preset: PresetOption = Preset.DEFAULT,
    seed: Seed = 0,
    epochs: Epochs = None,
    counts: Counts = None,
    region: Annotated[
        str | None,
        typer.Option(metavar=_BOX, help="What to look at, in shares of the picture from 0 to 1."),
    ] = None,
    ambient: Annotated[
        str | None,
        typer.Option(metavar=_BOX, help="A part of a radiometric picture that shows the room."),
    ] = None,
) -> None:
    """The thermal model, from images or videos."""
    require_writable(out)
    with _training_libraries():
        from gearwatch.cli.progress import training_progress
        from gearwatch_calibration.training.mspnet import train_mspnet
        from gearwatch_calibration.training.recipe import Job
        from gearwatch_models.manifest import Crop

    crop = Crop(region=_box("--region", region), ambient=_box("--ambient", ambient))
    job = Job(data, preset.value, seed, epochs)
    with training_progress() as progress:
        bundle = train_mspnet(job, crop, picture_options(counts), progress)
    save_and_describe(bundle, out)


def _box(option: str, text: str | None) -> tuple[float, ...] | None:
    from gearwatch_models.thermal.regions import checked_box

    try:
        return checked_box(tuple(map(float, text.split(",")))) if text else None
    except ValueError as error:
        raise InputError(f"{option} {text}: {error}") from error


@contextmanager
def _training_libraries() -> Iterator[None]:
    try:
        import onnx  # noqa: F401 (torch would ask for it only once training is over)

        yield
    except ImportError as error:
        raise GearwatchError(
            f"training needs torch and onnx ({error}). In gearwatch's folder, run: "
            "pip install '.[train]'"
        ) from error
