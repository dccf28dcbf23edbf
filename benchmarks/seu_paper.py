"""The ECT paper's experiment on the SEU set, with its optimistic random split of windows."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from gearwatch_calibration.examples.runs import Framing
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.training.ect import Augmentation, prepare_ect
from gearwatch_calibration.training.recipe import Job
from gearwatch_models.networks.export import embed

_WINDOWS_PER_RECORDING = 500


def accuracy(folder: Path, channel: int, seed: int) -> float:
    job, rng = Job(folder, "paper", seed), np.random.default_rng(seed)
    examples, recipe = prepare_ect(
        job, ReadOptions((channel,)), Framing(hop=2048), lambda *_: None, Augmentation()
    )
    train, test = [], []
    for run in examples.runs:
        windows = rng.permutation(run.samples[:_WINDOWS_PER_RECORDING])
        tenth = max(1, len(windows) // 10)
        test.append(replace(run, samples=windows[:tenth]))
        train.append(replace(run, samples=windows[tenth:]))
    network, head = recipe.train(examples.with_runs(train), is_trial=False)
    windows, truths = examples.with_runs(test).stacked()
    logits = head.logits(embed(network, recipe.modality.features(windows).inputs))
    return float((logits.argmax(axis=1) == truths).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds gearset/ and bearingset/")
    parser.add_argument("--channel", type=int, default=2, help="2 to 4 are on the planetary box")
    parser.add_argument("--seed", type=int, default=0)
    print(f"{accuracy(**vars(parser.parse_args())):.2%}")
