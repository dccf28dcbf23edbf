"""`gearwatch evaluate`."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.options import BundlePath, Data, Json, reads_files, require_writable
from gearwatch.cli.terminal import say

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.recording import ReadOptions


@reads_files()
def evaluate(
    options: "ReadOptions",
    bundle: BundlePath,
    data: Data,
    report: Annotated[
        Path | None,
        typer.Option(help="The HTML page. Without --json, the default is BUNDLE-evaluation.html."),
    ] = None,
    as_json: Json = False,
    noise: Annotated[bool, typer.Option(help="Also try it with white noise added.")] = True,
) -> None:
    """Score a model on labelled data, and write a report."""
    from gearwatch_calibration.bundle_data import entries_for
    from gearwatch_calibration.evaluation.figures import figures
    from gearwatch_calibration.evaluation.trials import run_trials
    from gearwatch_calibration.evaluation.words import findings, warnings
    from gearwatch_models.model import open_model

    report = report or (None if as_json else Path(f"{bundle.stem}-evaluation.html"))
    with closing(open_model(bundle)) as model:
        entries = entries_for(model.bundle.manifest, data, model.bundle.model_id)
        if report:
            require_writable(report, ".html")
        trials = run_trials(model, entries, options, with_noise=noise)
        found = figures(model.bundle, list(trials))
    if report:
        from gearwatch_calibration.evaluation.report import write_report

        write_report(found, f"{bundle.name} on {data.absolute().name}", report)
    if as_json:
        say(json.dumps(found))
    else:
        rows = [f"{name:<22} {text}" for name, text in findings(found).items()]
        say("\n".join([*warnings(found), *rows, f"Wrote {report}"]))
