"""Measures the speed tables of docs/benchmarks.md. Run it on an idle machine."""

import argparse
import os
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

# Each is a module here, whose `tables(folder)` yields markdown. The folder is empty and temporary.
PARTS = {
    "networks": "One window or frame",
    "daemon": "The daemon",
    "diagnose": "A long recording",
    "indicators": "One sensor's second of signal",
    "scaling": "Learning from more data",
    "readers": "Reading files",
    "page": "The live page",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="may be given again")
    # Before NumPy loads. A peer that is to have more threads asks for them itself.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for name in parser.parse_args().only or PARTS:
        print(f"### {PARTS[name]}", end="\n\n", flush=True)
        with TemporaryDirectory() as folder:
            for table in import_module(f"benchmarks.speed.{name}").tables(Path(folder)):
                print(table, end="\n\n", flush=True)
