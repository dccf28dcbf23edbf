"""Other ways to classify the same windows, and the default with parts taken out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from benchmarks.vibration.splits import RATE_HZ, Split, manifest, signal_of, split_named
from gearwatch_calibration.examples.runs import Examples, Framing
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.training.ect import Augmentation, prepare_ect
from gearwatch_calibration.training.recipe import Job, Recipe
from gearwatch_models.arrays import Floats
from gearwatch_models.likelihoods import Likelihoods
from gearwatch_models.networks.export import embed
from gearwatch_models.scoring import Scorer

_WINDOW, _HOP, _BATCH = 2048, 1024, 64
Accuracies = dict[str, float]


def _accuracies(
    split: Split, labels: list[str], logits_of: Callable[[Floats], Floats]
) -> Accuracies:
    found = {}
    cases = {"clean": (0, 0), "noisy": (10 ** (2 / 20), 0), "louder": (0, 3), "quieter": (0, -3)}
    for name, (noise_share, gain_db) in cases.items():
        rng, hits = np.random.default_rng(0), []
        for path, label, _ in split.test:
            signal = signal_of(path, split.channel) * 10 ** (gain_db / 20)
            signal += noise_share * signal.std() * rng.standard_normal(len(signal), np.float32)
            windows = sliding_window_view(signal, _WINDOW)[::_HOP, None].copy()
            hits += list(logits_of(windows).argmax(axis=1) == labels.index(label))
        found[name] = float(np.mean(hits))
    return found


def _band_powers(windows: torch.Tensor) -> torch.Tensor:
    """100 log band powers to 2 kHz, with the level kept."""
    power = torch.fft.rfft(windows[:, 0] * torch.hann_window(_WINDOW)).abs()[:, 1:801] ** 2
    return power.reshape(-1, 100, 8).mean(dim=-1).log10()


def _wdcnn(class_count: int) -> nn.Module:
    """Zhang et al., Sensors 17(2) 425, 2017: one wide convolution, then four narrow ones."""
    layers: list[nn.Module] = []
    sizes = [
        (1, 16, 64, 16, 24),
        (16, 32, 3, 1, 1),
        (32, 64, 3, 1, 1),
        (64, 64, 3, 1, 1),
        (64, 64, 3, 1, 0),
    ]
    for size in sizes:
        layers += [nn.Conv1d(*size), nn.BatchNorm1d(size[1]), nn.ReLU(), nn.MaxPool1d(2)]
    head = [nn.Flatten(), nn.Linear(192, 100), nn.BatchNorm1d(100), nn.ReLU()]
    return nn.Sequential(*layers, *head, nn.Linear(100, class_count))


def peer(kind: str, name: str, seed: int, _folder: Path) -> Accuracies:
    """With 2 % speed jitter, and white noise on half of the windows."""
    split, rng = split_named(name), np.random.default_rng(seed)
    torch.manual_seed(seed)
    labels = list(dict.fromkeys(label for _, label, _ in split.train))
    signals = [
        (
            soxr.resample(signal_of(path, split.channel), RATE_HZ * speed, RATE_HZ),
            labels.index(label),
        )
        for path, label, _ in split.train
        for speed in np.linspace(0.98, 1.02, 9)
    ]
    if kind == "spectrum":
        hidden = nn.Sequential(nn.BatchNorm1d(100), nn.Linear(100, 256), nn.ReLU())
        network, prepare = nn.Sequential(hidden, nn.Linear(256, len(labels))), _band_powers
    else:
        network, prepare = _wdcnn(len(labels)), lambda x: x / x.std(dim=-1, keepdim=True)
    optimiser, steps = torch.optim.AdamW(network.parameters()), 1500
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        drawn = [signals[index] for index in rng.integers(len(signals), size=_BATCH)]
        starts = [rng.integers(len(signal) - _WINDOW) for signal, _ in drawn]
        windows = np.stack([s[i : i + _WINDOW] for (s, _), i in zip(drawn, starts, strict=True)])
        batch = torch.from_numpy(windows - windows.mean(axis=1, keepdims=True))[:, None]
        noise_shares = 10 ** ((4 - 16 * torch.rand(_BATCH, 1, 1)) / 20) * (
            torch.rand(_BATCH, 1, 1) < 0.5
        )
        batch += noise_shares * batch.std(dim=-1, keepdim=True) * torch.randn_like(batch)
        optimiser.zero_grad()
        answers = torch.tensor([label for _, label in drawn])
        nn.functional.cross_entropy(network(prepare(batch)), answers).backward()
        optimiser.step()
        rates.step()
    network.eval().requires_grad_(False)
    return _accuracies(
        split, labels, lambda x: network(prepare(torch.from_numpy(x - x.mean()))).numpy()
    )


def _prepare(
    split: Split, folder: Path, job: Job, augmentation: Augmentation
) -> tuple[Examples, Recipe]:
    job = replace(job, data=manifest(folder / "train.csv", split.train))
    return prepare_ect(job, ReadOptions((split.channel,)), Framing(), lambda *_: None, augmentation)


def paper_ect(name: str, folder: Path) -> Accuracies:
    """The published network and recipe, without the trial run that only calibrates."""
    split = split_named(name)
    examples, recipe = _prepare(split, folder, Job(folder, "paper"), Augmentation())
    network, head = recipe.train(examples, is_trial=False)
    features = recipe.modality.features
    return _accuracies(
        split, list(examples.labels), lambda x: head.logits(embed(network, features(x).inputs))
    )


def ablation(
    augmentation: Augmentation, name: str, seed: int, folder: Path
) -> dict[str, Accuracies]:
    """The network alone, the templates alone, and both."""
    split = split_named(name)
    examples, recipe = _prepare(split, folder, Job(folder, seed=seed), augmentation)
    network, classes, scoring = recipe.fit(examples, np.random.default_rng(seed), is_trial=False)
    scorer = Scorer(classes, examples.labels, scoring)
    likelihoods = Likelihoods(classes.templates, classes.metric, scoring)

    def parts(windows: Floats) -> tuple[Floats, Floats]:
        features = recipe.modality.features(windows)
        return embed(network, features.inputs), features.signatures

    ways = {
        "network": lambda windows: classes.head.logits(parts(windows)[0]),
        "templates": lambda windows: likelihoods.of(parts(windows)[1])[0],
        "both": lambda windows: scorer.logits(*parts(windows)),
    }
    return {way: _accuracies(split, list(examples.labels), each) for way, each in ways.items()}
