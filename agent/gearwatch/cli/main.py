"""The table of commands, and the one place where errors become messages and exit codes."""

import logging
import os
import re
import sys
import threading
from contextlib import suppress
from typing import Annotated

import typer

from gearwatch import __version__
from gearwatch.cli import (
    alarms,
    baseline,
    bench,
    build,
    calibrate,
    check,
    demo,
    devices,
    diagnose,
    dismiss,
    enroll,
    evaluate,
    export,
    init,
    inspect,
    quantize,
    record,
    run,
    running,
    schema,
    simulate,
    train,
    watch,
)
from gearwatch.cli.terminal import HarmlessFormatter, complain
from gearwatch_models.errors import GearwatchError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    devices.devices, init.init, check.check, calibrate.calibrate, record.record, schema.schema,
    run.run, watch.watch, alarms.alarms, dismiss.dismiss, running.maintenance, running.tag,
    running.reload, export.export,
    diagnose.diagnose, inspect.inspect, simulate.simulate, baseline.baseline, enroll.enroll,
    evaluate.evaluate, quantize.quantize, build.build, bench.bench,
):  # fmt: skip
    # The whole first sentence, which the list of commands would cut short.
    app.command(short_help=re.split(r"(?<=\.)\s", command.__doc__ or "")[0])(command)
app.add_typer(train.app, name="train")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gearwatch {__version__}")
        raise typer.Exit


@app.callback()
def _prepare(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Gearbox fault verdicts from vibration and IR images, published over MQTT."""
    if context.invoked_subcommand != "train":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on our small arrays a pool only spins
    handler = logging.StreamHandler()
    handler.setFormatter(HarmlessFormatter("%(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    for package in ("gearwatch", "gearwatch_calibration", "gearwatch_models"):
        logging.getLogger(package).setLevel(logging.INFO)


def main() -> None:
    try:
        app(prog_name="gearwatch")
    except (GearwatchError, OSError) as error:
        complain(error)
        _exit(getattr(error, "exit_code", 1))
    except SystemExit as ending:
        _exit(int(ending.code or 0))


def _exit(code: int) -> None:
    # A thread that returns from a native call while Python shuts down aborts the process.
    if threading.active_count() > 1:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)
    sys.exit(code)
