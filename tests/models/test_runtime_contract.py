"""What every runtime must do."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gearwatch_models.bundle import load_bundle
from gearwatch_models.runtimes.base import RuntimeFailedError, verify
from gearwatch_models.runtimes.choice import open_runtime
from tests.gpu.needs import require_tensorrt


@pytest.fixture(params=["ect", "mspnet"])
def bundle(request):
    return load_bundle(request.getfixturevalue(request.param))


@pytest.fixture(params=["cpu", pytest.param("tensorrt", marks=pytest.mark.gpu)])
def runtime(request, bundle, bundle_folder):
    if request.param == "tensorrt":
        require_tensorrt()
    fp32_only = replace(bundle, graphs={"fp32": bundle.graphs["fp32"]})
    with open_runtime(fp32_only, request.param, cache_dir=bundle_folder / "engines") as opened:
        yield opened


def test_it_matches_torch_at_any_batch_size(runtime, bundle):
    verify(runtime, bundle.reference)
    many = np.repeat(bundle.reference.inputs, 15, axis=0)
    singly = [runtime.run(each[None])[0] for each in bundle.reference.inputs]
    np.testing.assert_allclose(runtime.run(many)[::15], singly, rtol=1e-4, atol=1e-4)


def test_a_result_is_not_changed_by_the_next_run(runtime, bundle):
    first = runtime.run(bundle.reference.inputs[:1])
    kept = first.copy()
    runtime.run(bundle.reference.inputs[-1:])
    np.testing.assert_array_equal(first, kept)


def test_a_wrong_shape_is_an_error(runtime, bundle):
    with pytest.raises(RuntimeFailedError):
        runtime.run(bundle.reference.inputs[..., :-1])


def test_a_closed_runtime_gives_no_result(runtime, bundle):
    runtime.close()
    with pytest.raises(RuntimeFailedError):
        runtime.run(bundle.reference.inputs)


def test_onnx_runtime_leaves_no_trace_of_telemetry(tmp_path):
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    check = (
        "import os, gearwatch_models.runtimes.onnx_cpu as _\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    subprocess.run([sys.executable, "-c", check], env=environment, check=True)
    assert not list(tmp_path.iterdir())
