"""What each part of the novelty test earns, on the bundles that the other cases left behind."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.vibration.splits import FAULTS, LOADS, Row, changed, cwru, split_named, strangers
from gearwatch_calibration.evaluation.figures import figures
from gearwatch_calibration.evaluation.trials import run_trials
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.arrays import Floats
from gearwatch_models.bundle import load_bundle
from gearwatch_models.model import Model
from gearwatch_models.runtimes.choice import open_runtime
from tests.support.signals import tone

_BOUNDLESS = 1e9


def _without_view(index: int) -> Callable[[Floats], Floats]:
    return lambda radii: np.where(np.arange(radii.shape[-1]) == index, _BOUNDLESS, radii)


PARTS: dict[str, Callable[[Floats], Floats]] = {
    "All parts": lambda radii: radii,
    "No bands view": _without_view(0),
    "No floor view": _without_view(1),
    "No level view": _without_view(2),
    "No pooling": lambda radii: radii[:, [0, 0]],
}


def _unknown_share(bundle_path: Path, change: Callable[[Floats], Floats], rows: list[Row]) -> float:
    bundle = load_bundle(bundle_path)
    radii = change(bundle.classes.radii)
    bundle = replace(bundle, classes=replace(bundle.classes, radii=radii))
    entries = [Entry(path, "stranger") for path, _, _ in rows]
    model = Model(bundle, open_runtime(bundle, "cpu"))
    trials = list(run_trials(model, entries, ReadOptions(), with_noise=False))
    return figures(bundle, trials)["untrained_classes"]["stranger"]["unknown"]


def novelty_parts(folder: Path) -> dict[str, list[float]]:
    whole = folder.parent / "later" / "model.gwm"
    healthy = cwru(["healthy"], [0])
    whine, beyond = (tone(frequency_hz, 6, 48_000)[:, 0] for frequency_hz in (1230, 2380))
    changes: dict[str, Callable[[Floats], Floats]] = {
        "as-it-is": lambda samples: samples,
        "louder": lambda samples: 2.5 * samples,
        "whine": lambda samples: samples + samples.std() / 4 * whine[: len(samples)],
        "beyond": lambda samples: samples + 2 * samples.std() * beyond[: len(samples)],
    }
    late = changed(healthy, folder / "late", lambda samples: samples[len(samples) // 2 :])
    odd = [strangers(folder / "strangers", split_named("load2"))]
    odd += [changed(late, folder / name, change) for name, change in changes.items()]
    found = {}
    for name, change in PARTS.items():
        left_out = [
            _unknown_share(folder.parent / f"left-out-{f}" / "model.gwm", change, cwru([f], LOADS))
            for f in FAULTS
        ]
        found[name] = [float(np.mean(left_out)), *(_unknown_share(whole, change, r) for r in odd)]
    return found
