import csv
import json

import geopandas
import numpy as np
import pytest
import rasterio
from affine import Affine
from click.testing import CliRunner

from tidewood import rasters
from tidewood.cli import main
from tidewood.grid import Grid

# On its central meridian, UTM shrinks lengths by 0.9996.
UTM = "EPSG:32717"
ORIGIN = Affine(10, 0, 500_000, 0, -10, 9_630_000)


class Workshop:
    """Writes inputs into a test's folder, and runs commands there."""

    pixel = 0.01 / 0.9996**2
    origin = ORIGIN

    def raster(self, name, values, crs=UTM, transform=ORIGIN, descriptions=None, **profile):
        values = np.asarray(values)
        bands = values.reshape(-1, *values.shape[-2:])
        count, height, width = bands.shape
        with rasterio.open(
            name, "w", "GTiff", width, height, count, crs, transform, values.dtype, **profile
        ) as dataset:
            dataset.write(bands)
            if descriptions:
                dataset.descriptions = descriptions
        return name

    def map(self, name, values, classes=("other", "mangrove"), transform=ORIGIN, **provenance):
        values = np.asarray(values, np.uint8)
        grid = Grid(rasterio.CRS.from_user_input(UTM), transform, *values.shape[::-1])
        with rasters.class_raster(
            self.folder / name, grid, rasters.legend(classes), provenance
        ) as dataset:
            dataset.write(values, 1)
        return name

    def layer(self, name, shapes, crs=UTM, /, **fields):
        geopandas.GeoDataFrame(fields, geometry=list(shapes), crs=crs).to_file(name)
        return name

    def in_pixels(self, name, shapes, /, **fields):
        placed = geopandas.GeoSeries(shapes).affine_transform(ORIGIN.to_shapely())
        return self.layer(name, placed, **fields)

    def run(self, *arguments):
        last = self._events(arguments)[-1]
        assert last["event"] == "result", last
        return last["result"]

    def refusal(self, *arguments):
        last = self._events(arguments)[-1]
        assert last["event"] == "error" and "unexpectedly" not in last["message"], last
        return last["message"]

    def rows(self, name):
        with open(name, encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def read(self, name):
        with rasterio.open(name) as dataset:
            return dataset.read(1)

    def label(self, name, truth):
        """Label a sample from an array on `ORIGIN`'s grid, and return it for further edits."""
        points = geopandas.read_file(name)
        columns, rows = ~ORIGIN @ (points.geometry.x, points.geometry.y)
        points["reference"] = truth[rows.astype(int), columns.astype(int)].astype(str)
        points.to_file(name, layer="sample")
        return points

    def _events(self, arguments):
        outcome = CliRunner().invoke(main, [*map(str, arguments), "--json"])
        events = [json.loads(line) for line in outcome.stdout.splitlines()]
        assert events, outcome.output
        self.warnings = " ".join(e["message"] for e in events if e["event"] == "warning")
        return events


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIDEWOOD_DEBUG", "1")
    workshop = Workshop()
    workshop.folder = tmp_path
    return workshop


@pytest.fixture(scope="session")
def jambeli_labels(shared_data):
    return shared_data / "evaluation" / "jambeli_2021_labels.tif"


@pytest.fixture(scope="session")
def jambeli_threshold_map(shared_data, tmp_path_factory):
    """A real map with real errors, which no model can change: NDVI above 0.5."""
    path = tmp_path_factory.mktemp("jambeli") / "map.tif"
    with rasterio.open(shared_data / "evaluation" / "jambeli_2021.tif") as image:
        red, nir = image.read([3, 4]).astype(np.float32)
        grid = Grid.of(image)
    with rasterio.open(shared_data / "evaluation" / "jambeli_2021_labels.tif") as labels:
        values = np.where(labels.read(1) == 255, 255, nir - red > 0.5 * (nir + red))
    with rasters.class_raster(path, grid, rasters.legend(["other", "mangrove"]), {}) as dataset:
        dataset.write(values.astype(np.uint8), 1)
    return path
