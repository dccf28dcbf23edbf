"""Turns pydantic's JSON Schema into draft 7 without references, which any validator reads."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

Schema = dict[str, Any]


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def rewritten(schema: Schema, rewrite: Callable[[Schema], Schema]) -> Schema:
    """A copy in which every schema, the innermost first, has been through `rewrite`."""
    copy = dict(schema)
    for keyword, inner in schema.items():
        if keyword in ("properties", "patternProperties"):
            copy[keyword] = {name: rewritten(each, rewrite) for name, each in inner.items()}
        elif keyword in ("anyOf", "oneOf"):
            copy[keyword] = [rewritten(each, rewrite) for each in inner]
        elif keyword in ("items", "additionalProperties") and isinstance(inner, dict):
            copy[keyword] = rewritten(inner, rewrite)
    return rewrite(copy)


def schema_of(kind: Any) -> Schema:
    whole = TypeAdapter(kind).json_schema(schema_generator=_Generator)
    definitions = whole.pop("$defs", {})

    def simplify(schema: Schema) -> Schema:
        schema |= schema.pop("allOf", [{}])[0]  # pydantic 2.8 wraps a described reference in it
        schema.pop("discriminator", None)
        if schema.get("default") is None or isinstance(schema["default"], dict):
            schema.pop("default", None)
        if "description" in schema:
            schema["description"] = " ".join(schema["description"].split())
        if reference := schema.pop("$ref", None):
            return rewritten(definitions[reference.rpartition("/")[2]], simplify) | schema
        return schema

    return rewritten(whole, simplify)
