"""The schema for editors against the loader. tests/consumers tries a real language server."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from gearwatch.config.load import load_config
from gearwatch.config.machine import MachineConfig
from gearwatch.config.yaml_tree import read_yaml
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.physics.analyst import indicator_keys
from tests.support.physics import SIMULATED_SECTION
from tests.support.schemas import SCHEMAS
from tests.support.typed_configs import LOOSELY_TYPED, MISTAKES, mistaken_files, sound_files

VALIDATOR = Draft7Validator(SCHEMAS["config"])


def as_an_editor_reads(text):
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


def load(folder, text):
    (folder / "rig.yaml").write_text(text)
    return load_config(folder / "rig.yaml")


def test_it_accepts_the_docs_the_examples_and_what_init_writes(tmp_path):
    assert load(tmp_path, LOOSELY_TYPED).machine == "007"
    for text in sound_files():
        VALIDATOR.validate(as_an_editor_reads(text))


@pytest.mark.parametrize("text", mistaken_files(), ids=[typed for _, typed in MISTAKES])
def test_it_flags_a_mistake_that_the_loader_refuses(text, tmp_path):
    with pytest.raises(InputError):
        load(tmp_path, text)
    assert not VALIDATOR.is_valid(as_an_editor_reads(text))


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


SCALARS = st.sampled_from([0, 1, 2, 2.0, 0.5, 1800, True, False]) | st.sampled_from(
    ["1", " 2 ", "2.0", "2.", "1e2", "1_0", "+2", "yes", "N", "oFF", "t", "word"]
)


@settings(max_examples=300)
@given(st.data(), SCALARS | st.lists(SCALARS, min_size=1, max_size=2))
def test_it_accepts_whatever_the_loader_does(data, value):
    file = as_an_editor_reads(LOOSELY_TYPED)
    spots = list(places(file))
    parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    parent[key] = value
    with suppress(ValueError):
        MachineConfig.model_validate(read_yaml(json.dumps(file).encode()).data)
        VALIDATOR.validate(file)


def test_it_accepts_a_limit_on_every_indicator():
    orders = {"outer_race": 3.585, "inner_race": 5.415, "element_spin": 2.357}
    file = as_an_editor_reads(LOOSELY_TYPED)
    file["drivetrain"]["stages"] += SIMULATED_SECTION["stages"]
    file["drivetrain"]["bearings"] = {"motor": {"orders": orders}}
    config = MachineConfig.model_validate(read_yaml(json.dumps(file).encode()).data)
    file["sensors"]["1"]["limits"] = dict.fromkeys(
        indicator_keys(config.drivetrain.drivetrain()), 1
    )
    VALIDATOR.validate(file)
