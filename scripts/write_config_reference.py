"""Rewrites all that is generated: schemas/, and the tables of docs/configuration.md and mqtt.md."""

import json
import re
from pathlib import Path
from typing import Any

from gearwatch.config.machine import MachineConfig
from gearwatch.config.simulator import Rig
from gearwatch.schema.documents import write_documents
from gearwatch.schema.markdown import field_tables, topic_table

PAGE = Path(__file__).parents[1] / "docs" / "configuration.md"
MQTT_PAGE, SCHEMAS = PAGE.with_name("mqtt.md"), PAGE.parents[1] / "schemas"
MARKER = "<!-- scripts/write_config_reference.py writes the rest. -->\n"


def _default(key: str, section: dict[str, Any]) -> str:
    default = section["properties"][key].get("default")
    if key in section.get("required", ()):
        return "required"
    return "" if default is None or isinstance(default, dict) else f"`{json.dumps(default)}`"


def _table(heading: str, section: dict[str, Any]) -> str:
    keys = section["properties"]
    is_simulator = keys.get("type", {}).get("const") == "simulator"
    rows = [f"### {heading}", "", " ".join(section["description"].split())]
    if is_simulator:
        rows[-1] += " It also takes the keys of [the simulated rig](simulator.md)."
    rows += ["", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, facts in keys.items():
        if key != "type" and not (is_simulator and key in Rig.model_fields):
            choices = ", ".join(f"`{choice}`" for choice in facts.get("enum", ()))
            meaning = facts["description"] + (f" One of {choices}." if choices else "")
            rows.append(f"| `{key}` | {_default(key, section)} | {meaning} |")
    return "\n".join(rows)


def _tables(path: list[str], section: dict[str, Any], definitions: dict[str, Any]) -> list[str]:
    """The section's own table, then those of all the sections below it."""
    kind = section["properties"].get("type", {}).get("const")
    heading = f"`{'.'.join(path)}`" + (f", `type: {kind}`" if kind else "")
    tables = [_table(heading if path else "Top level", section)]
    for key, facts in section["properties"].items():
        below = [f"<{kind} sensor>", key] if path == ["sensors"] else [*path, key]
        facts = facts.get("additionalProperties") or facts.get("items") or facts
        for option in facts.get("oneOf") or facts.get("anyOf") or [facts]:
            inner = definitions.get(option.get("$ref", "").rpartition("/")[2], {})
            if "properties" in inner and not (kind == "simulator" and key in Rig.model_fields):
                tables += _tables(below, inner, definitions)
    return tables


def page_text() -> str:
    schema = MachineConfig.model_json_schema()
    tables = dict.fromkeys(_tables([], schema, schema["$defs"]))
    return PAGE.read_text().split(MARKER)[0] + MARKER + "\n" + "\n\n".join(tables) + "\n"


def mqtt_page_text() -> str:
    prose = MQTT_PAGE.read_text().split(MARKER)[0]
    prose = re.sub(r"(?m)^\| Topic \|.*(\n\|.*)*", lambda _: topic_table(), prose)
    return f"{prose}{MARKER}\n{field_tables()}\n"


if __name__ == "__main__":
    PAGE.write_text(page_text())
    MQTT_PAGE.write_text(mqtt_page_text())
    write_documents(SCHEMAS)
