import json
from dataclasses import dataclass

import geopandas
import numpy as np
import pytest
import rasterio
from click.testing import CliRunner
from rasterio.windows import Window

from benchmarks.imagery_forms import COMMON, Original
from tidewood import feedback
from tidewood.cli import main
from tidewood.imagery import ImageSource, open_scene


@pytest.fixture(scope="session")
def scene(shared_data):
    """Mangrove, ponds and water in Jambelí, with a corner of nodata, and B11 in 20 m pixels."""
    crop = Original.read(window=Window(560, 1000, 256, 192))
    crop.counts[4] = crop.counts[4, ::2, ::2].repeat(2, axis=0).repeat(2, axis=1)
    assert 0.8 < crop.valid.mean() < 1
    return crop


@pytest.fixture
def read():
    """`read(path, **settings)` gives the whole scene's reflectance and validity."""

    def call(path, names=COMMON, units="reflectance", **settings):
        with open_scene(ImageSource(path, **settings), names, units) as opened:
            return opened.read(opened.grid.window)

    return call


@pytest.fixture
def log():
    """Each message, after its kind."""
    lines = []
    with feedback.listening(lambda e: lines.append(f"{e['event']}: {e.get('message')}")):
        yield lines


@dataclass
class Ran:
    result: dict
    log: str


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`run("prepare", ...)` is the command, on one thread. It must fail if `fails` is given."""
    monkeypatch.setenv("TIDEWOOD_DEBUG", "1")

    def call(*arguments, fails=None):
        done = CliRunner().invoke(main, [*map(str, arguments), "--threads=1", "--json"])
        events = [json.loads(line) for line in done.stdout.splitlines()]
        assert done.exit_code == bool(fails), done.output
        assert not fails or fails in events[-1]["message"]
        assert not list(tmp_path.rglob(".tidewood-*"))
        messages = "\n".join(event["message"] for event in events if "message" in event)
        return Ran(events[-1].get("result"), messages)

    return call


@pytest.fixture
def written():
    """A written image in physical units, with NaN for no data, as GDAL alone reads it."""

    def call(path):
        with rasterio.open(path) as dataset:
            values = dataset.read(masked=True).astype(float).filled(np.nan)
            return values * np.array(dataset.scales)[:, None, None], dataset.profile

    return call


@pytest.fixture
def outline(tmp_path):
    """`outline(shape, crs)` is a GeoPackage of that shape, saved in degrees."""

    def call(shape, crs):
        layer = geopandas.GeoSeries([shape], crs=str(crs)).segmentize(100).to_crs(4326)
        layer.to_file(tmp_path / "outline.gpkg")
        return tmp_path / "outline.gpkg"

    return call
