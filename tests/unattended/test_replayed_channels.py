"""What the agent saves of a replayed file that has several channels."""

import numpy as np
import pytest

from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.bundle_data import options_for
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import save_bundle
from tests.support.commands import vibration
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
