"""Bundles made to mislead or to exhaust the agent are refused, quickly and in little memory."""

import json
import os
import struct
import tracemalloc
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load, save

from gearwatch_models.bundle import load_bundle, save_bundle
from gearwatch_models.errors import InputError
from gearwatch_models.verdict import State
from gearwatch_models.vetting.archive import MAX_BYTES
from gearwatch_models.vetting.graph import check_graph
from gearwatch_models.vibration.features import vibration_features
from tests.support.altered_bundles import rewritten
from tests.support.needs import REPOSITORY
from tests.support.signals import gearbox_g

ECT = REPOSITORY / "agent/gearwatch/demo/bundles/ect.gwm"
GRAPH = load_bundle(ECT).graphs["fp32"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "crafted.gwm"


def assert_refused(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause) as error:
            load_bundle(path)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()
    assert path.name in str(error.value)
    assert str(error.value).isprintable()


def with_value(keys, value):
    def change(content):
        part = manifest = json.loads(content)
        *parents, last = (int(key) if key.isdigit() else key for key in keys.split("."))
        for key in parents:
            part = part[key]
        part[last] = value
        return json.dumps(manifest)

    return change


@pytest.mark.parametrize(
    ("method", "stated_size", "cause"),
    [
        (zipfile.ZIP_DEFLATED, None, "over 1 MB"),
        (zipfile.ZIP_DEFLATED, 100, "CRC"),
        (zipfile.ZIP_BZIP2, 100, "another method"),
    ],
)
def test_a_member_that_unpacks_to_much_more_than_it_seems(path, method, stated_size, cause):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        archive.writestr("manifest.json", bytes(60 * 2**20))
    if stated_size:
        content = bytearray(path.read_bytes())
        struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, stated_size)
        path.write_bytes(content)
    assert_refused(path, cause)


