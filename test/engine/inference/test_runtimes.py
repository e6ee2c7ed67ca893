"""Every way of running a shipped model gives the float network's map."""

import os
import subprocess
import sys

import numpy as np
import pytest
import rasterio

from tidewood.cache import cache_folder
from tidewood.inference import onnx_runtime
from tidewood.inference.model import SHIPPED, open_model
from tidewood.inference.onnx_runtime import OnnxRuntime
from tidewood.inference.openvino_runtime import OpenVinoRuntime
from tidewood.inference.runtime import open_runtime


@pytest.fixture(scope="module")
def estuary(shared_data):
    with rasterio.open(shared_data / "evaluation" / "jambeli_2025.tif") as dataset:
        return dataset.read(out_dtype="float32")[None, :5] / 10_000


@pytest.fixture(scope="module", params=SHIPPED)
def case(request, estuary):
    """A model, one real tile, and the float network's probabilities for it."""
    model = open_model(request.param)
    tile = estuary[..., : model.card.tile_size, : model.card.tile_size].copy()
    return model, tile, OnnxRuntime(model, "float32").run(tile)


def assert_same_map(probabilities, exact):
    mapped, expected = probabilities[:, 1] > 0.5, exact[:, 1] > 0.5
    assert expected.mean() > 0.05
    assert (mapped != expected).sum() < 0.01 * expected.sum()
    assert mapped.sum() == pytest.approx(expected.sum(), rel=0.005)


@pytest.mark.parametrize("precision", ["int8", "float16"])
def test_derived_graphs_match_on_onnx_runtime(case, precision):
    model, tile, exact = case
    assert_same_map(OnnxRuntime(model, precision).run(tile), exact)


def test_the_default_is_int8_and_a_damaged_cache_is_made_again(case):
    model, tile, exact = case
    runtime = open_runtime(model, threads=1)
    assert "CPU" in runtime.description and "int8" in runtime.description
    assert_same_map(first := runtime.run(tile), exact)
    for path in cache_folder().glob(f"{model.sha256}*.openvino"):
        path.write_bytes(path.read_bytes()[:100])
    np.testing.assert_array_equal(open_runtime(model, threads=1).run(tile), first)


def test_int8_is_right_without_vnni_and_reports_to_nobody(case, tmp_path):
    model, tile, exact = case
    np.save(tmp_path / "tile.npy", tile)
    script = f"""
import sys, numpy
from tidewood.inference.model import open_model
from tidewood.inference.openvino_runtime import OpenVinoRuntime
from tidewood.inference.runtime import open_runtime
runtime = open_runtime(open_model({str(model.path)!r}), threads=1)
numpy.save("result.npy", runtime.run(numpy.load("tile.npy")))
assert "openvino_telemetry" not in sys.modules
"""
    older_cpu = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "TIDEWOOD_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=older_cpu, check=True)
    assert_same_map(np.load(tmp_path / "result.npy"), exact)


def test_openvino_makes_its_first_call_before_workers_can_race_to(threshold, monkeypatch):
    calls, run = [], OpenVinoRuntime.run
    monkeypatch.setattr(OpenVinoRuntime, "run", lambda *given: calls.append(run(*given)))
    OpenVinoRuntime(open_model(threshold), "float32", workers=2, threads=2)
    assert len(calls) == 1


def test_a_batch_halves_until_it_fits(threshold, monkeypatch):
    runtime = OnnxRuntime(open_model(threshold), "float32")
    batch = np.random.default_rng(0).random((8, 5, 64, 64), np.float32)
    expected, run_bound, room = runtime.run(batch), runtime._run_bound, 2

    def short_of_memory(part):
        if len(part) > room:
            raise RuntimeError("CUDA failure 2: out of memory")
        return run_bound(part)

    monkeypatch.setattr(runtime, "_run_bound", short_of_memory)
    runtime.batch_size = 8
    np.testing.assert_allclose(runtime.run(batch), expected, atol=1e-6)
    assert runtime.batch_size == 2
    room = 0
    with pytest.raises(MemoryError):
        runtime.run(batch)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_is_listed_but_absent_is_not_claimed(threshold, monkeypatch, events):
    monkeypatch.setattr(onnx_runtime, "installed_gpu_providers", lambda: ["DmlExecutionProvider"])
    assert open_runtime(open_model(threshold)).description.startswith("CPU")
    assert "GPU does not work" in events[0]["message"]
