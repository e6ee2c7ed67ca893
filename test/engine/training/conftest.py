import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
import torch
from affine import Affine
from click.testing import CliRunner
from rasterio.features import rasterize

from tidewood import feedback
from tidewood.cli import main
from tidewood.imagery import ImageSource
from tidewood.training.inputs import TrainingData
from tidewood.training.models import Origin
from tidewood.training.preparation import prepared_cells
from tidewood.training.recipe import load_recipe

SMALL = {"network": "compact", "patch_size": 64, "batch_size": 4, "epochs": 1, "steps": 2}


@dataclass
class Marsh:
    """A simulated marsh of 1 m pixels. Reed and Spartina look alike, but reed is taller."""

    folder: Path
    crs = "EPSG:2154"
    side = 256
    transform = Affine(1, 0, 150_000, 0, -1, 6_830_256)

    def __post_init__(self):
        rng = np.random.default_rng(0)
        centres = [(x, y) for x in range(16, self.side, 32) for y in range(16, self.side, 32)]
        self.clumps = [
            shapely.Point(self.transform @ tuple(centre + rng.uniform(-3, 3, 2))).buffer(11)
            for centre in centres
        ]
        self.names = rng.choice(["reed", "spartina"], len(centres)).tolist()
        shapes = [(c, 1 + (n == "spartina")) for c, n in zip(self.clumps, self.names, strict=True)]
        self.truth = rasterize(shapes, (self.side,) * 2, transform=self.transform, dtype="uint8")
        colours = np.array([[60, 90, 100], [170, 60, 70], [170, 60, 70]])[self.truth]
        self.pixels = (colours + rng.normal(0, 6, colours.shape)).astype("u1").transpose(2, 0, 1)
        self.image = self.raster("cir.tif", self.pixels, names=("nir", "red", "green"))
        metres = np.array([0, 3, 0.5], "f4")[self.truth[1::2, 1::2]]
        self.height = self.raster("height.tif", metres, self.transform @ Affine.scale(2))
        self.labels = self.layer("clumps.gpkg", self.clumps, species=self.names)
        halves = [self.box(0, 0, 128, 256), self.box(128, 0, 256, 256)]
        self.sites = self.layer("sites.gpkg", halves, site=["west", "east"])

    def box(self, left, top, right, bottom):
        return shapely.box(*self.transform @ (left, bottom), *self.transform @ (right, top))

    def raster(self, name, values, transform=None, names=None, crs=None, nodata=None):
        values = values.reshape(-1, *values.shape[-2:])
        count, height, width = values.shape
        grid = {"crs": crs or self.crs, "transform": transform or self.transform}
        with rasterio.open(
            self.folder / name, "w", "GTiff", width, height, count, dtype=values.dtype, **grid
        ) as dataset:
            dataset.nodata = nodata
            dataset.write(values)
            if names:
                dataset.descriptions = names
        return str(self.folder / name)

    def layer(self, name, shapes, crs=None, **fields):
        features = geopandas.GeoDataFrame(fields, geometry=list(shapes), crs=self.crs)
        features.to_crs(crs or self.crs).to_file(self.folder / name)
        return str(self.folder / name)

    def data(self, **changes):
        given = {"images": [self.image], "labels": [self.labels], "surveyed": "all"} | changes
        return TrainingData(**given | {"images": tuple(map(ImageSource, given["images"]))})


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """These networks are too small to gain from more, and the plugin's tests run alongside."""
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def marsh(tmp_path_factory):
    return Marsh(tmp_path_factory.mktemp("marsh"))


@pytest.fixture(scope="session")
def small_recipe():
    return lambda **settings: load_recipe(None, SMALL, settings)


@pytest.fixture
def prepare(tmp_path, small_recipe):
    with ExitStack() as stack:
        yield lambda data, **settings: stack.enter_context(
            prepared_cells(data, Origin(small_recipe(**settings)), tmp_path, 1)
        )


@pytest.fixture
def messages():
    heard = []
    with feedback.listening(lambda event: heard.append(event.get("message", ""))):
        yield heard


@pytest.fixture(scope="session")
def command():
    """Runs `tidewood`, and gives its last event: the result or the error."""

    def run(*arguments):
        done = CliRunner().invoke(main, [*map(str, arguments), "--json"])
        assert done.exit_code in (0, 1), done.output
        last = json.loads(done.stdout.splitlines()[-1])
        return last["result"] if last["event"] == "result" else {"error": last["message"]}

    return run
