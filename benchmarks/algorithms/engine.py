"""Setting up and checking the engine. Wheels are downloaded first, so no network is timed."""

import shlex
import sys
from collections.abc import Iterator

from benchmarks.algorithms.job import INPUTS, OUT, Job, made_once, process
from benchmarks.timing import ROOT, WITH_QGIS, measure
from tidewood.health import LIBRARIES

PARTS = {"small": ("engine",), "large": ("engine", "train")}


def jobs(size: str) -> Iterator[Job]:
    if size == "small":
        imports = process(sys.executable, "-c", f"import torch, {', '.join(LIBRARIES)}")
        yield Job("checkengine", "both models", {}, ["check"], imports)

    # QGIS's Python, since the engine is built on it.
    python = [str(WITH_QGIS), "python"]
    pins = [f"--requirement={ROOT}/pins/{part}.txt" for part in PARTS[size]]
    download = [*python, "-m", "pip", "download", "--no-deps", *pins, "--dest"]
    wheels = made_once(INPUTS / f"wheels-{size}", lambda path: measure([*download, str(path)]))
    steps = (
        [*python, "-m", "venv", f"{OUT}/venv"],
        [f"{OUT}/venv/bin/pip", "install", "--no-index", f"--find-links={wheels}", *pins],
    )
    yield Job(
        "setupengine",
        "for mapping" if size == "small" else "with training",
        {"WHEELS": wheels, "TRAINING": size == "large"},
        None,
        process("sh", "-c", " && ".join(map(shlex.join, steps))),
        repeated=False,
    )
