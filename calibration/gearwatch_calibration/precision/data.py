"""Reads a data set as the features that a bundle takes."""

from pathlib import Path

from gearwatch_calibration.bundle_data import entries_for, examples_for
from gearwatch_calibration.examples.holdout import hold_out
from gearwatch_calibration.examples.runs import Examples
from gearwatch_calibration.fitting.modalities import modality_of
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import Bundle
from gearwatch_models.errors import InputError
from gearwatch_models.scoring import Features

_MOST_TO_CALIBRATE, _MOST_TO_JUDGE = 1024, 4096


def all_features(bundle: Bundle, data: Path, options: ReadOptions) -> Features:
    return _features(bundle, _load(bundle, data, options), _MOST_TO_JUDGE)


def split_features(bundle: Bundle, data: Path, options: ReadOptions) -> tuple[Features, Features]:
    """A part to calibrate on, and a separate part to judge on."""
    examples = _load(bundle, data, options)
    split = hold_out(examples)
    if short := [label for label in examples.labels if label not in split.held.labels]:
        raise InputError(f"{data} has too little of `{'`, `'.join(short)}` to hold any out")
    # Layers that never met a fault's signal would clip it.
    if absent := [label for label in bundle.manifest.labels if label not in examples.labels]:
        raise InputError(
            f"{data} has nothing labelled `{'`, `'.join(absent)}`. "
            "INT8 must be calibrated and judged on every class that the model knows."
        )
    calibration = _features(bundle, split.fit, _MOST_TO_CALIBRATE)
    return calibration, _features(bundle, split.held, _MOST_TO_JUDGE)


def _load(bundle: Bundle, data: Path, options: ReadOptions) -> Examples:
    return examples_for(bundle.manifest, entries_for(bundle.manifest, data), options)


def _features(bundle: Bundle, examples: Examples, most: int) -> Features:
    modality = modality_of(bundle.manifest.input, bundle.manifest.evidence)
    return modality.features(examples.some(most))
