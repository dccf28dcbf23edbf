"""A model's runtime on a machine with a GPU: the engine when there is one, else the CPU."""

import hashlib
import threading
from collections import Counter
from pathlib import Path

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.bundle import Bundle
from gearwatch_models.runtimes.base import Runtime, RuntimeFailedError
from gearwatch_models.runtimes.gpu.accelerator import Accelerator
from gearwatch_models.runtimes.gpu.candidate import precisions_of

_accelerators: dict[object, Accelerator] = {}
_user_counts: Counter[object] = Counter()
_sharing = threading.Lock()


class SwitchingRuntime(Runtime):
    def __init__(
        self, bundle: Bundle, cpu: Runtime, cache_dir: Path | None, *, is_required: bool
    ) -> None:
        """If the engine `is_required`, nothing stands in for the best one once that has failed."""
        self._cpu, self._is_required = cpu, is_required
        precisions = precisions_of(bundle)[: 1 if is_required else None]
        parts = [*(bundle.graphs[each] for each in precisions), bundle.reference.outputs.tobytes()]
        self._key: object = (hashlib.sha256(b"".join(parts)).digest(), cache_dir)
        with _sharing:
            if self._key not in _accelerators:
                _accelerators[self._key] = Accelerator(bundle, precisions, cache_dir)
            _user_counts[self._key] += 1
            self._accelerator = _accelerators[self._key]

    @property
    def name(self) -> str:
        return (self._accelerator.engine or self._cpu).name

    @property
    def note(self) -> str | None:
        return self._accelerator.note

    @property
    def failure(self) -> RuntimeFailedError | None:
        if self._is_required and self._accelerator.is_lost:
            return RuntimeFailedError(f"`runtime: tensorrt` cannot be met: {self.note}")
        return None

    def wait(self) -> None:
        """Until it is settled which runtime answers."""
        self._accelerator.wait()
        self._raise_failure()

    def run(self, inputs: Floats) -> Floats:
        self._raise_failure()
        trouble = None
        try:
            embeddings = self._accelerator.run(inputs)
            if embeddings is not None:
                if np.isfinite(embeddings).all():
                    return embeddings
                trouble = "it gave NaN or infinity"
        except RuntimeFailedError as error:
            trouble = str(error)
        embeddings = self._cpu.run(inputs)
        if trouble and np.isfinite(embeddings).all():  # so the inputs were not to blame
            self._accelerator.give_up(trouble)
            self._raise_failure()
        return embeddings

    def close(self) -> None:
        with _sharing:
            key, self._key = self._key, None
            if key is None:
                return
            _user_counts[key] -= 1
            if not _user_counts[key]:
                del _user_counts[key]
                _accelerators.pop(key).close()
        self._cpu.close()

    def _raise_failure(self) -> None:
        if failure := self.failure:
            raise failure
