import re
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from gearwatch.config.simulator import Rig, Step


def test_yaml_strings_become_a_hashable_rig():
    rig = Rig.model_validate(
        {"seed": "3", "warm": "false", "planets": "3", "script": [{"at_s": "2.5", "knock": "yes"}]}
    )
    assert {rig} == {Rig(seed=3, warm=False, script=(Step(at_s=2.5, knock=True),))}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ring_teeth": 99}, "planet_teeth = 100"),
        ({"planets": 7}, "spaced equally"),
        ({"planets": 5}, "would touch"),
        ({"bearing_balls": 20}, "do not fit"),
        ({"script": [{"at_s": 5}, {"at_s": 4}]}, "time order"),
        ({"script": [{"at_s": 5, "load": 2}]}, "less than or equal to 1"),
        ({"speed_hz": "nan"}, "finite"),
        ({"fault": "driving_break"}, "chipped"),
        ({"rpm": 1800}, "rpm"),
    ],
)
def test_an_impossible_rig_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Rig.model_validate(settings)


def test_the_manuals_script_is_valid():
    manual = (Path(__file__).parents[2] / "docs/simulator.md").read_text(encoding="utf-8")
    source = yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])["source"]
    assert source.pop("type") == "simulator"
    assert Rig.model_validate(source).script
