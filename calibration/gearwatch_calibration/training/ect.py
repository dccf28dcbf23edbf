"""Trains ECT: the narrow default on spectra, or the published one on waveforms."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor
from torch.nn import functional

from gearwatch_calibration.bundle_data import options_for
from gearwatch_calibration.examples.loading import load_windows
from gearwatch_calibration.examples.runs import STOPPED_SHARE, Examples, Framing
from gearwatch_calibration.fitting.normals import normals_of
from gearwatch_calibration.fitting.spectra import SpectrumBank, noise_share
from gearwatch_calibration.recordings.dataset import find_entries
from gearwatch_calibration.recordings.paths import AUDIO_SUFFIXES
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.training.loop import Progress, Schedule, Trainer, one_cycle, warm_cosine
from gearwatch_calibration.training.recipe import Job, Recipe, make_bundle
from gearwatch_models.arrays import Floats
from gearwatch_models.bundle import Bundle
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.networks.ect import Ect
from gearwatch_models.scoring import Head
from gearwatch_models.shapes import NARROW_ECT, PAPER_ECT
from gearwatch_models.vibration.features import (
    BAND_COUNT,
    band_levels_db,
    spectrum_inputs,
    vibration_features,
)

_EPOCHS = 30
_PAPER_BATCH, _PAPER_RATE, _PAPER_WARM_EPOCHS = 128, 5e-4, 3
_BATCH, _STEPS_PER_EPOCH, _RATE, _WEIGHT_DECAY, _LABEL_SMOOTHING = 96, 20, 1e-3, 0.05, 0.05
_SIGNAL_TO_NOISE_DB = (-4, 8)
_BANK_SAMPLES = 16_000_000
_EXTREME_GAINS = (1e3, 1e-4)


@dataclass(frozen=True)
class Augmentation:
    speed_share: float = 0.02
    gain_db: float = 6.0
    colour_db: float = 2.0
    noisy_share: float = 0.7


def train_ect(job: Job, options: ReadOptions, framing: Framing, progress: Progress) -> Bundle:
    examples, recipe = prepare_ect(job, options, framing, progress, Augmentation())
    spec = recipe.spec
    assert isinstance(spec, VibrationInput)
    entries = (run.entry for run in examples.runs)
    normals = normals_of(entries, options_for(spec, options), spec, None)
    return replace(make_bundle(job, examples, recipe), normals=normals)


def prepare_ect(
    job: Job, options: ReadOptions, framing: Framing, progress: Progress, augmentation: Augmentation
) -> tuple[Examples, Recipe]:
    is_paper = job.preset == "paper"
    entries = find_entries(job.data, AUDIO_SUFFIXES)
    examples, channels = load_windows(entries, options, framing, dense=not is_paper)
    spec = VibrationInput(
        rate_hz=framing.rate_hz,
        window=framing.window,
        hop=framing.hop,
        channels=channels,
        scale_g=examples.scale_g,
        front_end="waveform",
        stopped_rms=STOPPED_SHARE * examples.quietest_rms(),
    )
    trainer = Trainer(job.seed, progress)
    if is_paper:
        recipe: _EctRecipe = _PaperRecipe(spec, framing, job.epochs or _EPOCHS, trainer)
    else:
        spectral = {"front_end": "spectrum", "mean_levels_db": _mean_levels_db(examples, spec)}
        spec = spec.model_copy(update=spectral)
        recipe = _NarrowRecipe(spec, framing, job.epochs or _EPOCHS, trainer, augmentation)
    return examples, recipe


def _mean_levels_db(examples: Examples, spec: VibrationInput) -> tuple[tuple[float, ...], ...]:
    signatures = vibration_features(examples.some(512), spec).signatures
    levels_db = signatures[:, : len(spec.channels) * BAND_COUNT].mean(axis=0).round(1)
    return tuple(map(tuple, levels_db.reshape(-1, BAND_COUNT).tolist()))


def paper_schedule(epochs: int, steps_per_epoch: int) -> Schedule:
    return Schedule(
        epochs * steps_per_epoch,
        lambda step: _PAPER_RATE * warm_cosine(step // steps_per_epoch, _PAPER_WARM_EPOCHS, epochs),
    )


class _EctRecipe(Recipe):
    spec: VibrationInput
    shape = PAPER_ECT

    def __init__(
        self, spec: VibrationInput, framing: Framing, epochs: int, trainer: Trainer
    ) -> None:
        super().__init__(spec, framing.evidence())
        self._epochs, self._trainer = epochs, trainer

    def extremes(self, sample: Floats) -> list[Floats]:
        return [sample * np.float32(gain) for gain in _EXTREME_GAINS]

    def train(self, examples: Examples, *, is_trial: bool) -> tuple[Ect, Head]:
        _, channel_count, length = self.modality.features(examples.runs[0].samples[:1]).inputs.shape
        network = Ect(self.shape, channel_count, length, len(examples.labels))
        losses, schedule = self.course(
            network, examples, self._trainer.epochs(self._epochs, is_trial)
        )
        self._trainer.optimise(network, losses, schedule, is_trial=is_trial)
        weights, bias = (each.detach().cpu().numpy() for each in network.head.parameters())
        return network, Head(weights, bias)

    @abstractmethod
    def course(
        self, network: Ect, examples: Examples, epochs: int
    ) -> tuple[Iterator[Tensor], Schedule]:
        """The loss of each step, and the rates to follow them at."""

    def _logits(self, network: Ect, inputs: Floats) -> Tensor:
        logits: Tensor = network.head(network(self._trainer.tensor(inputs)))
        return logits


class _PaperRecipe(_EctRecipe):
    template_weight = 0.0

    def course(
        self, network: Ect, examples: Examples, epochs: int
    ) -> tuple[Iterator[Tensor], Schedule]:
        windows, targets = examples.stacked()
        one_hot = np.eye(len(examples.labels), dtype=np.float32)

        def losses() -> Iterator[Tensor]:
            while True:
                order = self._trainer.rng.permutation(len(windows))
                for first in range(0, len(order), _PAPER_BATCH):
                    rows = order[first : first + _PAPER_BATCH]
                    logits = self._logits(network, self.modality.features(windows[rows]).inputs)
                    yield functional.mse_loss(logits, self._trainer.tensor(one_hot[targets[rows]]))

        return losses(), paper_schedule(epochs, math.ceil(len(windows) / _PAPER_BATCH))


class _NarrowRecipe(_EctRecipe):
    shape = NARROW_ECT
    template_weight = 1.0

    def __init__(
        self,
        spec: VibrationInput,
        framing: Framing,
        epochs: int,
        trainer: Trainer,
        augmentation: Augmentation,
    ) -> None:
        super().__init__(spec, framing, epochs, trainer)
        self._augmentation = augmentation

    def course(
        self, network: Ect, examples: Examples, epochs: int
    ) -> tuple[Iterator[Tensor], Schedule]:
        most = max(64, _BANK_SAMPLES // (len(examples.labels) * examples.runs[0].samples[0].size))
        windows = [examples.some_of(label, most) for label in examples.labels]
        bank, rng = SpectrumBank(np.concatenate(windows)), self._trainer.rng
        counts = np.array([len(each) for each in windows])

        def losses() -> Iterator[Tensor]:
            while True:
                labels = rng.integers(len(counts), size=_BATCH)  # evenly, however much each has
                rows = (counts.cumsum() - counts)[labels] + rng.integers(counts[labels])
                logits = self._logits(network, self._varied_inputs(bank, rows))
                answers = self._trainer.tensor(labels)
                yield functional.cross_entropy(logits, answers, label_smoothing=_LABEL_SMOOTHING)

        return losses(), one_cycle(epochs * _STEPS_PER_EPOCH, _RATE, _WEIGHT_DECAY)

    def _varied_inputs(self, bank: SpectrumBank, rows: Floats) -> Floats:
        rng, vary = self._trainer.rng, self._augmentation
        speeds = 1 + vary.speed_share * rng.uniform(-1, 1, _BATCH)
        is_noisy = rng.random(_BATCH) < vary.noisy_share
        shares = noise_share(rng.uniform(*_SIGNAL_TO_NOISE_DB, _BATCH)) * is_noisy
        power = bank.power(rows, speeds, shares, rng, vary.colour_db)
        gains_db = vary.gain_db * rng.uniform(-1, 1, (_BATCH, 1, 1))
        return spectrum_inputs(band_levels_db(power, self.spec.window) + gains_db, self.spec)
