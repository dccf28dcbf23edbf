"""The committed schemas, as a consumer reads them."""

import json

from jsonschema import Draft7Validator
from paho.mqtt.client import topic_matches_sub

from gearwatch.schema.plain import rewritten
from tests.support.needs import REPOSITORY

SCHEMAS = {
    path.name.removesuffix(".schema.json"): json.loads(path.read_text())
    for path in sorted((REPOSITORY / "schemas").iterdir())
}


def _closed(schema):
    return schema | {"additionalProperties": False} if "properties" in schema else schema


STRICT = {name: Draft7Validator(rewritten(each, _closed)) for name, each in SCHEMAS.items()}
"""Unlike the published ones, these refuse a field that is not described."""


def schema_name(topic):
    (name,) = [
        name
        for name, schema in SCHEMAS.items()
        if any(topic_matches_sub(each, topic) for each in schema.get("x-topics", ()))
    ]
    return name
