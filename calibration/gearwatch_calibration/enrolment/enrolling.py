"""Adds a class, or more examples of one, by adding templates. The network stays as it is."""

import logging
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from gearwatch_calibration.baseline.doubts import ONE_RECORDING
from gearwatch_calibration.bundle_data import examples_for, files_for, options_for, spelt_as_known
from gearwatch_calibration.enrolment.checks import refuse_if_harmful
from gearwatch_calibration.enrolment.damage import refuse_what_looks_like_damage
from gearwatch_calibration.examples.cautions import (
    FAULTS_UNSEEN,
    HEALTHY_ON_TRUST,
    NO_HEALTHY,
    require_enough,
    shortfall_caution,
)
from gearwatch_calibration.examples.loading import sequences_of
from gearwatch_calibration.examples.runs import EMPTY_SHARE, STOPPED_SHARE, Examples
from gearwatch_calibration.fitting.classes import (
    WITNESSES_PER_CLASS,
    embed_examples,
    prototype_of,
)
from gearwatch_calibration.fitting.modalities import modality_of
from gearwatch_calibration.fitting.normals import normals_of
from gearwatch_calibration.fitting.radii import RadiusFitter
from gearwatch_calibration.fitting.slight_faults import with_slight_faults_narrowed
from gearwatch_calibration.fitting.stand_ins import with_stand_ins
from gearwatch_calibration.fitting.stretches import Embed, Modality
from gearwatch_calibration.fitting.templates import fit_templates, join_templates
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.recordings.stated_labels import as_stated, labelled
from gearwatch_models.bundle import Bundle, Witnesses
from gearwatch_models.errors import InputError
from gearwatch_models.labels import HEALTHY, canonical_label
from gearwatch_models.manifest import Manifest, VibrationInput
from gearwatch_models.model import Model
from gearwatch_models.runtimes.choice import open_runtime
from gearwatch_models.scoring import Classes, Head

log = logging.getLogger(__name__)


def enrol(
    bundle: Bundle, paths: list[Path], label: str, options: ReadOptions, *, is_sure: bool = False
) -> Bundle:
    label = spelt_as_known(canonical_label(label), bundle.manifest)
    files = [file for path in paths for file in files_for(bundle.manifest, path, bundle.model_id)]
    entries = [Entry(file, label) for file in _of_the_class(files, label, is_sure=is_sure)]
    examples = examples_for(bundle.manifest, entries, options, dense=True)
    require_enough(examples)
    manifest = _amended(bundle.manifest, examples)
    modality = modality_of(manifest.input, manifest.evidence)
    with closing(open_runtime(bundle, "cpu")) as runtime:
        if label == HEALTHY and not is_sure:
            streams = ([each.path for each in own] for own in sequences_of(entries))
            refuse_what_looks_like_damage(Model(bundle, runtime), streams, options)
        classes = _widened(bundle, manifest, examples, modality, runtime.run)
        classes = with_stand_ins(classes, manifest.labels, manifest.scoring, modality, examples)
        classes = with_slight_faults_narrowed(classes, manifest.labels, manifest.scoring, modality)
        new = embed_examples(examples, manifest.labels, modality, runtime.run, WITNESSES_PER_CLASS)

    old = bundle.witnesses
    witnesses = Witnesses(
        np.concatenate([old.labels, new.labels]),
        np.concatenate([old.embeddings, new.embeddings]),
        np.concatenate([old.signatures, new.signatures]),
        np.union1d(old.fingerprints, examples.fingerprints),
    )
    graphs = bundle.graphs
    if manifest.scoring.uses_embedding and len(graphs) > 1:
        log.warning("FP16 and INT8 are left out, being untried on this class. `quantize` adds them")
        graphs = {"fp32": graphs["fp32"]}
    changed = replace(
        bundle, manifest=manifest, graphs=graphs, classes=classes, witnesses=witnesses
    )
    refuse_if_harmful(bundle, changed, new, label, is_sure=is_sure)
    if isinstance(spec := manifest.input, VibrationInput):
        learnt = (run.entry for run in examples.runs)
        normals = normals_of(learnt, options_for(spec, options), spec, bundle.normals)
        changed = replace(changed, normals=normals)
    return changed


def _of_the_class(files: list[Path], label: str, *, is_sure: bool) -> list[Path]:
    """Of a data set, its part with this label. Files that all have others are renamed."""
    stated = as_stated(files, label)
    if own := labelled(stated, label):
        return [each.path for each in own]
    if label == HEALTHY and not is_sure:
        raise InputError(
            f"refused: {stated[0].path} is labelled `{stated[0].label}`. If you have made sure "
            "that the machine was healthy, say so with --sure."
        )
    return files


def _amended(manifest: Manifest, examples: Examples) -> Manifest:
    (label,) = examples.labels
    spec, origin = manifest.input, manifest.origin
    if isinstance(spec, VibrationInput):
        quietest_rms = examples.quietest_rms()
        if quietest_rms < spec.stopped_rms:
            raise InputError(
                "this is so quiet that the model takes the machine to be stopped. Check --scale "
                "and the sensor; if it really was running, add the recording to the data and train."
            )
        stopped_rms = min(spec.stopped_rms, STOPPED_SHARE * quietest_rms)
        spec = spec.model_copy(update={"stopped_rms": stopped_rms})
    else:
        least_contrast = min(spec.least_contrast, EMPTY_SHARE * examples.least_contrast())
        spec = spec.model_copy(update={"least_contrast": least_contrast})
    outdated = (NO_HEALTHY, ONE_RECORDING) if label == HEALTHY else ()
    cautions = [each for each in origin.cautions if each not in outdated]
    if label not in manifest.labels and (caution := shortfall_caution(examples, label)):
        cautions.append(caution)
    if label == HEALTHY:
        added = [HEALTHY_ON_TRUST] + [FAULTS_UNSEEN] * (manifest.labels != (HEALTHY,))
        cautions += [each for each in added if each not in cautions]
    counts = Counter(origin.examples) + examples.counts()
    # A prototype network takes a new class as it took the others. Else the templates must decide.
    gets_prototype = manifest.network.name == "mspnet" and label not in manifest.labels
    enrolled = manifest.scoring.beyond_network + (() if gets_prototype else (label,))
    return manifest.model_copy(
        update={
            "labels": tuple(dict.fromkeys((*manifest.labels, label))),
            "input": spec,
            "scoring": manifest.scoring.model_copy(
                update={"beyond_network": tuple(dict.fromkeys(enrolled))}
            ),
            "origin": origin.model_copy(update={"examples": counts, "cautions": tuple(cautions)}),
        }
    )


def _widened(
    bundle: Bundle, manifest: Manifest, examples: Examples, modality: Modality, embed: Embed
) -> Classes:
    classes = bundle.classes
    stretches = modality.stretches(examples, embed, np.random.default_rng(0))
    added = fit_templates(stretches, manifest.labels, classes.metric, modality)
    templates = join_templates([classes.templates, added])
    if manifest.labels == bundle.manifest.labels:
        return replace(classes, templates=templates)
    plans = modality.plans(classes.head.weights.shape[1])
    radii = RadiusFitter(classes.metric, manifest.scoring, modality, plans).fit_new(
        stretches, classes
    )
    head = classes.head
    if manifest.network.name == "mspnet":
        prototype = prototype_of(examples, manifest.labels[-1], modality, embed)
        head = Head(np.vstack([head.weights, prototype]))
    return replace(classes, head=head, templates=templates, radii=np.stack([*classes.radii, radii]))
