"""From examples and a network's embeddings to all that a bundle knows of its classes."""

from dataclasses import dataclass

import numpy as np

from gearwatch_calibration.examples.runs import Examples
from gearwatch_calibration.fitting.metric import fit_metric
from gearwatch_calibration.fitting.radii import RadiusFitter
from gearwatch_calibration.fitting.slight_faults import with_slight_faults_narrowed
from gearwatch_calibration.fitting.stand_ins import with_stand_ins
from gearwatch_calibration.fitting.stretches import Embed, Modality, Stretch
from gearwatch_calibration.fitting.templates import fit_templates
from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import Scoring
from gearwatch_models.scoring import Classes, Head, Scorer, marks_of, tempered

WITNESSES_PER_CLASS, _PROTOTYPE_EXAMPLES = 20, 256
_CHUNK = 256
_TEMPERATURES = np.geomspace(1e-3, 1e3, 121)
_DOUBTS = (0.005, 0.01, 0.02, 0.05, 0.1)
_AS_GOOD_NATS = 0.002


@dataclass(frozen=True)
class Embedded:
    labels: Integers
    embeddings: Floats
    signatures: Floats


def embed_examples(
    examples: Examples,
    labels: tuple[str, ...],
    modality: Modality,
    embed: Embed,
    most: int,
    disturb_with: np.random.Generator | None = None,
) -> Embedded:
    """At most `most` of each class, spread over its runs."""
    targets, embeddings, signatures = [], [], []
    for label in examples.labels:
        samples = examples.some_of(label, most)
        if disturb_with:
            samples = modality.disturbed(samples, disturb_with)
        targets.append(np.full(len(samples), labels.index(label)))
        for first in range(0, len(samples), _CHUNK):
            features = modality.features(samples[first : first + _CHUNK])
            embeddings.append(embed(features.inputs))
            signatures.append(features.signatures.astype(np.float32))
    return Embedded(*map(np.concatenate, (targets, embeddings, signatures)))


def fit_classes(
    examples: Examples,
    modality: Modality,
    embed: Embed,
    head: Head,
    *,
    template_weight: float,
    rng: np.random.Generator,
) -> tuple[Classes, Scoring]:
    stretches = modality.stretches(examples, embed, rng)
    fitted, scoring = classes_of(stretches, modality, head, template_weight)
    classes = with_stand_ins(fitted, examples.labels, scoring, modality, examples)
    if template_weight and len(classes.templates.labels) > len(fitted.templates.labels):
        # The network has learnt to call those loads healthy, whatever else they show.
        scoring = scoring.model_copy(update={"beyond_network": (HEALTHY,)})
    return with_slight_faults_narrowed(classes, examples.labels, scoring, modality), scoring


def classes_of(
    stretches: list[Stretch], modality: Modality, head: Head, template_weight: float
) -> tuple[Classes, Scoring]:
    labels = tuple(dict.fromkeys(stretch.label for stretch in stretches))
    plans = modality.plans(head.weights.shape[1])
    views = tuple(plan.view for plan in plans)
    scoring = Scoring(
        views=views,
        pool=modality.pool,
        drowned_level=modality.drowned_level,
        template_weight=template_weight,
    )
    metric = fit_metric(stretches, plans, modality.pool)
    templates = fit_templates(stretches, labels, metric, modality)
    radii = RadiusFitter(metric, scoring, modality, plans).fit(stretches)
    return Classes(head, templates, metric, *radii), scoring


def prototype_of(examples: Examples, label: str, modality: Modality, embed: Embed) -> Floats:
    inputs = modality.features(examples.some_of(label, _PROTOTYPE_EXAMPLES)).inputs
    prototype: Floats = embed(inputs).mean(axis=0)
    return prototype


def calibrate_confidence(
    classes: Classes, labels: tuple[str, ...], scoring: Scoring, held: Embedded, disturbed: Embedded
) -> tuple[dict[str, float], float]:
    """The temperature and doubt that suit held-out examples, and the share of them that is right.

    Clean examples are often all far from any doubt, so disturbed copies show where that begins.
    """
    scorer = Scorer(classes, labels, scoring)
    clean, hard = (
        scorer.logits(each.embeddings, marks_of(each.signatures, each.embeddings, scoring))
        for each in (held, disturbed)
    )
    logits, truths = np.concatenate([clean, hard]), np.concatenate([held.labels, disturbed.labels])
    shares = np.array(
        [tempered(logits, t, 0)[np.arange(len(logits)), truths] for t in _TEMPERATURES]
    )
    losses = np.array([-np.log((1 - d) * shares + d / len(labels)).mean(axis=1) for d in _DOUBTS])
    best_doubt = losses.min(axis=1).argmin()
    # Where nothing was mistaken any low temperature fits, and the least sure of those is taken.
    temperature = _TEMPERATURES[losses[best_doubt] <= losses.min() + _AS_GOOD_NATS].max()
    accuracy = float((clean.argmax(axis=1) == held.labels).mean())
    return {"temperature": float(temperature), "doubt": _DOUBTS[best_doubt]}, accuracy
