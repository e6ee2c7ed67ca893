import subprocess
import sys

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from tidewood.grid import Grid
from tidewood.measure.area import pixel_hectares, run_hectares
from tidewood.measure.runs import Runs

PLACES = {
    "UTM at the equator": ("EPSG:32717", -80.2, -0.1, 30),
    "UTM at Brest": ("EPSG:32630", -4.5, 48.4, 30),
    "Lambert-93 at Brest": ("EPSG:2154", -4.5, 48.4, 0.2),
    "degrees at the equator": ("EPSG:4326", -80.2, 0.1, 0.0003),
    "degrees at Brest": ("EPSG:4326", -4.5, 48.4, 0.003),
    "Web Mercator at the equator": ("EPSG:3857", -80.2, 0.1, 30),
    "Web Mercator in the Sundarbans": ("EPSG:3857", 89, 22, 30),
    "Web Mercator at Brest": ("EPSG:3857", -4.5, 48.4, 300),
    "feet in Florida": ("EPSG:2236", -80.9, 25.2, 100),
    "an old datum in Ecuador": ("EPSG:24877", -80.2, -3.3, 30),
    "grads in France": ("EPSG:27572", -4.5, 48.4, 30),
    "UTM across the antimeridian": ("EPSG:32760", 179.95, -16.5, 30),
    "two-centimetre drone pixels": ("EPSG:32649", 109.7, 21.5, 0.02),
}


def grid_at(place, width=700, height=600):
    crs, longitude, latitude, size = PLACES[place]
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(longitude, latitude)
    return Grid(rasterio.CRS.from_user_input(crs), Affine(size, 0, x, 0, -size, y), width, height)


def on_the_ground(shape, grid):
    return shapely.transform(shape, lambda *pixel: grid.transform @ pixel, interleaved=False)


def in_degrees(shape, grid):
    transformer = pyproj.Transformer.from_crs(grid.crs.to_wkt(), 4326, always_xy=True)
    dense = on_the_ground(shape.segmentize(5), grid)
    return shapely.transform(dense, transformer.transform, interleaved=False)


def geod_hectares(shape, grid):
    polygon = shapely.orient_polygons(in_degrees(shape, grid))
    rings = [polygon.exterior, *polygon.interiors]
    areas = [abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(r)[0]) for r in rings]
    return (areas[0] - sum(areas[1:])) / 1e4


@pytest.mark.parametrize("place", PLACES)
def test_maps_and_zones_agree_with_geod(shop, place):
    grid = grid_at(place)
    values = np.zeros((600, 700), np.uint8)
    values[:250, 100:] = 1
    shop.raster("map.tif", values, grid.crs, grid.transform)
    patch = shapely.box(100, 0, 700, 250)
    zone = shapely.Point(400.3, 300.7).buffer(280) - shapely.box(300.5, 90.2, 350.1, 140.9)
    shop.layer("zone.gpkg", [in_degrees(zone, grid)], 4326)

    whole = shop.run("area", "map.tif")["hectares"]
    zonal = shop.run("area", "map.tif", "--zones", "zone.gpkg")["hectares"]

    assert whole == pytest.approx(geod_hectares(patch, grid), rel=1e-4)
    assert zonal == pytest.approx(geod_hectares(patch & zone, grid), rel=1e-4)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(list(PLACES)), *[st.integers(0, 99)] * 2, *[st.integers(1, 200)] * 2)
def test_a_pixel_has_one_area_whatever_the_window(place, left, top, width, height):
    grid = grid_at(place, 300, 300)
    window = Window(left, top, width, height)
    whole = pixel_hectares(grid, grid.window)
    np.testing.assert_allclose(pixel_hectares(grid, window), whole[window.toslices()], rtol=1e-12)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(list(PLACES)), st.integers(0, 400), st.sampled_from([1, 40, 300]))
def test_a_run_has_the_area_of_its_pixels(place, left, length):
    grid, window = grid_at(place), Window(left, 100, 300, 50)
    values = np.random.default_rng(left).integers(0, 3, 15_000).repeat(length)[:15_000]
    runs = Runs.of(values.reshape(50, 300))
    expected = np.add.reduceat(pixel_hectares(grid, window).ravel(), runs.starts)
    np.testing.assert_allclose(run_hectares(grid, window, runs.starts, runs.lengths), expected)
    np.testing.assert_array_equal(runs.cut(np.arange(7, 15_000, 31)).pixels().ravel(), values)
    ones = np.flatnonzero(values == 1)
    np.testing.assert_array_equal(runs.nth(1, np.arange(len(ones))), ones)


def test_a_rotated_grid_keeps_its_area():
    grid = grid_at("UTM at Brest")
    grid = Grid(grid.crs, grid.transform @ Affine.rotation(33), 700, 600)
    expected = geod_hectares(shapely.box(0, 0, 700, 600), grid)
    assert pixel_hectares(grid, grid.window).sum() == pytest.approx(expected, rel=1e-6)


def test_a_world_map_has_the_area_of_the_earth():
    grid = Grid(rasterio.CRS.from_epsg(4326), Affine(1, 0, -180, 0, -1, 90), 360, 180)
    assert pixel_hectares(grid, grid.window).sum() == pytest.approx(51_006_562_172, rel=1e-4)


@pytest.mark.parametrize("crs", ["ESRI:54009", "+proj=sinu +R=6371007.181"])
def test_equal_area_maps_on_a_sphere_or_with_corners_off_the_earth(crs):
    size = 50_000
    transform = Affine(size, 0, -18_050_000, 0, -size, 9_050_000)
    grid = Grid(rasterio.CRS.from_user_input(crs), transform, 722, 362)
    hectares = pixel_hectares(grid, Window(0, 0, 400, 200))
    # At the equator, a step in WGS 84 latitude is 0.5% to 0.7% shorter than on these spheres.
    assert hectares[181, 361] == pytest.approx(size**2 / 1e4 * 0.9945, rel=0.0015)
    assert np.isfinite(hectares).all()
    assert crs != "ESRI:54009" or hectares[0, 0] == 0


def test_a_report_on_rasters_alone_loads_no_heavy_library(shop):
    maps = shop.map("a.tif", [[1, 0]]), shop.map("b.tif", [[0, 1]])
    code = (
        "import atexit, sys; from tidewood.cli import main; "
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    command = [sys.executable, "-Pc", code, "report", *maps, "--reference=a.tif", "-o", "r.html"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "jinja2" in loaded and not {"pyproj", "shapely", "pandas", "matplotlib"} & {*loaded}


def test_jambeli_labels(shop, jambeli_labels):
    shop.run("area", jambeli_labels, "-o", "table.csv")
    row = shop.rows("table.csv")[1]
    assert (row["value"], row["class"]) == ("1", "class 1")
    assert float(row["hectares"]) == pytest.approx(4253.0, rel=5e-4)
    assert float(row["unobserved_hectares"]) == pytest.approx(5079.04, rel=1e-3)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857"])
def test_warped_jambeli_labels(shop, jambeli_labels, crs):
    with (
        rasterio.open(jambeli_labels) as labels,
        WarpedVRT(labels, crs=crs, resampling=Resampling.nearest) as warped,
    ):
        shop.raster("warped.tif", warped.read(1), crs, warped.transform, nodata=255)
    assert shop.run("area", "warped.tif")["hectares"] == pytest.approx(4253.0, rel=5e-3)
