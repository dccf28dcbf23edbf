from contextlib import closing

import numpy as np
import pytest
import soxr

from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.evaluation.figures import figures
from gearwatch_calibration.evaluation.trials import run_trials
from gearwatch_calibration.examples.loading import load_pictures, load_windows
from gearwatch_calibration.examples.runs import Framing
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.pictures import NO_OPTIONS
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.manifest import Crop
from gearwatch_models.model import Model
from gearwatch_models.runtimes.choice import open_runtime
from tests.support.signals import noise, write_wav

RATE_HZ = 12_000


@pytest.fixture
def change_resampler(monkeypatch):
    stream = soxr.ResampleStream
    return lambda: monkeypatch.setattr(
        soxr, "ResampleStream", lambda *given, quality: stream(*given, quality="VHQ")
    )


def saved(path, samples):
    return Entry(write_wav(path, samples, RATE_HZ), "healthy")


def test_what_was_learnt_is_recognised_with_another_resampler(tmp_path, change_resampler):
    silence = np.zeros((RATE_HZ, 1), np.float32)
    samples = np.vstack([silence, noise(12, RATE_HZ)])
    bundle = learn_baseline([saved(tmp_path / "a.wav", samples).path], ReadOptions(), 5120)
    change_resampler()
    entries = [
        saved(tmp_path / "start.wav", samples[: 3 * RATE_HZ]),
        saved(tmp_path / "other.wav", np.vstack([silence, noise(3, RATE_HZ, seed=1)])),
    ]
    with closing(Model(bundle, open_runtime(bundle, "cpu"))) as model:
        trials = list(run_trials(model, entries, ReadOptions(), with_noise=False))
    assert figures(bundle, trials)["also_trained_on"] == [str(entries[0].path)]


def test_those_of_training_depend_on_neither_resampling_nor_resizing(tmp_path, change_resampler):
    signal = [saved(tmp_path / "a.wav", noise(2, RATE_HZ))]
    np.save(tmp_path / "a.npy", np.random.default_rng(0).uniform(20, 60, (3, 48, 64)))
    frames = [Entry(tmp_path / "a.npy", "healthy")]

    def fingerprints(size_px):
        windows = load_windows(signal, ReadOptions(), Framing())[0]
        pictures = load_pictures(frames, size_px, Crop(), NO_OPTIONS)[0]
        return [*windows.fingerprints, *pictures.fingerprints]

    first = fingerprints(32)
    change_resampler()
    assert fingerprints(24) == first
    assert len(first) == 10 + 3
