"""`gearwatch watch`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from gearwatch.cli.signals import until_termination
from gearwatch_models.errors import InputError

_NEEDS_SOMEBODY = 3  # 1 is a failure of `watch` itself


def watch(
    config: Annotated[
        Path | None, typer.Argument(help="A YAML file, of which the `mqtt` section is read.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="The broker. [default: localhost]")] = None,
    port: Annotated[int | None, typer.Option(help="[default: 1883; with TLS, 8883]")] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Encrypt, and verify the broker.")] = False,
    ca_file: Annotated[Path | None, typer.Option(help="The authorities to trust.")] = None,
    cert_file: Annotated[Path | None, typer.Option(help="A client certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(help="Its key.")] = None,
    username: Annotated[str | None, typer.Option(help="Who to log in as.")] = None,
    password_file: Annotated[Path | None, typer.Option(help="Holds the password.")] = None,
    password_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="A variable that holds the password.")
    ] = None,
    once: Annotated[
        bool,
        typer.Option("--once", help="Listen for 3 s and print. Exit 3 if any machine is amiss."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON a row.")] = False,
) -> None:
    """Show every machine on a broker, worst first."""
    go_on = until_termination()
    from gearwatch.cli.watch_views import show_changes, show_once, show_table
    from gearwatch.fleet.broker import broker_of_file, broker_of_options
    from gearwatch.fleet.watcher import Watcher

    options = {
        "host": host, "port": port, "tls": tls or None, "ca_file": ca_file, "cert_file": cert_file,
        "key_file": key_file, "username": username, "password_file": password_file,
        "password_env": password_env,
    }  # fmt: skip
    given = {key: value for key, value in options.items() if value is not None}
    if config and given:
        raise InputError("give the broker either in a file or by options")
    broker = broker_of_file(config) if config else broker_of_options(given)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    with closing(Watcher(broker)) as watcher:
        if once:
            if not all(row.is_quiet for row in show_once(watcher, go_on, as_json=as_json)):
                raise typer.Exit(_NEEDS_SOMEBODY)
        elif as_json or not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
            show_changes(watcher, go_on, as_json=as_json)
        else:
            show_table(watcher, go_on)
