"""The YAML file's schema, for editors.

The loader reads every scalar as text and lets the setting convert it, while an editor applies
YAML's own types first. So each setting here also takes the other types that its text can turn into.
"""

from gearwatch.config.machine import MachineConfig
from gearwatch.schema.measurements import LINE_KEY
from gearwatch.schema.plain import Schema, rewritten, schema_of
from gearwatch_models.vibration.physics.analyst import indicator_keys

_ONE_OR_A_LIST = ("channels", "iepe_channels", "rpm", "scale_g", "sensitivity_mv_g")
_YES_OR_NO = "|".join(
    "".join(f"[{letter}{letter.upper()}]" for letter in word)
    for word in ("true", "false", "yes", "no", "on", "off")
)
_AS_TYPED: dict[str, Schema] = {
    "string": {"type": ["string", "number", "boolean"]},
    "integer": {
        "type": ["integer", "string"],
        "pattern": r"^\s*[-+]?\d[\d_]*(\.0+)?\s*$",
        "patternErrorMessage": "Needs a whole number.",
    },
    "number": {
        "type": ["number", "string"],
        "pattern": r"^\s*[-+]?\.?\d[\d_.]*([eE][-+]?\d+)?\s*$",
        "patternErrorMessage": "Needs a number, without a unit.",
    },
    "boolean": {
        "type": ["boolean", "string", "integer"],
        "pattern": f"^({_YES_OR_NO}|[tTfFyYnN01])$",
        "patternErrorMessage": "Needs true or false.",
        "minimum": 0,
        "maximum": 1,
    },
}


def config_schema() -> Schema:
    return rewritten(schema_of(MachineConfig), _as_typed)


def _as_typed(schema: Schema) -> Schema:
    if "oneOf" in schema:
        schema["anyOf"] = schema.pop("oneOf")
    if options := schema.pop("anyOf", None):
        options = [each for each in options if each.get("type") != "null"]  # the loader refuses it
        return (options[0] if len(options) == 1 else {"anyOf": options}) | schema
    if "const" in schema:
        return schema
    if "enum" in schema:
        del schema["type"]
        return schema | {
            "enum": [*schema["enum"], *map(int, filter(str.isdecimal, schema["enum"]))]
        }
    schema.pop("format", None)
    fields = schema.get("properties", {})
    for name in fields.keys() & _ONE_OR_A_LIST:
        fields[name] = _one_or_a_list(fields[name])
    if schema.get("title") == "VibrationSensor":
        fields["limits"]["propertyNames"] = {
            "pattern": f"^({'|'.join(indicator_keys(None))})$|{LINE_KEY}",
            "patternErrorMessage": "There is no such indicator.",
        }
    return schema | _AS_TYPED.get(schema["type"], {})


def _one_or_a_list(field: Schema) -> Schema:
    """A keyword only applies to values of its own type, so one schema can serve both."""
    words = {"description": field["description"]}
    one: Schema = field.get("items") or {k: v for k, v in field.items() if k not in words}
    return one | field | {"type": [*one["type"], "array"], "items": one}
