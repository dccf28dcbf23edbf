"""The `.gwm` file: a zip of a manifest, ONNX graphs and arrays. Nothing in it is executed."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load as load_arrays
from safetensors.numpy import save as save_arrays

from gearwatch_models.arrays import Floats, Integers
from gearwatch_models.atomic import write_atomically
from gearwatch_models.errors import InputError, blamed_on
from gearwatch_models.labels import plain_text
from gearwatch_models.manifest import FORMAT_VERSION, Manifest
from gearwatch_models.runtimes.base import TOLERANCES
from gearwatch_models.scoring import Classes
from gearwatch_models.vetting.archive import MAX_JSON_BYTES, read_limited, unpack
from gearwatch_models.vetting.arrays import check_arrays
from gearwatch_models.vetting.graph import check_graph
from gearwatch_models.vibration.physics.normals import Normals

_NORMALS = "normals.safetensors"
_MEMBERS = (
    "manifest.json",
    *(f"{name}.safetensors" for name in ("weights", "classes", "witnesses", "reference")),
    _NORMALS,
)

_Arrays = TypeVar("_Arrays")


@dataclass(frozen=True)
class Reference:
    """Network inputs, and the embeddings that torch gave for them."""

    inputs: Floats
    outputs: Floats


@dataclass(frozen=True)
class Witnesses:
    """A few real examples of each class, on which any later change of the classes is tried."""

    labels: Integers
    embeddings: Floats
    signatures: Floats
    fingerprints: Integers
    """Of all the data learnt from, so that a test on the same data can be told from a fair one."""


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    graphs: dict[str, bytes]
    """ONNX, by precision. `fp32` is there unless the bundle has no network."""
    weights: bytes
    """The torch state, as safetensors."""
    classes: Classes
    witnesses: Witnesses
    reference: Reference
    normals: Normals | None = None
    """For evidence. A vibration model has them if it has heard a whole healthy second."""

    @cached_property
    def model_id(self) -> str:
        """Names what decides the verdicts, so a copy or a re-packed file keeps its name."""
        digest = hashlib.sha256(self.manifest.model_dump_json(exclude_defaults=True).encode())
        digest.update(self.graphs.get("fp32", b""))
        digest.update(_pack(self.classes))
        return digest.hexdigest()[:8]


def require_network(bundle: Bundle, path: Path) -> None:
    if not bundle.manifest.has_network:
        raise InputError(f"{path} is a baseline. It has no network, and runs on the CPU as it is")


def save_bundle(bundle: Bundle, path: Path) -> None:
    members = {
        "manifest.json": bundle.manifest.model_dump_json(indent=2).encode(),
        **{_graph_name(name): graph for name, graph in bundle.graphs.items()},
        "weights.safetensors": bundle.weights,
        "classes.safetensors": _pack(bundle.classes),
        "witnesses.safetensors": _pack(bundle.witnesses),
        "reference.safetensors": _pack(bundle.reference),
        **({_NORMALS: _pack(bundle.normals)} if bundle.normals else {}),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            # ZipInfo's fixed date makes the same training give the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    try:
        _read(buffer.getvalue())
    except (ValueError, InputError) as error:
        raise InputError(
            f"{path} is not written: it could not be loaded ({_cause(error)})"
        ) from error
    write_atomically(path, buffer.getvalue())


def load_bundle(path: Path) -> Bundle:
    try:
        with blamed_on(path, InputError):
            return _read(read_limited(path))
    except OSError as error:
        raise InputError(f"cannot read the bundle {path}: {error.strerror or error}") from error
    except (
        zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, SafetensorError,
        AttributeError, LookupError, OverflowError, TypeError, ValueError,
    ) as error:  # fmt: skip
        raise InputError(
            f"{path} is damaged or is no gearwatch bundle ({_cause(error)}). "
            "Copy it again, or train a new one."
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return plain_text(f"manifest.json, {'.'.join(map(str, first['loc']))}: {first['msg']}")
    return plain_text(f"it lacks {error}" if isinstance(error, KeyError) else str(error))


def _read(content: bytes) -> Bundle:
    members = unpack(content, (*_MEMBERS, *map(_graph_name, TOLERANCES)))
    stated = json.loads(members["manifest.json"])
    if stated["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"it has a later bundle format than {FORMAT_VERSION}, which is the last that this "
            "gearwatch reads. Upgrade gearwatch."
        )
    bundle = Bundle(
        manifest=Manifest.model_validate(stated),
        graphs={
            precision: members[name]
            for precision in reversed(TOLERANCES)
            if (name := _graph_name(precision)) in members
        },
        weights=members["weights.safetensors"],
        classes=_unpack(Classes, _arrays(members["classes.safetensors"])),
        witnesses=_unpack(Witnesses, _arrays(members["witnesses.safetensors"])),
        reference=_unpack(Reference, _arrays(members["reference.safetensors"])),
        normals=_unpack(Normals, _arrays(members[_NORMALS])) if _NORMALS in members else None,
    )
    check_arrays(bundle)
    if bundle.manifest.has_network and "fp32" not in bundle.graphs:
        raise ValueError("it holds no graph")
    for precision, graph in bundle.graphs.items():
        try:
            check_graph(graph, bundle.reference.inputs.shape[1:])
        except ValueError as error:
            raise ValueError(f"cannot load the graph for {precision}: {error}") from error
    return bundle


def _graph_name(precision: str) -> str:
    return f"graphs/{precision}.onnx"


def _arrays(content: bytes) -> dict[str, Floats]:
    if int.from_bytes(content[:8], "little") > MAX_JSON_BYTES:
        raise ValueError("a list of arrays is cut short or over the limit")
    return load_arrays(content)


def _pack(arrays: Any) -> bytes:
    """A dataclass of arrays, or of such dataclasses, as safetensors."""
    return save_arrays(dict(_named_arrays(arrays, "")))


def _named_arrays(arrays: Any, prefix: str) -> Iterator[tuple[str, Floats]]:
    for field in fields(arrays):
        value = getattr(arrays, field.name)
        if is_dataclass(value):
            yield from _named_arrays(value, f"{prefix}{field.name}.")
        elif value is not None:
            yield prefix + field.name, np.ascontiguousarray(value)


def _unpack(kind: type[_Arrays], arrays: dict[str, Floats], prefix: str = "") -> _Arrays:
    values: dict[str, Any] = {}
    for name, part in get_type_hints(kind).items():
        if isinstance(part, type) and is_dataclass(part):
            values[name] = _unpack(part, arrays, f"{prefix}{name}.")
        elif prefix + name in arrays:
            values[name] = arrays[prefix + name]
    return kind(**values)
