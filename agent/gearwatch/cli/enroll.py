"""`gearwatch enroll`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.inspect import save_and_describe
from gearwatch.cli.options import Out, reads_files, require_writable, without_companions
from gearwatch.cli.terminal import say
from gearwatch_models.errors import InputError

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.recording import ReadOptions


@reads_files()
def enroll(
    options: "ReadOptions",
    bundle: Annotated[Path, typer.Argument(help="The model. It is left as it is.")],
    files: Annotated[list[Path], typer.Argument(help="5 s of signal or 5 frames, or more.")],
    label: Annotated[str, typer.Option(help="A new class, or a known one at a new load.")],
    out: Out,
    sure: Annotated[
        bool,
        typer.Option("--sure", help="It is healthy, though it reads or is labelled as a fault."),
    ] = False,
) -> None:
    """Add a class, or more examples of one, without training."""
    from gearwatch_calibration.enrolment.enrolling import enrol
    from gearwatch_calibration.examples.cautions import training_advice
    from gearwatch_models.bundle import load_bundle

    loaded = load_bundle(bundle)
    if out.exists() and out.samefile(bundle):
        raise InputError(f"--out must not be {bundle}: the old model is kept, to go back to")
    require_writable(out)
    grown = enrol(loaded, without_companions(files), label, options, is_sure=sure)
    save_and_describe(grown, out)
    if advice := training_advice(grown.manifest):
        say(advice)
