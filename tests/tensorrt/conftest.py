import importlib.util
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gearwatch_models.bundle import load_bundle
from gearwatch_models.runtimes.gpu import presence
from tests.precision.graphs import in_every_precision

STAND_INS = Path(__file__).with_name("stand_ins")
_GPU = "gearwatch_models.runtimes.gpu"
_USERS = {f"{_GPU}.cuda", f"{_GPU}.nvinfer", f"{_GPU}.engine"}

# The `test` extra has neither.
_NEEDS = {"test_real_builder.py": "torch", "test_real_bindings.py": "mypy"}
collect_ignore = [name for name, module in _NEEDS.items() if not importlib.util.find_spec(module)]


def _unload_nvidia():
    names = [
        name
        for name in sys.modules
        if name in _USERS or name.partition(".")[0] in ("cuda", "tensorrt")
    ]
    return {name: sys.modules.pop(name) for name in names}


@pytest.fixture
def devices(tmp_path, monkeypatch):
    """An empty /dev, on a machine that shows no other sign of a GPU."""
    monkeypatch.setattr(presence, "DEVICES", tmp_path / "dev")
    monkeypatch.setattr(presence, "OTHER_SIGNS", ())
    presence.DEVICES.mkdir()
    return presence.DEVICES


@pytest.fixture
def stand_ins(tmp_path, monkeypatch, devices):
    """Here and in every child process."""
    (devices / "nvmap").touch()
    (tmp_path / "faults").mkdir()
    monkeypatch.setenv("STAND_IN_FOLDER", str(tmp_path / "faults"))
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS))
    monkeypatch.syspath_prepend(STAND_INS)
    real = _unload_nvidia()
    yield
    _unload_nvidia()
    sys.modules.update(real)


@pytest.fixture(scope="session")
def with_precisions(ect):
    bundle = load_bundle(ect)
    graphs = in_every_precision(bundle.graphs["fp32"], bundle.reference)
    return lambda *names: replace(bundle, graphs={name: graphs[name] for name in ("fp32", *names)})
