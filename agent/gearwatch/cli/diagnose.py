"""`gearwatch diagnose`."""

import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.options import (
    Runtime,
    RuntimeName,
    reads_files,
    require_writable,
    with_own_geometry,
    without_companions,
)
from gearwatch.cli.terminal import complain, say
from gearwatch.memory import loading_for_good
from gearwatch_models.errors import InputError

if TYPE_CHECKING:
    from gearwatch_calibration.diagnosis import Step
    from gearwatch_calibration.recordings.recording import ReadOptions
    from gearwatch_models.model import Model


@reads_files()
def diagnose(
    options: "ReadOptions",
    bundle: Annotated[Path, typer.Argument(help="The model.")],
    files: Annotated[list[Path], typer.Argument(help="Recordings, images, videos or folders.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON line for each window or frame.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="HTML", help="Also write a page with the timeline and spectra."),
    ] = None,
    warm: Annotated[
        bool,
        typer.Option("--warm", help="The frames show a warmed-up machine: do not wait for that."),
    ] = False,
    runtime: Runtime = RuntimeName["cpu"],
) -> None:
    """Give verdicts for files."""
    with loading_for_good():
        from gearwatch_calibration.chronicle.chronicle import Chronicle
        from gearwatch_calibration.diagnosis import Detail, steps_through, streams_of
        from gearwatch_models.model import open_model

    failed = False
    detail = Detail.INDICATORS if report else Detail.EVIDENCE if as_json else Detail.SOME_EVIDENCE
    with closing(open_model(bundle, runtime.value)) as model:
        if report:
            require_writable(report, ".html")
        if model.bundle.manifest.origin.simulated and not as_json:
            say("This model has only seen simulated data.")
        chronicle = Chronicle(model.bundle)
        for stream in streams_of(without_companions(files), model):
            try:
                own = with_own_geometry(options, stream[0])
                steps = steps_through(model, stream, own, detail, is_warm=warm)
                steps = chronicle.following(steps, own.drivetrain) if report else steps
                if as_json:
                    _print_lines(stream, steps, model)
                else:
                    _print_summary(stream, steps)
            except InputError as error:  # one bad file must not hide the verdicts of the rest
                complain(error)
                chronicle.note_failure(error)
                failed = True
    if report and chronicle.tally.count:
        from gearwatch_calibration.chronicle.report import write_report

        write_report(chronicle, bundle.name, report)
        if not as_json:
            say(f"Wrote {report}")
    if failed:
        raise typer.Exit(InputError.exit_code)


def _print_lines(stream: list[Path], steps: Iterable["Step"], model: "Model") -> None:
    from gearwatch.payloads import SCHEMA, model_fields
    from gearwatch_calibration.recordings.notes import is_simulated, read_notes

    notes = read_notes(stream[0])
    context = model_fields(model) | {
        "source": "simulated" if is_simulated(stream[0]) else "replay",
        "tags": notes.tags if notes else {},
    }
    for step in steps:
        for verdict in step.verdicts:
            offset_s = round(verdict.offset_s, 6)
            line = {"schema": SCHEMA, "file": str(step.path), "offset_s": offset_s}
            line |= verdict.fields() | context
            line.setdefault("rpm", None)
            print(json.dumps(line))


def _print_summary(stream: list[Path], steps: Iterable["Step"]) -> None:
    from gearwatch_calibration.evaluation.words import percent
    from gearwatch_calibration.tally import Tally

    tally = Tally()
    for step in steps:
        for verdict in step.verdicts:
            tally.add(step.path, verdict)
    name = f"{stream[0]} and {len(stream) - 1} more" if len(stream) > 1 else stream[0]
    say(f"{name}: {tally.count} verdict{'s' * (tally.count > 1)}")
    for kind, found in tally.findings():
        sure = f", confidence {found.confidence:.2f}" if kind.label else ""
        share = percent(found.count / tally.count)
        say(f"  {share:>6}  {kind}{sure}, first at {found.first_s:.1f} s")
        for change in found.evidence:
            say(f"{'':12}{change.text}")
        for bands in found.bands:
            say(f"{'':12}changed {bands}")
