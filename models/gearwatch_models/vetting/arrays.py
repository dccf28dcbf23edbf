"""Holds a bundle's arrays to the shapes that its manifest implies, and to ordinary numbers."""

from typing import TYPE_CHECKING

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import Manifest, ThermalInput
from gearwatch_models.templates import BETWEEN, CLEAN, MAX_PER_CLASS, MAX_TEMPLATES
from gearwatch_models.thermal.features import signature_widths
from gearwatch_models.vibration.features import BAND_COUNT, view_widths

if TYPE_CHECKING:
    from gearwatch_models.bundle import Bundle

MAX_WITNESSES = 40_000
_MOST_LEVELS, _MOST_RANK, _MOST_REFERENCES, _WIDEST_EMBEDDING = 8, 64, 8, 4096
_MOST_FINGERPRINTS = 2**21
_LARGEST = 1e12  # so that no square or fourth power of a product overflows


def check_arrays(bundle: "Bundle") -> None:
    manifest, classes, witnesses = bundle.manifest, bundle.classes, bundle.witnesses
    scoring, templates, metric = manifest.scoring, classes.templates, classes.metric
    label_count, view_count, width = (
        len(manifest.labels),
        len(scoring.views),
        scoring.views[-1].stop,
    )
    taught_count, embedding = classes.head.weights.shape
    taught = {*manifest.labels[:taught_count], *scoring.beyond_network}
    if taught != set(manifest.labels) or taught_count > label_count:
        raise ValueError("its labels do not match its classes")
    levels = _counted(metric.scales, _MOST_LEVELS, "noise levels")
    rank = _counted(metric.axes.T, _MOST_RANK, "axes")
    rows = _counted(templates.marks, MAX_TEMPLATES, "templates")
    kept = _counted(witnesses.labels, MAX_WITNESSES, "stored examples")
    probes = _counted(bundle.reference.inputs, _MOST_REFERENCES, "reference inputs")
    hashes = _counted(witnesses.fingerprints, _MOST_FINGERPRINTS, "fingerprints")
    _counted(classes.head.weights.T, _WIDEST_EMBEDDING, "values in an embedding")
    _check_order(templates.labels, templates.levels, rows, label_count, levels)

    signature = width - embedding * scoring.uses_embedding
    expected: dict[str, tuple[Floats | None, str, tuple[int, ...]]] = {
        "head": (classes.head.weights, "f4", (taught_count, embedding)),
        "bias": (classes.head.bias, "f4", (taught_count,)),
        "templates": (templates.marks, "f4", (rows, width)),
        "scales": (metric.scales, "f4", (levels, width)),
        "axes": (metric.axes, "f2", (levels, width, rank)),
        "volumes": (metric.log_volumes, "f8", (levels, view_count)),
        "radii": (classes.radii, "f8", (label_count, 2, levels, view_count)),
        "new radii": (classes.new_fault_radii, "f8", (2, levels, view_count)),
        "stored labels": (witnesses.labels, "i8", (kept,)),
        "stored embeddings": (witnesses.embeddings, "f4", (kept, embedding)),
        "stored signatures": (witnesses.signatures, "f4", (kept, signature)),
        "fingerprints": (witnesses.fingerprints, "u8", (hashes,)),
        "reference inputs": (bundle.reference.inputs, "f4", (probes, *_input_shape(manifest))),
        "reference outputs": (bundle.reference.outputs, "f4", (probes, embedding)),
    }
    for name, (array, kind, shape) in expected.items():
        if array is not None and (array.dtype, array.shape) != (np.dtype(kind), shape):
            raise ValueError(f"its array of {name} is of the wrong type or shape")
        if array is not None and kind[0] == "f" and not _is_ordinary(array):
            raise ValueError(f"its array of {name} holds NaN, infinity or an absurd value")
    if min(each.min() for each in (metric.scales, classes.radii, classes.new_fault_radii)) <= 0:
        raise ValueError("its radii and scales are not all above 0")
    if set(witnesses.labels.tolist()) != set(range(label_count)):
        raise ValueError("its labels do not match its stored examples")
    if manifest.has_network != (probes > 0 and embedding > 0):
        raise ValueError("its reference inputs do not match its network")
    _check_front_end(manifest)
    if bundle.normals:
        spec = manifest.input
        bundle.normals.check(0 if isinstance(spec, ThermalInput) else len(spec.channels))


def _is_ordinary(array: Floats) -> bool:
    return -_LARGEST < float(array.min(initial=0)) <= float(array.max(initial=0)) < _LARGEST


def _counted(array: Floats, most: int, what: str) -> int:
    if len(array) > most:
        raise ValueError(f"it has more than {most} {what}, the limit")
    return len(array)


def _check_order(labels: Floats, levels: Floats, rows: int, label_count: int, count: int) -> None:
    """Each class has templates at each noise level, and they are sorted."""
    if {(each.dtype.name, each.shape) for each in (labels, levels)} == {("int16", (rows,))}:
        votes = levels != BETWEEN
        levels = np.where(votes, levels, CLEAN)
        places = labels.astype(int) * count + levels
        _, sizes = np.unique(places, return_counts=True)
        is_whole = set(places[votes].tolist()) == set(range(label_count * count))
        if sizes.max() > MAX_PER_CLASS:
            raise ValueError(f"a class has more than {MAX_PER_CLASS} templates, the limit")
        if is_whole and (np.diff(places) >= 0).all() and (places % count == levels).all():
            return
    raise ValueError("its labels do not match its classes")


def _input_shape(manifest: Manifest) -> tuple[int, ...]:
    spec = manifest.input
    if isinstance(spec, ThermalInput):
        return (spec.planes, spec.size_px, spec.size_px)
    lengths = {"waveform": spec.window, "spectrum": BAND_COUNT}
    return (len(spec.channels), lengths[spec.front_end]) if spec.front_end in lengths else (0,)


def _check_front_end(manifest: Manifest) -> None:
    spec, views = manifest.input, manifest.scoring.views
    widths = [(each.name, each.stop - each.start) for each in views]
    if isinstance(spec, ThermalInput):
        fits = (
            widths[: len(views) - manifest.scoring.uses_embedding]
            == [*signature_widths(spec).items()]
            and manifest.has_network
            and (spec.kind == "celsius" or spec.planes == 3)
        )
    else:
        count, is_wide = len(spec.channels), spec.front_end == "wide_bands"
        means = [len(each) for each in spec.mean_levels_db]
        fits = (
            widths == [*view_widths(spec).items()]
            and (spec.front_end != "spectrum" or means == [BAND_COUNT] * count)
            and len(spec.masks_db) == count * is_wide
            and is_wide != manifest.has_network
        )
    if not fits:
        raise ValueError("its views do not match its input")
