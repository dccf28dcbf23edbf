from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch.config.load import load_config
from gearwatch_models.errors import InputError

GOOD = """\
machine: rig1
mqtt: {host: localhost, port: 1883}
state_dir: state
sensors:
  housing:
    type: vibration
    model: ect.gwm
    source: {type: soundcard, device: 333D01, channels: [1]}
  camera:
    type: thermal
    source:
      type: camera
      device: /dev/v4l/by-id/usb-PureThermal-video-index0
      format: lepton
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "ect.gwm").touch()

    def load_text(text):
        path = tmp_path / "rig.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(path)

    return load_text


def problems(load, text):
    with pytest.raises(InputError) as error:
        load(text)
    return [line.split("rig.yaml:")[1] for line in str(error.value).split("\n") if "yaml:" in line]


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load(GOOD)
    assert config.sensors["housing"].model == tmp_path / "ect.gwm"
    assert config.state_dir == tmp_path / "state"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GOOD.replace("\n", "\r\n"),
        GOOD.encode("utf-16"),
        f"---\n# the rig\n{GOOD}...\n",
        GOOD.replace("1883", '"1883"').replace("[1]", "1"),
    ],
)
def test_other_ways_of_saving_give_the_same_configuration(load, text):
    assert load(text) == load(GOOD)


@pytest.mark.parametrize("name", ["007", "no", "1.10", "2027-01-02", "1e3", "Prüfstand"])
def test_a_name_stays_as_it_was_typed(load, name):
    assert load(GOOD.replace("rig1", name)).machine == name


def test_a_limit_on_no_indicator_has_its_line(load):
    text = GOOD.replace("    model:", "    limits: {velocity: 8}\n    model:", 1)
    assert problems(load, text) == [
        "7: sensors.housing.limits.velocity: unknown key. Did you mean `velocity_mm_s`?"
    ]


def test_every_problem_comes_at_once_with_line_key_and_remedy(load):
    text = (
        GOOD.replace("1883", "99999")
        .replace("state_dir", "machine")
        .replace("model:", "modle:")
        .replace("device: 333D01", "devcie: 333D01")
        .replace("lepton", "leptn")
    )
    assert problems(load, text) == [
        "2: mqtt.port: must be less than or equal to 65535; it is '99999'",
        "3: machine: already set on line 1. Keep only one",
        "7: sensors.housing.modle: unknown key. Did you mean `model`?",
        "8: sensors.housing.source.devcie: unknown key. Did you mean `device`?",
        "14: sensors.camera.source.format: 'leptn' is not possible here. Did you mean `lepton`?",
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("soundcard", "soundcrad", "8: sensors.housing.source.type: 'soundcrad' is not possible"),
        ("type: thermal", "tpye: thermal", "10: sensors.camera.tpye: unknown key. Did you mean"),
        ("    type: thermal\n", "", "9: sensors.camera.type: is missing"),
        ("machine: rig1\n", "", "1: machine: is missing"),
        ("rig1", "rig/1", "1: machine: 'rig/1' cannot be part of an MQTT topic"),
        ("housing", '"a#b"', "5: sensors.a#b: 'a#b' cannot be part of an MQTT topic"),
        ("rig1", '"rig\\0"', "1: machine: 'rig\\x00' cannot"),
        ("ect.gwm", "other.gwm", "other.gwm does not exist"),
        ("[1]", "[0]", "8: sensors.housing.source.channels[0]: must be greater than or equal to 1"),
        ("[1]", "[1, 1]", "each once"),
        ("1883", "1883 tcp", "2: mqtt.port: needs a whole number"),
        ("localhost", "mqtt://broker", "2: mqtt.host: give only a name"),
        ("state_dir: state", "colour: red", "3: colour: unknown key. Use one of: machine, mqtt"),
        ("{host: localhost, port: 1883}", "", "2: mqtt: has no value"),
        ("ect.gwm", "", "7: sensors.housing.model: has no value"),
        ("type: thermal", "type:", "10: sensors.camera.type: has no value"),
        ("    type: thermal", "\ttype: thermal", "10: YAML does not allow a tab"),
        ("machine: ", "machine:\xa0", "1: this line has a no-break space"),
        ("    type: thermal", "\xa0\xa0type: thermal", "10: this line has a no-break space"),
        ("machine: ", "```yaml\nmachine: ", "1: this is a Markdown fence"),
        ("[1]}", "[1}", "8: not valid YAML"),
        ("rig1", "!env RIG", "1: machine: !env is not supported"),
        ("state_dir: state", "---", "a second document"),
        ("state_dir: state", "tags: &a {b: *a}", "an alias that contains itself"),
        ("    source:", "    required: no\n    source:", "4: sensors: no sensor is required"),
    ],
)
def test_each_mistake_gets_one_message(load, old, new, expected):
    (problem,) = problems(load, GOOD.replace(old, new))
    assert expected in problem


def test_sensors_can_share_settings_through_anchors(load):
    text = """
machine: rig
sensors:
  a: {type: vibration, source: &card {type: soundcard, device: usb, channels: [1]}}
  b: &second {type: vibration, source: {<<: *card, channels: [2]}}
  c: *second
"""
    sources = [sensor.source for sensor in load(text).sensors.values()]
    assert [(each.device, each.channels) for each in sources] == [
        ("usb", (1,)),
        ("usb", (2,)),
        ("usb", (2,)),
    ]


@pytest.mark.parametrize("line", ["a{n}: &a{n} [{earlier}]", "a{n}: &a{n} {{<<: [{earlier}]}}"])
def test_aliases_cannot_blow_a_small_file_up(load, line):
    lines = [line.format(n=n, earlier=", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    assert len(problems(load, "\n".join(["a0: &a0 {b: c}", *lines]))) < 20


@given(
    edits=st.lists(
        st.tuples(
            st.integers(0, len(GOOD)), st.integers(0, 8), st.text(":-[]{}&*!'\n ~a1", max_size=4)
        ),
        max_size=3,
    )
)
@settings(max_examples=300)
def test_no_typing_slip_gets_past_as_a_crash(load, edits):
    text = GOOD
    for place, removed, inserted in edits:
        text = text[:place] + inserted + text[place + removed :]
    with suppress(InputError):
        assert load(text).sensors
