"""Opens each bundle once, however many sensors use it and however often the file is reloaded."""

import threading
from dataclasses import dataclass
from pathlib import Path

from gearwatch_models.model import Model, open_model
from gearwatch_models.runtimes.choice import RuntimeChoice


@dataclass(frozen=True, eq=False)
class Loan:
    shelf: "Shelf"
    model: Model

    def again(self) -> "Loan":
        """Another of the same model, whatever has become of its file. This one must be open."""
        return self.shelf.lend_again(self)

    def close(self) -> None:
        self.shelf.take_back(self)


class Shelf:
    """A model is closed when its last loan is. One thread may lend while others give back."""

    def __init__(self) -> None:
        self._versions: dict[Loan, object] = {}
        self._lock = threading.Lock()

    def lend(self, bundle: Path, runtime: RuntimeChoice, *, wait: bool) -> Loan:
        stat = bundle.stat()
        version = (stat.st_dev, stat.st_ino, stat.st_mtime_ns, stat.st_size, runtime)
        with self._lock:
            for other, its_version in self._versions.items():
                if its_version == version:
                    return self._note(other.model, version)
        model = open_model(bundle, runtime, wait=wait)  # which can take minutes, so not locked
        with self._lock:
            return self._note(model, version)

    def lend_again(self, loan: Loan) -> Loan:
        with self._lock:
            return self._note(loan.model, self._versions[loan])

    def take_back(self, loan: Loan) -> None:
        with self._lock:
            was_out = self._versions.pop(loan, None) is not None
            is_in_use = any(other.model is loan.model for other in self._versions)
        if was_out and not is_in_use:
            loan.model.close()

    def _note(self, model: Model, version: object) -> Loan:
        self._versions[loan := Loan(self, model)] = version
        return loan
