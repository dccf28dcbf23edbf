"""`gearwatch bench`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.build import CacheDir
from gearwatch.cli.options import BundlePath, Json, reads_files
from gearwatch.cli.terminal import say
from gearwatch_models.errors import GearwatchError

if TYPE_CHECKING:
    from gearwatch_calibration.precision.comparison import Comparison, Row
    from gearwatch_calibration.recordings.recording import ReadOptions


@reads_files(without=("counts", "config", "rpm"))
def bench(
    options: "ReadOptions",
    bundle: BundlePath,
    data: Annotated[
        Path | None, typer.Option(help="Labelled data on which to compare decisions with FP32's.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.01, max=600, help="For each timing.")] = 2,
    as_json: Json = False,
    cache_dir: CacheDir = None,
) -> None:
    """Time and check every runtime and precision on this machine."""
    from gearwatch_calibration.precision.comparison import compare
    from gearwatch_calibration.precision.data import all_features
    from gearwatch_models.bundle import load_bundle, require_network

    loaded = load_bundle(bundle)
    require_network(loaded, bundle)
    features = all_features(loaded, data, options) if data else None
    comparison = compare(loaded, features, seconds, cache_dir)
    manifest = loaded.manifest
    model = f"{loaded.model_id}, {manifest.network.name}, {manifest.origin.preset} preset"
    say(json.dumps({"model": model} | asdict(comparison)) if as_json else _page(model, comparison))
    if comparison.failures:
        raise typer.Exit(GearwatchError.exit_code)


def _page(model: str, comparison: "Comparison") -> str:
    """Markdown, to be pasted into a report."""
    rows = [_cells(row) for row in comparison.rows]
    widths = [max(len(title), *(len(row[title]) for row in rows)) for title in rows[0]]
    table = [list(rows[0]), ["-" * width for width in widths], *(row.values() for row in rows)]
    notes = {row.runtime: row.note for row in comparison.rows} | comparison.failures
    notes["TensorRT did not run"] = comparison.unavailable
    sections = [
        [f"- {name}: {text}" for name, text in ({"model": model} | comparison.versions).items()],
        [f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in table],
        [f"- {name}: {text}" for name, text in notes.items() if text],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _cells(row: "Row") -> dict[str, str]:
    from gearwatch_calibration.precision.comparison import BATCH

    cells = {
        "Runtime": row.runtime,
        "p50 ms": f"{row.single.p50_ms:.3f}",
        "p99 ms": f"{row.single.p99_ms:.3f}",
        "Calls": str(row.single.calls),
        f"Inputs/s by {BATCH}": f"{row.batched.rows_per_s:.0f}",
        "Off reference": f"{row.deviation:.4%}",
    }
    if agreement := row.agreement:
        cells[f"Same class, of {agreement.count}"] = f"{agreement.same_class:.2%}"
        cells["Same unknown"] = f"{agreement.same_unknown:.2%}"
    return cells
