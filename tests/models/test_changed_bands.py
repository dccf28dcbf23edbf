import numpy as np

from gearwatch_models.manifest import VibrationInput, View
from gearwatch_models.verdict import ChangedBand
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.changes import changed_bands
from gearwatch_models.vibration.features import BAND_COUNT
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.signals import gearbox_g, tone


def test_a_run_of_bands_ends_with_its_channel_or_its_direction():
    spec = VibrationInput(
        rate_hz=5120, window=2048, hop=1024, channels=(3, "y"), scale_g=1, front_end="waveform"
    )
    changes_db = np.zeros(2 * BAND_COUNT)
    changes_db[BAND_COUNT - 2 : BAND_COUNT + 2] = 10, 12, 9, -8
    changes_db[20] = 5  # under half of the largest
    view = View(name="bands", start=0, stop=len(changes_db))
    assert changed_bands(changes_db, abs(changes_db), (view,), spec)["bands"] == (
        ChangedBand(3, 2270, 2300, 11),
        ChangedBand("y", 5, 20, 9),
        ChangedBand("y", 20, 35, -8),
    )


def test_they_follow_the_signal_each_second(ect_model):
    whines = np.concatenate([tone(hz, 4, 5120) for hz in (1500, 2100)])
    samples = gearbox_g(8) + 2 * whines
    verdicts = VibrationAnalyser(ect_model, SignalFormat(5120, 1)).push(samples)
    leading = {round(each.offset_s, 1): each.changed_bands[0] for each in verdicts[2:]}
    assert leading[4].low_hz < 1500 < leading[4].high_hz
    assert leading[6.6].low_hz < 2100 < leading[6.6].high_hz
    assert len({id(each.bands) for each in verdicts[2:]}) == 8
