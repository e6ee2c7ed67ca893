import functools

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine

from tidewood.measure.area import pixel_hectares
from tidewood.measure.estimates import StratifiedSample
from tidewood.measure.maps import MapSource, open_map
from tidewood.measure.sampling import SamplePlan, Strata


@pytest.fixture
def values(shop):
    values = np.zeros((600, 600), np.uint8)
    values[:150] = 1
    values[500:510, 520:530] = 2
    values[300, 300:303] = 3
    values[550:] = 255
    shop.map("map.tif", values, ("other", "mangrove", "marsh", "reed"))
    return values


def counts(shop, *options):
    return shop.run("sample", "map.tif", "-o", "sample.gpkg", *options)["class_points"]


def test_points_are_distinct_observed_pixels_of_their_stratum(shop, values):
    by_class = counts(shop)
    points = geopandas.read_file("sample.gpkg")
    columns, rows = (v.astype(int) for v in ~shop.origin @ (points.geometry.x, points.geometry.y))

    assert (by_class["marsh"], by_class["reed"]) == (50, 3)
    assert (values[rows, columns] == points["stratum"]).all()
    assert not points.geometry.duplicated().any()
    assert points["reference"].isna().all()
    assert points["stratum"][:30].nunique() > 1


def test_the_size_follows_cochrans_formula(shop, values):
    shares = np.array([90_000, 240_000]) / 330_000
    errors = np.array([0.1, 0.1 * shares[0] / shares[1]])
    size = (shares @ np.sqrt(errors * (1 - errors)) / (0.05 * shares[0] / 1.96)) ** 2

    usual = counts(shop)

    assert usual["mangrove"] + usual["other"] == pytest.approx(size, abs=3)
    assert counts(shop, "--precision", 10)["other"] == pytest.approx(usual["other"] / 4, abs=1)
    assert counts(shop, "--expected-accuracy", 80)["other"] > 1.7 * usual["other"]
    assert counts(shop, "--minimum", 70)["marsh"] == 70
    assert sum(counts(shop, "--points", 400).values()) == 400
    assert "past the limit" in shop.refusal("sample", "map.tif", "-o", "s.gpkg", "--class", "marsh")


def test_the_seed_decides_the_points(shop, values):
    def drawn(seed, name):
        shop.run("sample", "map.tif", "-o", name, "--seed", seed, "--points", 40)
        return geopandas.read_file(name)["longitude"].tolist()

    assert drawn(1, "a.gpkg") == drawn(1, "b.shp") != drawn(2, "c.geojson")


def test_points_are_spread_by_area_and_not_by_pixel(shop):
    shop.raster("map.tif", np.ones((600, 100), "uint8"), 4326, Affine(0.1, 0, 0, 0, -0.1, 60))
    shop.run("sample", "map.tif", "-o", "sample.gpkg", "--points", 5000)
    south = (geopandas.read_file("sample.gpkg").geometry.y < 30).mean()
    assert south == pytest.approx(np.sin(np.pi / 6) / np.sin(np.pi / 3), abs=0.02)


def test_a_labelled_sample_is_never_replaced(shop, values):
    counts(shop, "--points", 20)
    shop.label("sample.gpkg", values)
    assert "would be lost" in shop.refusal("sample", "map.tif", "-o", "sample.gpkg")
    assert geopandas.read_file("sample.gpkg")["reference"].notna().all()
    shop.run("sample", "map.tif", "-o", "own.shp", "--points", 20)
    shop.run("sample", "map.tif", "-o", "own.shp", "--points", 30)
    geopandas.read_file("own.shp").assign(seen="mangrove").to_file("own.shp")
    assert "would be lost" in shop.refusal("sample", "map.tif", "-o", "own.shp")
    shop.in_pixels("project.gpkg", [shapely.Point(1, 1)])
    assert "would be lost" in shop.refusal("sample", "map.tif", "-o", "project.gpkg")


def test_uncertain_is_no_label(shop):
    shop.raster("a.tif", np.array([[0.45, 0.9]], "float32"))
    shop.raster("b.tif", np.array([[0.55, 0.1]], "float32"))
    shop.run("change", "a.tif", "b.tif", "-o", "change.tif")
    result = shop.run("sample", "change.tif", "-o", "sample.gpkg")
    assert result["class_points"] == {"loss": 1, "uncertain": 1}
    assert [entry["name"] for entry in result["classes"]] == ["other", "stable", "gain", "loss"]


def test_intervals_cover_the_true_area_of_jambeli(jambeli_threshold_map, jambeli_labels, shop):
    truth = shop.read(jambeli_labels) == 1
    with open_map(MapSource(str(jambeli_threshold_map))) as source:
        true_hectares = pixel_hectares(source.grid, source.grid.window)[truth].sum()
        source.runs = functools.cache(source.runs)
        strata = Strata(source)
        sizes = strata.sizes(SamplePlan(), np.array([False, True]))
        estimates = []
        for seed in range(500):
            points = strata.draw(sizes, seed)
            sample = StratifiedSample(points.strata, strata.hectares)
            estimates.append(sample.area(truth[points.rows, points.columns]))

    covered = np.mean([abs(each.value - true_hectares) <= each.margin for each in estimates])
    print(f"{covered:.1%} of samples of {sizes.sum()} points")
    assert 0.93 <= covered <= 0.97
    assert np.mean([each.value for each in estimates]) == pytest.approx(true_hectares, rel=0.003)
