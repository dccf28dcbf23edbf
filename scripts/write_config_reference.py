"""Rewrites all that is generated: schemas/, and the tables of docs/configuration.md and mqtt.md."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from gearwatch.config.machine import MachineConfig
from gearwatch.config.simulator import Rig
from gearwatch.schema.documents import write_documents
from gearwatch.schema.markdown import field_tables, models_in, topic_table
from gearwatch.schema.plain import Schema, schema_of

PAGE = Path(__file__).parents[1] / "docs" / "configuration.md"
MQTT_PAGE, SCHEMAS = PAGE.with_name("mqtt.md"), PAGE.parents[1] / "schemas"
MARKER = "<!-- scripts/write_config_reference.py writes the rest. -->\n"


def _row(key: str, section: Schema) -> str:
    facts = section["properties"][key]
    default = f"`{json.dumps(facts['default'])}`" if "default" in facts else ""
    if key in section.get("required", ()):
        default = "required"
    choices = ", ".join(f"`{choice}`" for choice in facts.get("enum", ()))
    meaning = facts["description"] + (f" One of {choices}." if choices else "")
    return f"| `{key}` | {default} | {meaning} |"


def _tables(path: list[str], model: type[BaseModel]) -> Iterator[str]:
    """The section's own table, then those of all the sections below it."""
    section = schema_of(model)
    kind = section["properties"].pop("type", {}).get("const")
    keys, about = list(section["properties"]), section["description"]
    if issubclass(model, Rig):
        keys = [key for key in keys if key not in Rig.model_fields]
        about += " It also takes the keys of [the simulated rig](simulator.md)."
    heading = f"`{'.'.join(path)}`" + (f", `type: {kind}`" if kind else "") if path else "Top level"
    head = [f"### {heading}", "", about, "", "| Key | Default | Meaning |", "|---|---|---|"]
    yield "\n".join([*head, *(_row(key, section) for key in keys)])
    for key in keys:
        below = [f"<{kind} sensor>", key] if path == ["sensors"] else [*path, key]
        for inner in models_in(model.model_fields[key].annotation):
            yield from _tables(below, inner)


def page_text() -> str:
    tables = "\n\n".join(_tables([], MachineConfig))
    return f"{PAGE.read_text().split(MARKER)[0]}{MARKER}\n{tables}\n"


def mqtt_page_text() -> str:
    prose = MQTT_PAGE.read_text().split(MARKER)[0]
    prose = re.sub(r"(?m)^\| Topic \|.*(\n\|.*)*", lambda _: topic_table(), prose)
    return f"{prose}{MARKER}\n{field_tables()}\n"


if __name__ == "__main__":
    PAGE.write_text(page_text())
    MQTT_PAGE.write_text(mqtt_page_text())
    write_documents(SCHEMAS)
