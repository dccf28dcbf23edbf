"""What the agent saves of a replayed file that has several channels."""

import numpy as np
import pytest

from gearwatch.config.load import load_config
from gearwatch.pipeline.plan import make_plan
from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.bundle_data import options_for
from gearwatch_calibration.recordings.notes import Notes, write_notes
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import save_bundle
from tests.support.commands import vibration, write_config
from tests.support.signals import noise, tone, write_wav


@pytest.mark.parametrize("typed", [None, [3, 2]])
def test_captures_and_snapshots_give_a_model_the_channels_that_it_heard(
    start_agent, tmp_path, typed
):
    healthy = write_wav(tmp_path / "healthy.wav", noise(4, channels=3))
    bundle = learn_baseline([healthy], ReadOptions((2, 3)))
    save_bundle(bundle, tmp_path / "a.gwm")
    sizes = np.array([0.4, 0.8, 1.6], np.float32)
    write_wav(
        tmp_path / "run.wav", (noise(40, channels=3, seed=1) + tone(700, 40, 5120) / 5) * sizes
    )
    chosen = {"channels": typed} if typed else {}
    source = vibration(tmp_path / "a.gwm", type="file", path="run.wav", speed=0, **chosen)
    assert start_agent({"housing": source}).process.wait(60) == 0

    for kind in ("captures", "snapshots"):
        path = next((tmp_path / "state" / kind).glob("*/housing.wav"))
        recording = open_recording(path, options_for(bundle.manifest.input, ReadOptions()))
        heard = 0.173 * sizes[np.array(typed or [2, 3]) - 1]
        assert next(recording.blocks()).std(axis=0) == pytest.approx(heard, rel=0.1)
        if not typed:
            assert open_recording(path, ReadOptions((3,), is_remembered=True)).columns == [1]
            assert learn_baseline([path], ReadOptions()).manifest.input.channels == (2, 3)


@pytest.mark.parametrize("is_typed", [True, False])
def test_sensors_that_replay_one_recording_each_get_their_own_channel(tmp_path, is_typed):
    samples = noise(4, channels=2) * np.float32([1, 3])
    healthy = write_wav(tmp_path / "healthy.wav", samples)
    notes = Notes(
        machine="rig", sensor="both", time="2027-01-02T09:30:00Z", source="live", rate_hz=5120
    )
    write_notes(write_wav(tmp_path / "run.wav", samples), notes)
    sensors = {}
    for number in (2, 1):
        model = tmp_path / f"{number}.gwm"
        save_bundle(learn_baseline([healthy], ReadOptions((number,))), model)
        typed = {"channels": [number]} if is_typed else {}
        sensors[f"s{number}"] = vibration(model, type="file", path="run.wav", speed=0, **typed)
    plan = make_plan(load_config(write_config(tmp_path, 1883, sensors)))
    for name, rms in (("s1", 0.1), ("s2", 0.3)):
        setup = plan.setups[name]
        with plan.sources[setup.device] as source:
            assert setup.share_of(source.read(1)).samples.std() == pytest.approx(rms, rel=0.1)
    plan.discard()
