"""The steps from examples to a bundle, which are the same for both networks."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from torch import nn

from gearwatch_calibration.examples.cautions import cautions_about, require_enough
from gearwatch_calibration.examples.holdout import hold_out
from gearwatch_calibration.examples.runs import Examples
from gearwatch_calibration.fitting.classes import (
    WITNESSES_PER_CLASS,
    calibrate_confidence,
    embed_examples,
    fit_classes,
)
from gearwatch_calibration.fitting.modalities import modality_of
from gearwatch_calibration.precision.reduce import with_fp16
from gearwatch_calibration.recordings.dataset import data_name
from gearwatch_models.arrays import Floats
from gearwatch_models.bundle import Bundle, Witnesses
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import (
    Evidence,
    Manifest,
    Origin,
    Scoring,
    ThermalInput,
    VibrationInput,
)
from gearwatch_models.networks.export import embed, export_graph, export_weights
from gearwatch_models.scoring import Classes, Head
from gearwatch_models.shapes import EctShape, MspNetShape

log = logging.getLogger(__name__)

_HELD_PER_CLASS, _MOST_TO_JUDGE = 400, 1024
_ORDINARY_REFERENCES = 3


@dataclass(frozen=True)
class Job:
    data: Path
    preset: Literal["default", "paper"] = "default"
    seed: int = 0
    epochs: int | None = None
    """The preset's own number when None."""


class Recipe(ABC):
    """What differs between the networks."""

    shape: EctShape | MspNetShape
    template_weight: float

    def __init__(self, spec: VibrationInput | ThermalInput, evidence: Evidence) -> None:
        self.spec, self.evidence = spec, evidence
        self.modality = modality_of(spec, evidence)

    @abstractmethod
    def train(self, examples: Examples, *, is_trial: bool) -> tuple[nn.Module, Head]:
        """A new network. A trial's only use is calibration, so it may be cut short."""

    @abstractmethod
    def extremes(self, sample: Floats) -> list[Floats]:
        """Versions of an example that strain a runtime's arithmetic."""

    def fit(
        self, examples: Examples, rng: np.random.Generator, *, is_trial: bool
    ) -> tuple[nn.Module, Classes, Scoring]:
        network, head = self.train(examples, is_trial=is_trial)
        return network, *fit_classes(
            examples,
            self.modality,
            partial(embed, network),
            head,
            template_weight=self.template_weight,
            rng=rng,
        )


def make_bundle(job: Job, examples: Examples, recipe: Recipe) -> Bundle:
    labels, modality, rng = examples.labels, recipe.modality, np.random.default_rng(job.seed)
    if len(labels) < 2:
        raise InputError(f"{job.data} has only the label `{labels[0]}`; training needs two or more")
    require_enough(examples)
    cautions = cautions_about(examples)
    split = hold_out(examples)

    network, classes, scoring = recipe.fit(split.fit, rng, is_trial=True)
    held = partial(
        embed_examples, split.held, labels, modality, partial(embed, network), _HELD_PER_CLASS
    )
    confidence, accuracy = calibrate_confidence(
        classes, labels, scoring, held(), held(disturb_with=rng)
    )
    network, classes, scoring = recipe.fit(examples, rng, is_trial=False)

    ordinary = examples.some(_ORDINARY_REFERENCES)
    probes = [*ordinary, *recipe.extremes(ordinary[0])]
    graph, reference = export_graph(network, modality.features(np.stack(probes)).inputs)
    kept = embed_examples(examples, labels, modality, partial(embed, network), WITNESSES_PER_CLASS)
    manifest = Manifest(
        labels=labels,
        input=recipe.spec,
        network=recipe.shape,
        evidence=recipe.evidence,
        scoring=scoring.model_copy(update=confidence),
        origin=Origin(
            data=data_name([job.data]),
            simulated=any(run.entry.simulated for run in examples.runs),
            preset=job.preset,
            seed=job.seed,
            examples=examples.counts(),
            held_out_by=split.by,
            held_out_accuracy=round(accuracy, 4),
            cautions=cautions,
        ),
    )
    witnesses = Witnesses(kept.labels, kept.embeddings, kept.signatures, examples.fingerprints)
    bundle = Bundle(
        manifest, {"fp32": graph}, export_weights(network), classes, witnesses, reference
    )
    judged = modality.features(split.held.some(_MOST_TO_JUDGE))
    bundle, agreement = with_fp16(bundle, judged)
    log.info("FP16 is %s: %s", "added" if agreement.is_enough else "left out", agreement)
    return bundle