def test_too_many_members_too_large_a_file_and_a_pipe(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(1000):
            archive.writestr(f"graphs/{number}.onnx", b"")
    assert_refused(path, "more than 64 members")
    os.truncate(path, MAX_BYTES + 1)
    assert_refused(path, "over 128 MB")
    path.unlink()
    os.mkfifo(path)
    assert_refused(path, "not a plain file")


def test_members_with_other_names_go_nowhere(path):
    path.write_bytes(ECT.read_bytes())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("graphs/../../\x1b[2J.onnx", GRAPH)
    assert list(load_bundle(path).graphs) == ["fp32"]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "content", [b"[" * 500_000, b'{"format_version": ' + b"9" * 9000 + b"}"], ids=["deep", "long"]
)
def test_json_that_strains_the_parser(path, content):
    assert_refused(rewritten(ECT, path, "manifest.json", lambda _: content), "damaged|later")


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        ("input.channels", list(range(1, 100)), "limit of 64 channels"),
        ("input.channels", [1, 2], "wrong type or shape"),
        ("input.hop", 1, "vibration.hop"),
        ("input.window", 2**30, "vibration.window"),
        ("input.rate_hz", float("nan"), "vibration.rate_hz"),
        ("input.mean_levels_db", [[0]], "do not match"),
        ("input.front_end", "wide_bands", "wrong type or shape"),
        ("network", {"name": "baseline"}, "do not match"),
        ("evidence.span", 10**9, "evidence.span"),
        ("evidence.minimum", 99, "too short"),
        ("scoring.pool", 10**400, "scoring.pool"),
        ("scoring.views.0.stop", 10**9, "overlap"),
        ("scoring.views.2.stop", 10**9, "over the limit"),
        ("scoring.views.0.name", "other", "do not match"),
        ("scoring.beyond_network", ["nobody"], "do not match"),
        ("labels", [f"fault {n}" for n in range(300)], "limit of 256"),
        ("labels.1", "\x1b]0;title\x07", "invisible"),
        ("labels.1", "healthy", "twice"),
        ("labels.0", "Normal", "not written as"),
        ("origin.\x1b[2J\n", 1, "Extra inputs"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_manifest_values(path, keys, value, cause):
    assert_refused(rewritten(ECT, path, "manifest.json", with_value(keys, value)), cause)


def test_free_text_becomes_one_short_printable_line(path):
    change = with_value("origin.cautions", ["a\x1b[2J\nb\udc80" + "c" * 9000])
    (caution,) = load_bundle(rewritten(ECT, path, "manifest.json", change)).manifest.origin.cautions
    assert caution.startswith("a?[2J?b?c")
    assert len(caution) == 1000


@pytest.mark.parametrize(
    ("member", "name", "change", "cause"),
    [
        ("classes", "radii", lambda a: a * np.inf, "infinity"),
        ("classes", "radii", lambda a: a * 1e200, "absurd"),
        ("classes", "radii", lambda a: -a, "above 0"),
        ("classes", "metric.scales", lambda a: a * 0, "above 0"),
        ("classes", "metric.axes", lambda a: a * np.float16("nan"), "NaN"),
        ("classes", "templates.marks", lambda a: a.astype(np.int8), "type or shape"),
        ("classes", "templates.marks", lambda a: a[:-1], "do not match"),
        ("classes", "templates.labels", lambda a: a[::-1].copy(), "do not match"),
        ("classes", "templates.levels", lambda a: a + 1, "do not match"),
        ("classes", "templates.levels", lambda a: a - (a == 0), "do not match"),
        ("classes", "head.weights", lambda a: np.zeros((9, 5000), a.dtype), "limit"),
        ("classes", "head.bias", lambda a: a[:1], "type or shape"),
        ("witnesses", "labels", lambda a: a + 1, "stored examples"),
        ("reference", "inputs", lambda a: np.repeat(a, 100, axis=0), "limit"),
        ("normals", "mean_db", lambda a: a * np.float16("nan"), "impossible"),
        ("normals", "mean_db", lambda a: np.hstack([a, a]), "shape or type"),
        ("normals", "scatter_db", lambda a: a.astype(np.float32), "shape or type"),
        ("normals", "rpm", lambda a: a * 1e-300, "impossible"),
        ("reference", "outputs", lambda a: a * np.float32("nan"), "NaN"),
    ],
)
def test_arrays(path, member, name, change, cause):
    def altered(content):
        arrays = load(content)
        return save(arrays | {name: change(arrays[name])})

    assert_refused(rewritten(ECT, path, f"{member}.safetensors", altered), cause)


@pytest.mark.parametrize("column", [0, 160, 210])
def test_a_novelty_that_is_not_a_number_is_not_healthy(ect_model, column):
    features = vibration_features(gearbox_g(0.4).T[None], ect_model.bundle.manifest.input)
    (sound,) = ect_model.score(features)
    assert ect_model.pooler().is_familiar([sound], "healthy", 1)
    features.signatures[0, column] = sound.whitened[:, column] = np.nan
    assert not ect_model.pooler().is_familiar([sound], "healthy", 1)
    assert ect_model.score(features)[0].state == State.NO_SIGNAL


def test_what_could_not_be_loaded_is_not_written(path):
    with pytest.raises(InputError, match="not written"):
        save_bundle(replace(load_bundle(ECT), graphs={}), path)
    assert not path.exists()


def graph_of(body, opset=17):
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : {opset}, "com.microsoft" : 1]>
        tiny (float[batch, 1, 153] input) => (float[batch, 96] embedding) {{ {body} }}"""
    )
    weights = {
        "column": np.int64([-1, 1]),
        "row": np.int64([1, -1]),
        "kernel": np.ones((1, 1, 1), np.float32),
    }
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    return model.SerializeToString()


def with_external_weights():
    model = onnx.load_from_string(GRAPH)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")
    return model.SerializeToString()


def with_weights_that_claim_to_be_huge():
    model = onnx.load_from_string(GRAPH)
    model.graph.initializer[0].dims[0] = 10**12
    return model.SerializeToString()


OUTER = "a = Reshape(input, column) b = Reshape(input, row) c = Add(a, b) "
DOUBLINGS = " ".join(f"x{n + 1} = Concat <axis = 2> (x{n}, x{n})" for n in range(40))
BRANCH = "g () => (float[1] x) { x = Relu(input) }"
GRAPHS = {
    "external data": (with_external_weights(), "external data"),
    "subgraph": (graph_of(f"embedding = If <then_branch = {BRANCH}> (input)"), "subgraph"),
    "operator": (graph_of("embedding = Expand(input, row)"), "`Expand` node"),
    "domain": (graph_of("embedding = com.microsoft.Relu(input)"), "com.microsoft.Relu"),
    "opset": (graph_of("embedding = Relu(input)", opset=18), "opset 17"),
    "strings": (graph_of("embedding = Cast <to = 8> (input)"), "does not fit"),
    "computed shape": (graph_of("s = Add(row, row) embedding = Reshape(input, s)"), "does not fit"),
    "redefinition": (graph_of("row = Relu(input)"), "defined twice"),
    "broadcast": (graph_of(f"{OUTER} d = Reshape(c, column) embedding = Mul(d, b)"), "limit"),
    "products": (graph_of(f"{OUTER} embedding = MatMul(c, c)"), "limit"),
    "doubling": (graph_of(f"x0 = Relu(input) {DOUBLINGS}"), "limit"),
    "padding": (graph_of("embedding = Conv <pads = [0, 99999999]> (input, kernel)"), "limit"),
    "weights": (with_weights_that_claim_to_be_huge(), "limit"),
    "second graph": (GRAPH + graph_of("embedding = Relu(input)"), "more than one"),
    "endless parts": (GRAPH + b"\x72\x00" * 10**6, "far more parts"),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs(path, name):
    graph, cause = GRAPHS[name]
    assert_refused(rewritten(ECT, path, "graphs/fp32.onnx", lambda _: graph), cause)


def test_a_graph_that_only_tensorrt_would_read_is_checked_too(path):
    graph, cause = GRAPHS["external data"]
    path.write_bytes(ECT.read_bytes())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("graphs/fp16.onnx", graph)
    assert_refused(path, cause)


@given(place=st.integers(0, 12_000), byte=st.integers(0, 255))
@settings(max_examples=150)
def test_a_changed_byte_in_a_graph_raises_nothing_unexpected(place, byte):
    with suppress(ValueError):
        check_graph(GRAPH[:place] + bytes([byte]) + GRAPH[place + 1 :], (1, 153))


def test_a_thermal_bundle_with_other_views_than_the_front_end_makes(path):
    bundle = load_bundle(ECT.with_name("mspnet.gwm"))
    heat, shape, pattern, embedding = bundle.manifest.scoring.views
    views = (heat, shape, pattern.model_copy(update={"name": "other"}), embedding)
    scoring = bundle.manifest.scoring.model_copy(update={"views": views})
    manifest = bundle.manifest.model_copy(update={"scoring": scoring})
    with pytest.raises(InputError, match="views do not match"):
        save_bundle(replace(bundle, manifest=manifest), path)
