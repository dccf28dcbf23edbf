import json
import re
import subprocess
import sys

import pytest
from jsonschema import Draft7Validator

from gearwatch.schema.documents import documents
from gearwatch.schema.plain import rewritten
from scripts.write_config_reference import MQTT_PAGE, mqtt_page_text
from tests.support.commands import assert_refused, gearwatch, succeeds
from tests.support.manual import PAGES
from tests.support.needs import REPOSITORY
from tests.support.schemas import SCHEMAS, STRICT

STALE = "run scripts/write_config_reference.py"
EXAMPLES = [
    (page.name, text)
    for page in PAGES
    for text in re.findall(r"(?s)```json\n(.*?)```", page.read_text())
    if re.match(r'\{"(schema|command|indicator)":', text)
]


def test_the_committed_schemas_are_current():
    assert {name: json.loads(text) for name, text in documents().items()} == SCHEMAS, STALE


def test_the_mqtt_page_is_current():
    assert MQTT_PAGE.read_text() == mqtt_page_text(), STALE


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_is_valid_and_describes_every_field(name):
    def check(schema):
        assert not isinstance(schema.get("default"), dict)  # each field has its own
        for key, field in schema.get("properties", {}).items():
            assert "description" in field or key == "type"
        return schema

    Draft7Validator.check_schema(rewritten(SCHEMAS[name], check))


@pytest.mark.parametrize(("page", "text"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_an_example_in_the_docs_is_valid(page, text):
    example = json.loads(text)
    if "indicator" in example:
        evidence = STRICT["sensor-verdict"].schema["properties"]["evidence"]
        Draft7Validator(evidence).validate([example])
    else:
        assert any(each.is_valid(example) for each in STRICT.values())


def test_the_command_gives_the_same_files(tmp_path):
    assert succeeds("schema").split() == list(documents())
    assert json.loads(succeeds("schema", "config")) == SCHEMAS["config"]
    succeeds("schema", "--out", tmp_path / "new")
    for path in (REPOSITORY / "schemas").iterdir():
        assert (tmp_path / "new" / path.name).read_text() == path.read_text()
    assert_refused(gearwatch("schema", "verdicts"), "verdicts", "sensor-verdict")


def test_the_daemon_builds_none_of_the_models():
    code = "import sys, gearwatch.cli.main, gearwatch.daemon.agent; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gearwatch.daemon.announcer" in modules
    assert "gearwatch.schema" not in modules
