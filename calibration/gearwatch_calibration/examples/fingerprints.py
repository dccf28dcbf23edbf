"""Recognises data that was learnt from, whatever its file is called.

Samples and pixels are hashed as they were read: the last bits of what is resampled or resized
differ between machines and between versions of the libraries.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from gearwatch_calibration.recordings.recording import Recording
from gearwatch_calibration.sampling import even_indices
from gearwatch_models.arrays import Floats, Integers

_MOST_KEPT = 4096


def fingerprint(values: Floats) -> int:
    return int.from_bytes(hashlib.blake2b(values.tobytes(), digest_size=8).digest(), "little")


def fingerprinted(recording: Recording, window_s: float, prints: list[int]) -> Iterator[Floats]:
    """Its blocks. Each half window of them adds to `prints`, unless it is flat as in any file."""
    length = round(window_s * recording.signal.rate_hz / 2)
    rest = np.empty((0, recording.signal.channel_count), np.float32)
    for block in recording.blocks():
        rest = np.concatenate([rest, block])
        while len(rest) >= length:
            piece, rest = rest[:length], rest[length:]
            if (piece[1:] > piece[:-1]).any():
                prints.append(fingerprint(piece))
        yield block


def to_keep(streams: Collection[Sequence[int]]) -> Integers:
    """Of the start of each and of places all along it, so that a part is recognised too."""
    most = max(2, _MOST_KEPT // len(streams))
    some = [own[index] for own in streams if own for index in even_indices(len(own), most)]
    return np.unique(np.array(some, np.uint64))
