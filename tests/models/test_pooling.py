"""Pools that are judged ahead. The signals are simulated."""

import tracemalloc

from gearwatch_models.pooling import Pooler
from gearwatch_models.scoring import Scorer
from gearwatch_models.vibration.features import vibration_features
from tests.support.signals import gearbox_g


def test_the_long_span_of_a_short_hop_takes_no_memory_for_each_pool(ect_model):
    bundle = ect_model.bundle
    labels = bundle.manifest.labels
    scores = ect_model.score(vibration_features(gearbox_g(0.4).T[None], bundle.manifest.input))
    pooler = Pooler(Scorer(bundle.classes, labels, bundle.manifest.scoring), labels, span=194)
    tracemalloc.start()
    try:
        pooler.foresee(scores * 1600)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20e6
