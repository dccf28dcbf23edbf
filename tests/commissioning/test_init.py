import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gearwatch.commissioning.offers import as_yaml
from gearwatch.config.load import load_config
from gearwatch.sources.calibration import Calibration
from gearwatch.sources.devices import Devices
from gearwatch.sources.found import Camera, Daq, SoundInput
from gearwatch_models.errors import InputError
from tests.support.commands import succeeds_here


def card(name, unit=None):
    return SoundInput(name, 2, (48_000,), unit and Calibration(unit, (10.0, 10.0)))


ALIASES = [card("default"), card("pulse"), card("NVIDIA Jetson AGX Orin APE: - (hw:1,0)")]
DAQ = Daq("DT9837A 1234", 4, True, (10, 1), 52_734)
LEPTON, WEBCAM = Camera("/dev/v4l/by-id/pt", "lepton", ()), Camera("/dev/v4l/by-id/w", "colour", ())


@pytest.fixture
def init(monkeypatch):
    def run(*arguments, cards=(), daqs=(), cameras=()):
        found = Devices([*ALIASES, *cards], [*daqs], [*cameras], {"soundcard": []})
        monkeypatch.setattr("gearwatch.sources.devices.list_devices", lambda: found)
        said = succeeds_here("init", *arguments)
        path = Path(said.splitlines()[0].removeprefix("Wrote "))
        return load_config(path, needs_models=False), path.read_text(), said

    return run


@pytest.mark.parametrize(
    ("found", "chosen"),
    [
        ({"cards": [card("Scarlett")]}, "Scarlett"),
        ({"cards": [card("Mic"), card("333D01 1", "g")]}, "333D01 1"),
        ({"cards": [card("Mic")], "daqs": [DAQ]}, DAQ.device),
        ({"cards": [card("Mic"), card("Scarlett")]}, "choose one"),
        ({"cards": [card("333D01 1", "g"), card("333D01 2", "g")]}, "choose one"),
        ({}, "choose one"),
    ],
)
def test_only_an_obvious_device_is_chosen_and_the_rest_are_listed(init, found, chosen):
    config, text, said = init(**found)
    assert (config.machine, config.state_dir) == ("rig1", None)
    assert config.sensors["housing"].source.device == chosen
    assert all(each.device in text for each in found.get("cards", ()))
    assert ("no device is the obvious one" in said) == (chosen == "choose one")


def test_a_radiometric_camera_is_optional_and_a_webcam_is_not_taken(init):
    camera = init("a.yaml", cameras=[WEBCAM, LEPTON])[0].sensors["camera"]
    assert (camera.required, camera.model, camera.source.format) == (False, None, "lepton")
    assert list(init("b.yaml", cameras=[WEBCAM])[0].sensors) == ["housing"]


def test_the_commented_examples_load(init):
    text = init(cards=[card("Scarlett")])[1]
    Path("all.yaml").write_text(re.sub(r"(?m)^( *)# (?=drivetrain:|limits:|  )", r"\1", text))
    config = load_config(Path("all.yaml"), needs_models=False)
    assert config.drivetrain.stages
    assert config.drivetrain.speed.rpm
    assert config.sensors["housing"].limits


def test_options_reach_the_file_as_text(init):
    url = "rtsp://me:se#cret@127.0.0.1/a: b"
    options = ["--machine", "null", "--broker", "[::1]:1884", "--camera", url, "--device", "9837"]
    config = init(*options, "--channels", "2,3", "--sensitivity", "9.87", "--iepe", daqs=[DAQ])[0]
    source = config.sensors["housing"].source
    assert (config.machine, config.mqtt.address) == ("null", "[::1]:1884")
    assert (source.channels, source.iepe_channels, source.sensitivity_mv_g) == (
        (2, 3),
        (2, 3),
        9.87,
    )
    assert config.sensors["camera"].source.device == url
    assert Path("null.yaml").stat().st_mode & 0o077 == 0


@given(st.text())
def test_any_text_is_quoted_on_one_line(text):
    assert len(as_yaml(text).splitlines()) == 1
    assert yaml.safe_load(as_yaml({"device": text})) == {"device": text}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--machine ../a", "cannot be part of"),
        ("--channels 0", "channels"),
        ("--channels x", "--channels"),
        ("--sensitivity 100", "--full-scale"),
        ("--sensitivity nan --full-scale 1", "sensitivity_mv_g"),
        ("--device hw:3,0", "changes between boots"),
        ("--broker me:secret@host", "HOST:PORT"),
        ("--broker host:99999", "HOST:PORT"),
    ],
)
def test_bad_options_write_nothing(init, options, words):
    with pytest.raises(InputError, match=words):
        init(*options.split(), cards=[card("Scarlett")])
    assert not list(Path().iterdir())


def test_it_never_overwrites(init):
    Path("rig1.yaml").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        init("--simulator")
    assert Path("rig1.yaml").read_text() == "mine"
