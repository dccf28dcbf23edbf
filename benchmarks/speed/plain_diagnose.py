"""What a capable user would write in place of `diagnose`: PEER NETWORK BATCH THREADS RECORDING."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.speed.peers import PEERS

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


if __name__ == "__main__":
    peer, network, size, threads, recording = sys.argv[1:]
    run = PEERS[peer](Path(network), (int(size), 1, WINDOW), int(threads))
    head = np.random.default_rng(0).standard_normal((256, CLASS_COUNT), np.float32)
    counts = np.zeros(CLASS_COUNT, int)
    for batch in batches(recording, int(size)):
        counts += np.bincount((run(batch) @ head).argmax(axis=1), minlength=CLASS_COUNT)
    print(counts)
