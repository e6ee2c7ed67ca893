import importlib
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tidewood import feedback, health
from tidewood.errors import TidewoodError
from tidewood.inference import runtime


@pytest.fixture
def said(monkeypatch):
    monkeypatch.setattr(health, "TIMED_SECONDS", 0.01)
    monkeypatch.setitem(sys.modules, "tidewood.training.device", None)
    events = []
    with feedback.listening(events.append):
        yield lambda kind: " ".join(e["message"] for e in events if e["event"] == kind)


def test_what_does_not_stop_mapping_is_only_a_warning(said, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TIDEWOOD_CACHE", str(tmp_path / "file"))
    health._check_cache()
    assert health._training_device() is None
    assert "set TIDEWOOD_CACHE" in said("warning") and "only training" in said("warning")


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (ImportError("DLL load failed while importing state"), r"pyproj, onnx; .*Visual C\+\+"),
        (ValueError("numpy.dtype size changed"), r"\(pyproj, onnx\); run Set up engine"),
    ],
)
def test_every_broken_library_is_named_with_a_remedy(said, monkeypatch, error, remedy):
    def load(name):
        if name in ("pyproj", "onnx"):
            raise error

    monkeypatch.setattr(importlib, "import_module", load)
    with pytest.raises(TidewoodError, match=remedy):
        health.check_engine()
    assert str(error) in said("warning")


def test_a_device_that_gives_blank_tiles_is_a_fault(said, monkeypatch):
    class Blank:
        description, workers, batch_size = "GPU", 1, 1
        run = staticmethod(np.zeros_like)

    monkeypatch.setattr(runtime, "open_runtime", lambda *_: Blank)
    with pytest.raises(TidewoodError, match="no valid probabilities on GPU"):
        health.check_engine()


def test_asking_for_a_gpu_that_is_not_there_is_a_fault(said):
    with pytest.raises(TidewoodError, match="No working GPU"):
        health.check_engine("gpu")


def test_another_programs_projection_database_is_a_fault(tmp_path):
    (tmp_path / "proj.db").write_text("of another program")
    done = subprocess.run(
        [sys.executable, "-Pm", "tidewood", "check", "--json"],
        env=os.environ | {"PROJ_DATA": str(tmp_path)},
        capture_output=True,
    )
    assert done.returncode == 1
    assert "unset PROJ_LIB and PROJ_DATA" in json.loads(done.stdout.splitlines()[-1])["message"]
