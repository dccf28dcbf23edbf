"""Names the frequency bands in which a signal has left what the model knows."""

from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import VibrationInput, View
from gearwatch_models.verdict import ChangedBand
from gearwatch_models.vibration.features import band_edges_hz

_MOST_BANDS = 5
_LEAST_RADII = 1.75  # a view's radius is for the mean over its bands, which single ones exceed
_LEAST_SHARE_OF_LARGEST = 0.5


def changed_bands(
    changes_db: Floats, radii: Floats, views: tuple[View, ...], spec: VibrationInput
) -> dict[str, tuple[ChangedBand, ...]]:
    """By view, from each mark's change in dB and in radii. The most telling come first."""
    edges_hz, found = band_edges_hz(spec), {}
    for view in views:
        if view.name in ("bands", "envelope"):
            sizes, own_db = radii[view.columns].tolist(), changes_db[view.columns].tolist()
            width = len(sizes) // len(spec.channels)
            runs = sorted(_runs(sizes, own_db, width), key=lambda run: -max(sizes[run]))
            found[view.name] = tuple(
                ChangedBand(
                    spec.channels[run.start // width],
                    low_hz=round(edges_hz.item(run.start % width), 1),
                    high_hz=round(edges_hz.item((run.stop - 1) % width + 1), 1),
                    change_db=round(sum(own_db[run]) / (run.stop - run.start), 1),
                )
                for run in runs[:_MOST_BANDS]
            )
    return found


def _runs(sizes: list[float], changes_db: list[float], width: int) -> list[slice]:
    """Of one channel's neighbouring bands that changed much, and the same way."""
    least = max(_LEAST_RADII, _LEAST_SHARE_OF_LARGEST * max(sizes))
    runs: list[slice] = []
    for at in [at for at, size in enumerate(sizes) if size >= least]:
        is_next = runs and runs[-1].stop == at and at % width
        start = runs.pop().start if is_next and changes_db[at] * changes_db[at - 1] > 0 else at
        runs.append(slice(start, at + 1))
    return runs
