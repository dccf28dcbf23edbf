"""What a capable user would write in place of `diagnose`: PEER NETWORK BATCH RECORDING."""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.speed.peers import PEERS, Run

RATE_HZ, WINDOW, HOP, CLASS_COUNT = 5120, 2048, 1024, 9


def batches(recording: str, size: int) -> Iterator[np.ndarray]:
    """Normalised windows, as the paper has them. Those after the last whole batch are left out."""
    held, needed = np.empty(0, np.float32), WINDOW + (size - 1) * HOP
    with soundfile.SoundFile(recording) as file:
        resampler = soxr.ResampleStream(file.samplerate, RATE_HZ, 1)
        for block in file.blocks(2**16, dtype="float32"):
            held = np.concatenate([held, resampler.resample_chunk(block)])
            while len(held) >= needed:
                windows = sliding_window_view(held[:needed], WINDOW)[::HOP, None]
                centred = windows - windows.mean(axis=-1, keepdims=True)
                yield centred / centred.std(axis=-1, keepdims=True)
                held = held[size * HOP :]


def main(peer: str, network: str, size: str, recording: str) -> None:
    """A copy of the network on each core does better than one that is spread over them."""
    head = np.random.default_rng(0).standard_normal((256, CLASS_COUNT), np.float32)
    left, turn = batches(recording, int(size)), threading.Lock()

    def take() -> np.ndarray | None:
        with turn:
            return next(left, None)

    def count(run: Run) -> np.ndarray:
        counts = np.zeros(CLASS_COUNT, int)
        while (batch := take()) is not None:
            counts += np.bincount((run(batch) @ head).argmax(axis=1), minlength=CLASS_COUNT)
        return counts

    zeros = np.zeros((int(size), 1, WINDOW), np.float32)
    runs = [PEERS[peer](Path(network), zeros.shape) for _ in os.sched_getaffinity(0)]
    runs[0](zeros)  # OpenVINO can hang if two threads make the first call at once
    with ThreadPoolExecutor(len(runs)) as pool:
        print(sum(pool.map(count, runs)))


if __name__ == "__main__":
    main(*sys.argv[1:])
