"""The topic and field tables of docs/mqtt.md, from the models that the schemas come from."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel

from gearwatch.control.commands import RemoteCommand
from gearwatch.schema.parts import Decision, Header, Identity
from gearwatch.schema.plain import Schema, schema_of
from gearwatch.schema.topics import TOPICS, Topic

_SHARED: tuple[type[BaseModel], ...] = (Header, Decision, Identity)
"""Their fields have a table of their own, which the payloads that have them link to."""


def topic_table() -> str:
    rows = [
        f"| `{topic.path}` | {topic.when} | {'yes' if topic.retained else 'no'} | "
        f"[`{topic.name}`](../schemas/{topic.name}.schema.json) |"
        for topic in TOPICS
    ]
    return "\n".join(["| Topic | When | Retained | Schema |", "|---|---|---|---|", *rows])


def field_tables() -> str:
    page = _Page()
    for model in _SHARED:
        page.add(model)
    for topic in TOPICS:
        if topic.payload is RemoteCommand:
            page.sections.append(_command_section(topic))
        else:
            for model in models_in(topic.payload):
                page.add(model, topic)
    return "\n\n".join(page.sections).replace("(mqtt.md#", "(#")


class _Page:
    """A field that has been described is only linked to."""

    def __init__(self) -> None:
        self.sections: list[str] = []
        self._added: set[type[BaseModel]] = set()
        self._described_in: dict[tuple[str, str], str] = {}

    def add(self, model: type[BaseModel], topic: Topic | None = None) -> None:
        """Its section, then those of the objects inside it."""
        if model in self._added:
            return
        self._added.add(model)
        schema, title = schema_of(model), model.__name__
        rows: list[str] = []
        borrowed: dict[str, list[str]] = {}
        for name, field in schema["properties"].items():
            home = self._described_in.setdefault((name, field["description"]), title)
            shown = name if name in schema["required"] else f"{name}?"
            if home == title:
                rows.append(_row(shown, field))
            else:
                borrowed.setdefault(home, []).append(f"`{shown}`")
        for field in schema.get("patternProperties", {}).values():
            rows.append(_row(f"{field['title']}?", field))
        for home, names in borrowed.items():
            rows.append(f"| {', '.join(names)} | | As in {_link(home)} |")
        where = f"On `{topic.path}`. " if topic else ""
        self.sections.append(_section(title, where + schema["description"], rows))
        for each in model.model_fields.values():
            for inner in models_in(each.annotation):
                self.add(inner)


def _command_section(topic: Topic) -> str:
    fields: dict[str, Schema] = {}
    needed_by: dict[str, list[str]] = {}
    for command in topic.schema()["anyOf"]:
        fields |= command["properties"]
        for name in command["required"]:
            needed_by.setdefault(name, []).extend(_choices(command["properties"]["command"]))
    fields["command"] |= {"enum": needed_by.pop("command")}
    rows = [_row("command", fields.pop("command"))]
    rows += [
        _row(name, fields.pop(name)).removesuffix("|") + f"For {_listed(commands)}. |"
        for name, commands in needed_by.items()
    ]
    rows += [_row(f"{name}?", field) for name, field in fields.items()]
    return _section("Command", f"On `{topic.path}`. Any other field is refused.", rows)


def _section(title: str, about: str, rows: list[str]) -> str:
    return "\n".join(
        [f"### {title}", "", about, "", "| Field | Type | Meaning |", "|---|---|---|", *rows]
    )


def _row(name: str, field: Schema) -> str:
    return f"| `{name}` | {_type(field)} | {field['description']} |"


def _type(field: Schema) -> str:
    if "anyOf" in field:
        options = sorted(map(_type, field["anyOf"]), key=lambda each: each.startswith("list"))
        return " or ".join(options)  # a list comes last, or the `or` would seem to be its items'
    if choices := _choices(field):
        return _listed(choices)
    if "properties" in field:
        return _link(field["title"])
    if "items" in field:
        return f"list of {_type(field['items'])}"
    if "additionalProperties" in field:
        return f"map to {_type(field['additionalProperties'])}"
    return "time" if "pattern" in field else str(field["type"])


def _choices(field: Schema) -> list[Any]:
    return field.get("enum") or ([field["const"]] if "const" in field else [])


def _listed(choices: list[Any]) -> str:
    return ", ".join(f"`{each if isinstance(each, str) else json.dumps(each)}`" for each in choices)


def _link(title: str) -> str:
    return f"[{title}](#{title.lower()})"


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if inner := get_args(annotation):
        for each in inner:
            yield from models_in(each)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
