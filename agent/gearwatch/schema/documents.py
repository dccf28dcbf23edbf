"""The schemas as they are published."""

import json
import re
from pathlib import Path

from gearwatch.schema.editor import config_schema
from gearwatch.schema.plain import Schema, rewritten
from gearwatch.schema.topics import TOPICS
from gearwatch_models.atomic import write_atomically

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def documents() -> dict[str, str]:
    """As JSON text, by name."""
    schemas = {"config": config_schema() | {"title": "gearwatch configuration"}}
    for topic in TOPICS:
        about = {"title": f"gearwatch/<machine>/{topic.path}", "x-topics": topic.filters}
        schemas[topic.name] = topic.schema() | about
    return {name: _text(schema) for name, schema in schemas.items()}


def write_documents(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / f"{name}.schema.json": text for name, text in documents().items()}
    for path, text in files.items():
        write_atomically(path, text.encode())
    return list(files)


def _text(schema: Schema) -> str:
    head = {"$schema": _DRAFT_7, "title": schema["title"]}
    text = json.dumps(head | rewritten(schema, _without_links), indent="\t")
    for innermost in r"\[\n(?:.*[^[{\n]\n)+?\t*]", r"{\n(?:.*[^[{\n]\n)+?\t*}":  # each on one line
        text = re.sub(innermost, lambda found: json.dumps(json.loads(found[0])), text)
    return text + "\n"


def _without_links(schema: Schema) -> Schema:
    """They are relative to docs/."""
    if "description" in schema:
        schema["description"] = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", schema["description"])
    return schema
