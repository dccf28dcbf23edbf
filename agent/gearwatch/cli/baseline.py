"""`gearwatch baseline`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.inspect import save_and_describe
from gearwatch.cli.options import Out, reads_files, require_writable, without_companions

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.recording import ReadOptions


@reads_files(without=("counts",))
def baseline(
    options: "ReadOptions",
    files: Annotated[
        list[Path],
        typer.Argument(help="Healthy recordings or folders of them. Of DATA, the healthy part."),
    ],
    out: Out,
    model_rate: Annotated[
        int | None,
        typer.Option(metavar="HZ", min=100, max=200_000, help="Instead of the recordings' own."),
    ] = None,
    sure: Annotated[
        bool, typer.Option("--sure", help="All are healthy, though some look like a fault.")
    ] = False,
) -> None:
    """Learn a vibration model from healthy recordings alone, in seconds."""
    from gearwatch_calibration.baseline.learning import learn_baseline

    require_writable(out)
    bundle = learn_baseline(without_companions(files), options, model_rate, is_sure=sure)
    save_and_describe(bundle, out)
