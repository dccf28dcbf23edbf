"""Trains MSPNet in episodes: the narrow default, or the published one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gearwatch_calibration.examples.loading import load_pictures
from gearwatch_calibration.examples.runs import EMPTY_SHARE, Examples
from gearwatch_calibration.fitting.classes import prototype_of
from gearwatch_calibration.fitting.pictures import noisy, varied
from gearwatch_calibration.recordings.dataset import find_entries
from gearwatch_calibration.recordings.paths import THERMAL_SUFFIXES
from gearwatch_calibration.recordings.pictures import PictureOptions
from gearwatch_calibration.training.loop import Progress, Schedule, Trainer, one_cycle
from gearwatch_calibration.training.recipe import Job, Recipe, make_bundle
from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.bundle import Bundle
from gearwatch_models.manifest import Crop, Evidence, ThermalInput
from gearwatch_models.networks.export import embed
from gearwatch_models.networks.mspnet import MspNet, episode_logits
from gearwatch_models.scoring import Head
from gearwatch_models.shapes import NARROW_MSPNET, PAPER_MSPNET, MspNetShape


@dataclass(frozen=True)
class _Preset:
    size_px: int
    epochs: int
    ways: int
    shots: int
    queries: int


_PAPER = _Preset(size_px=224, epochs=100, ways=5, shots=5, queries=5)
_DEFAULT = _Preset(size_px=64, epochs=60, ways=12, shots=2, queries=2)
_PAPER_RATE, _PAPER_EPOCHS_PER_CUT = 1e-3, 10
_STEPS_PER_EPOCH, _RATE, _WEIGHT_DECAY = 12, 3e-3, 0.01


def train_mspnet(job: Job, crop: Crop, counts: PictureOptions, progress: Progress) -> Bundle:
    return make_bundle(job, *prepare_mspnet(job, crop, counts, progress))


def prepare_mspnet(
    job: Job, crop: Crop, counts: PictureOptions, progress: Progress
) -> tuple[Examples, Recipe]:
    preset = _PAPER if job.preset == "paper" else _DEFAULT
    examples, kind = load_pictures(
        find_entries(job.data, THERMAL_SUFFIXES), preset.size_px, crop, counts
    )
    hottest_c = max(float(np.percentile(run.samples, 99.9)) for run in examples.runs)
    spec = ThermalInput(
        kind=kind,
        size_px=preset.size_px,
        crop=crop,
        counts=(counts.format, counts.scale_c, counts.offset_c),
        least_contrast=EMPTY_SHARE * examples.least_contrast(),
        planes=3 if kind == "colour" or preset is _PAPER else 1,
        span_c=max(hottest_c, 1.0) if kind == "celsius" else 1.0,
    )
    return examples, _MspNetRecipe(job, preset, spec, Trainer(job.seed, progress))


def paper_schedule(epochs: int, steps_per_epoch: int) -> Schedule:
    return Schedule(
        epochs * steps_per_epoch,
        lambda step: _PAPER_RATE * 0.1 ** (step // steps_per_epoch // _PAPER_EPOCHS_PER_CUT),
    )


class _MspNetRecipe(Recipe):
    spec: ThermalInput
    shape: MspNetShape

    def __init__(self, job: Job, preset: _Preset, spec: ThermalInput, trainer: Trainer) -> None:
        super().__init__(spec, Evidence(minimum=2, span=5))
        self._preset, self._trainer = preset, trainer
        self.template_weight = 0.0 if preset is _PAPER else 1.0
        self._epochs = job.epochs or preset.epochs
        self.shape = PAPER_MSPNET if preset is _PAPER else NARROW_MSPNET

    def extremes(self, sample: Floats) -> list[Floats]:
        brightest = sample * 20 if self.spec.kind == "celsius" else np.ones_like(sample)
        return [brightest, sample * np.float32(1e-3)]

    def train(self, examples: Examples, *, is_trial: bool) -> tuple[MspNet, Head]:
        pictures, targets = examples.stacked()
        preset, epochs = self._preset, self._trainer.epochs(self._epochs, is_trial)
        if preset is _PAPER:
            per_episode = preset.ways * (preset.shots + preset.queries)
            schedule = paper_schedule(epochs, math.ceil(len(pictures) / per_episode))
        else:
            schedule = one_cycle(epochs * _STEPS_PER_EPOCH, _RATE, _WEIGHT_DECAY)
        network = MspNet(self.shape, self.spec.planes)
        network.to(memory_format=torch.channels_last)
        losses = self._losses(network, pictures, targets)
        self._trainer.optimise(network, losses, schedule, is_trial=is_trial)
        prototypes = [
            prototype_of(examples, label, self.modality, partial(embed, network))
            for label in examples.labels
        ]
        return network, Head(np.stack(prototypes))

    def _losses(self, network: MspNet, pictures: Floats, targets: Integers) -> Iterator[Tensor]:
        preset, rng = self._preset, self._trainer.rng
        members = [np.flatnonzero(targets == label) for label in np.unique(targets)]
        ways, drawn = min(preset.ways, len(members)), preset.shots + preset.queries
        answers = self._trainer.tensor(np.repeat(np.arange(ways), preset.queries))
        while True:
            # A class with too few frames repeats them, each time with other noise.
            rows = [
                np.resize(rng.permutation(members[label]), drawn)
                for label in rng.choice(len(members), ways, replace=False)
            ]
            inputs = self.modality.features(self._vary(pictures[np.concatenate(rows)])).inputs
            embeddings = network(self._trainer.tensor(inputs)).reshape(ways, drawn, -1)
            support, queries = embeddings[:, : preset.shots], embeddings[:, preset.shots :]
            yield functional.cross_entropy(episode_logits(support, queries.flatten(0, 1)), answers)

    def _vary(self, pictures: Floats) -> Floats:
        change = noisy if self._preset is _PAPER else varied
        return change(pictures, self.spec, self._trainer.rng)
