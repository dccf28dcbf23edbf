"""`gearwatch build`."""

from pathlib import Path
from typing import Annotated

import typer

from gearwatch.cli.options import BundlePath
from gearwatch.cli.terminal import complain, say

CacheDir = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="For engines, instead of the folder that the agent uses."),
]


def build(bundle: BundlePath, cache_dir: CacheDir = None) -> None:
    """Build and check a model's TensorRT engines, so that the agent need not."""
    from gearwatch_models.bundle import load_bundle
    from gearwatch_models.runtimes.base import RuntimeFailedError
    from gearwatch_models.runtimes.gpu.candidate import candidate_of, precisions_of, runtime_name
    from gearwatch_models.runtimes.gpu.preparer import NoGpuError, Preparer

    loaded, failed = load_bundle(bundle), False
    if not loaded.manifest.has_network:  # not an error, so that a script may build every bundle
        say(f"{bundle} is a baseline, which needs no engine")
        return
    preparer = Preparer(cache_dir, retry_refused=True)
    for precision in precisions_of(loaded):
        name = runtime_name(precision)
        try:
            prepared = preparer.prepare(candidate_of(loaded, precision))
        except NoGpuError:
            raise
        except RuntimeFailedError as error:  # the agent steps down to the others, so go on
            complain(RuntimeFailedError(f"{name}: {error}"))
            failed = True
        else:
            say(f"{name}: {'built' if prepared.was_built else 'already built'}, and checked")
    say(f"Engines for {'; '.join(preparer.versions.values())} are in {preparer.cache_dir}")
    if failed:
        raise typer.Exit(RuntimeFailedError.exit_code)
