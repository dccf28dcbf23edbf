"""Every TensorRT name and signature that we use, against NVIDIA's bindings for 10.3 and 11.

The bindings load once empty functions stand where their libraries would be. mypy's stubgen then
writes down what they really offer, and mypy checks our calls against that. No engine is involved.
"""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import REPOSITORY, lacking, program

PACKAGES = [REPOSITORY / name for name in ("agent", "calibration", "models")]
CALLER = REPOSITORY / "models" / "gearwatch_models" / "runtimes" / "gpu" / "nvinfer.py"
OURS = """
INPUT: str
OUTPUT: str
class RuntimeFailedError(Exception): ...
def tensorrt_module() -> str | None: ...
"""
MISTAKES = {
    "BuilderFlag.TF32": "BuilderFlag.TF33",
    "execute_async_v3(stream)": "execute_async_v2(stream)",
    "set_timing_cache(timing_cache, False)": "set_timing_cache(timing_cache)",
    "set_tensor_address(name, address)": "set_tensor_address(address, name)",
    "deserialize_cuda_engine(plan)": "deserialize_cuda_engine(plan, 0)",
}


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make_empty_libraries(extension, folder):
    symbols = output_of(program("nm"), "-Du", extension)
    names = re.findall(r"U ((?:create|get|initLib)[A-Z]\w+)$", symbols, re.MULTILINE)
    source = "".join(f"long {name}(void) {{ return 0; }}\n" for name in names)
    for library in re.findall(r"\[(libnv.*)\]", output_of(program("readelf"), "-d", extension)):
        output_of(program("gcc"), "-shared", "-xc", "-", "-o", folder / library, input=source)


@pytest.fixture(scope="module", params=["10.3", "11"])
def bindings(request, tmp_path_factory):
    """A folder in which `tensorrt` is the real bindings, and the environment that loads them."""
    if request.param == "10.3" and sys.version_info >= (3, 13):
        pytest.skip("TensorRT 10.3 has no bindings for this Python; .ci/run tries them on 3.10")
    fetched = Path(sys.prefix, "tensorrt-bindings", request.param)
    if not fetched.exists():
        lacking(f"the bindings of TensorRT {request.param} are missing; scripts/test fetches them")
    folder = tmp_path_factory.mktemp("bindings")
    make_empty_libraries(fetched / "tensorrt_bindings" / "tensorrt.so", folder)
    (folder / "tensorrt.py").write_text(
        "from tensorrt_bindings import *\nfrom tensorrt_bindings import __version__\n"
    )
    paths = {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": f"{folder}:{fetched}"}
    return request.param, folder, os.environ | paths


def parsable(stub):
    """Drops the few methods whose defaults come in an order that Python forbids."""
    lines = stub.splitlines()
    while True:
        try:
            ast.parse("\n".join(lines))
        except SyntaxError as error:
            lines[error.lineno - 1] = "    def _dropped(self) -> None: ..."
            assert "default" in error.msg  # noqa: PT017
        else:
            return "\n".join(lines)


def write_stubs(folder, environment):
    stubgen = Path(sys.executable).with_name("stubgen")
    output_of(stubgen, "-m", "tensorrt_bindings.tensorrt", "-o", folder / "raw", env=environment)
    stub = (folder / "raw" / "tensorrt_bindings" / "tensorrt.pyi").read_text()
    # What docstrings cannot tell stubgen: the buffer protocol, and a C++ name for a result.
    stub = stub.replace(": buffer", ": bytes")
    stub = stub.replace("class IHostMemory:", "class IHostMemory(typing.SupportsBytes):")
    stub = stub.replace("\nbool: DataType", "")  # it would hide Python's
    code = "import tensorrt; print(tensorrt.OnnxParser.get_error.__doc__)"
    get_error = re.search(
        r", (index: .*)\) ->", output_of(sys.executable, "-c", code, env=environment)
    )
    stub = stub.replace(
        "def get_error(self, *args, **kwargs):", f"def get_error(self, {get_error[1]}) -> object:"
    )
    (folder / "tensorrt.pyi").write_text(f"{parsable(stub)}\n__version__: str\n")
    for module in ("base", "gpu/presence"):
        path = folder / "gearwatch_models" / "runtimes" / f"{module}.pyi"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(OURS)


def test_every_call_fits_and_a_mistake_would_not(bindings):
    _, folder, environment = bindings
    write_stubs(folder, environment)
    mistaken = source = CALLER.read_text()
    for right, wrong in MISTAKES.items():
        assert right in source
        mistaken = mistaken.replace(right, wrong)
    (folder / "real.py").write_text(source)
    (folder / "mistaken.py").write_text(mistaken)
    checked = subprocess.run(
        [
            sys.executable, "-m", "mypy", "--config-file=", "--no-site-packages",
            "--follow-imports=silent", "--disallow-any-expr", "--disallow-untyped-calls",
            "real.py", "mistaken.py",
        ],
        cwd=folder, capture_output=True, text=True,
    )  # fmt: skip
    assert "real.py" not in checked.stdout, checked.stdout
    lines = mistaken.splitlines()
    blamed = [lines[int(at) - 1] for at in re.findall(r"mistaken.py:(\d+): error", checked.stdout)]
    for wrong in MISTAKES.values():
        assert any(wrong in line for line in blamed), checked.stdout + checked.stderr


def test_what_needs_no_library_runs_on_the_real_classes(bindings):
    version, _, environment = bindings
    code = """
from gearwatch_models.runtimes.gpu import nvinfer
trt = nvinfer.trt
nvinfer._LOGGER.log(trt.ILogger.Severity.INFO, "chatter")
nvinfer._LOGGER.log(trt.ILogger.Severity.ERROR, "a reason")
assert str(nvinfer._failure("go")) == "TensorRT cannot go: a reason"
assert nvinfer._shape_of(trt.Dims([16, 96])) == (16, 96)
assert trt.DataType.FLOAT != trt.DataType.HALF
print(nvinfer.describe_tensorrt()["TensorRT"])
"""
    assert output_of(sys.executable, "-c", code, env=environment).startswith(f"{version}.")


def test_no_other_file_calls_tensorrt():
    files = [file for package in PACKAGES for file in package.rglob("*.py")]
    pattern = re.compile(r"\btrt\b|(import|from) tensorrt(_rtx)?\b")
    assert [file for file in files if pattern.search(file.read_text())] == [CALLER]
