"""`gearwatch schema`."""

from pathlib import Path
from typing import Annotated

import typer

from gearwatch.cli.terminal import say
from gearwatch_models.errors import InputError


def schema(
    name: Annotated[
        str | None, typer.Argument(help="`config` for the YAML file, or a topic's, as `verdict`.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write all of them there instead.")
    ] = None,
) -> None:
    """Print a JSON Schema, of the YAML file or an MQTT payload. Without a name, list them."""
    from gearwatch.schema.documents import documents, write_documents

    if out and name:
        raise InputError("give a name or --out, not both")
    if out:
        say("\n".join(map(str, write_documents(out))))
        return
    texts = documents()
    if name is None:
        say("\n".join(texts))
    elif name in texts:
        print(texts[name], end="")
    else:
        raise InputError(f"there is no schema `{name}`. There are: {', '.join(texts)}")
