import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import rasterio
from click.testing import CliRunner

from tidewood.cli import main

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "scripts/simulated_stands.py"))


class Outcome(dict):
    """A command's result, with its `warnings` and its `error`, if any."""

    def __init__(self, events):
        super().__init__(next((e["result"] for e in events if e["event"] == "result"), {}))
        self.warnings = " ".join(e["message"] for e in events if e["event"] == "warning")
        self.error = " ".join(e["message"] for e in events if e["event"] == "error")


@pytest.fixture(scope="session")
def species():
    """`species("fit", image, plots=path)` runs that command. It must fail only if `fails`."""

    def run(*words, fails=False, **options):
        arguments = ["species", *map(str, words), "--json"]
        for name, values in options.items():
            flag = "--" + name.replace("_", "-")
            for value in values if isinstance(values, list) else [values]:
                arguments.append(flag if value is True else f"{flag}={value}")
        done = CliRunner().invoke(main, arguments)
        assert done.exit_code == int(fails), done.output
        return Outcome([json.loads(line) for line in done.stdout.splitlines()])

    return run


@pytest.fixture(scope="session")
def stands(species, tmp_path_factory):
    """A simulated site of four blocks, with its `features.tif` and `model.onnx`."""
    folder = tmp_path_factory.mktemp("stands")
    SIMULATION["write_stands"](folder, 280)
    features = folder / "features.tif"
    species(
        "features", folder / "sentinel2.tif", sentinel1=folder / "sentinel1.tif", output=features
    )
    species("fit", features, plots=folder / "plots.csv", output=folder / "model.onnx")
    return folder


@pytest.fixture
def write_raster(tmp_path):
    """By default on the grid of `stands`."""

    def write(name, values, names=None, **profile):
        values = np.asarray(values)
        count, height, width = values.shape
        profile = {"crs": SIMULATION["CRS"], "transform": SIMULATION["TRANSFORM"]} | profile
        with rasterio.open(
            tmp_path / name, "w", "GTiff", width, height, count, dtype=values.dtype, **profile
        ) as raster:
            raster.write(values)
            if names:
                raster.descriptions = names
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def read_bands():
    def read(path):
        with rasterio.open(path) as raster:
            return dict(zip(raster.descriptions, raster.read(), strict=True))

    return read
