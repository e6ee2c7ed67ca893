import geopandas
import numpy as np
import onnxruntime
import pandas
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod
from rasterio.transform import from_origin
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from tidewood.inference.model import open_model
from tidewood.rasters import read_legend
from tidewood.species.communities import Communities

EXTRAS = ("dominant", "community", "uncertainty", "outside")


@pytest.fixture(scope="module")
def mapped(species, stands, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    result = species(
        "map",
        stands / "features.tif",
        model=stands / "model.onnx",
        extent=stands / "extent.tif",
        output=folder / "shares.tif",
        table=folder / "hectares.csv",
        **{name: folder / f"{name}.tif" for name in EXTRAS},
    )
    return folder, result


@pytest.fixture
def map_shares(species, stands, tmp_path):
    def run(image=stands / "features.tif", **options):
        options = {"model": stands / "model.onnx", "output": tmp_path / "shares.tif"} | options
        return species("map", image, **options)

    return run


@pytest.fixture(scope="module")
def land(stands):
    return pixels(stands / "extent.tif")[0] == 1


def pixels(path):
    with rasterio.open(path) as raster:
        return raster.read()


def labels(path):
    with rasterio.open(path) as raster:
        return np.array([entry.name for entry in read_legend(raster)])[raster.read(1)]


def test_the_windows_add_up_to_the_model_on_the_whole_image(mapped, stands, land, read_bands):
    bands = read_bands(mapped[0] / "shares.tif")
    shares = np.array(list(bands.values()))
    session = onnxruntime.InferenceSession(stands / "model.onnx")
    (whole,) = session.run(None, {"bands": pixels(stands / "features.tif")[None]})[0]
    assert list(bands) == ["SC", "KO", "AC", "RS", "AM"]
    np.testing.assert_allclose(shares, np.where(land, whole, np.nan), atol=1e-5)
    np.testing.assert_allclose(shares.sum(axis=0)[land], 1, atol=1e-6)


@pytest.mark.parametrize("south_up", [False, True])
def test_strips_and_row_order_change_nothing(
    mapped, map_shares, stands, read_bands, write_raster, tmp_path, south_up
):
    bands, rows = read_bands(stands / "features.tif"), np.s_[:, :: -1 if south_up else 1]
    grid = {"transform": Affine(10, 0, 660e3, 0, 10, 2237.2e3)} if south_up else {}
    image = write_raster("strips.tif", np.array(list(bands.values()))[rows], list(bands), **grid)
    north = geopandas.GeoSeries([shapely.box(660e3, 2237.3e3, 662.8e3, 2240e3)], crs=32648)
    north.to_file(tmp_path / "north.gpkg")
    map_shares(image, extent=stands / "extent.tif", area=tmp_path / "north.gpkg", threads=1)
    expected = pixels(mapped[0] / "shares.tif")
    expected[:, 270:] = np.nan
    np.testing.assert_allclose(pixels(tmp_path / "shares.tif")[rows], expected, atol=1e-6)


def test_dissimilarity_is_the_distance_to_the_nearest_plot(mapped, stands, land):
    features, plots = pixels(stands / "features.tif"), pandas.read_csv(stands / "plots.csv")
    with rasterio.open(stands / "features.tif") as raster:
        known = np.array(list(raster.sample(plots[["easting", "northing"]].values)), float)
    distances = cdist(features[:, land].T[::97], known, "seuclidean", V=known.var(axis=0))
    reach = open_model(stands / "model.onnx").card.statistics["coverage"]["reach"]
    found = pixels(mapped[0] / "uncertainty.tif")[1, land][::97]
    np.testing.assert_allclose(found, distances.min(axis=1) / reach, atol=2e-3)


def test_the_cards_error_is_the_maps_true_error(mapped, stands, land):
    errors = np.abs(pixels(mapped[0] / "shares.tif") - pixels(stands / "truth.tif"))[:, land]
    promised = open_model(stands / "model.onnx").card.scores["share_errors"]
    assert errors.mean() == pytest.approx(np.mean(promised), rel=0.2)


def test_classes_and_entropy_follow_from_the_shares(mapped, land):
    folder, names = mapped[0], np.array(["SC", "KO", "AC", "RS", "AM"])
    shares = pixels(folder / "shares.tif")[:, land]
    first, second = names[np.argsort(-shares, axis=0)[:2]]
    community = np.where(shares.max(axis=0) > 0.7, first, first + " > " + second)
    for name, expected in (("dominant", first), ("community", community)):
        found = labels(folder / f"{name}.tif")
        np.testing.assert_array_equal(found[land], expected)
        assert set(found[~land]) == {"other"}
    found = pixels(folder / "uncertainty.tif")[0, land]
    np.testing.assert_allclose(found, entropy(shares, base=5), atol=1e-5)


def test_hectares_are_the_shares_times_the_ground_area(mapped):
    folder, result = mapped
    square = geopandas.GeoSeries([shapely.box(660e3, 2237.2e3, 662.8e3, 2240e3)], crs=32648)
    metres = abs(Geod(ellps="WGS84").geometry_area_perimeter(square.to_crs(4326)[0])[0])
    expected = np.nansum(pixels(folder / "shares.tif"), axis=(1, 2), dtype=float) / 280**2
    table = pandas.read_csv(folder / "hectares.csv")
    np.testing.assert_allclose(table.hectares, expected * metres / 1e4, rtol=2e-5)
    assert list(result["species_hectares"].values()) == pytest.approx(table.hectares)
    assert sum(result["community_hectares"].values()) == pytest.approx(result["hectares"])
    assert result["unobserved_hectares"] == 0 and not result.warnings


def test_the_sea_is_flagged_and_the_stands_are_not(map_shares, land, tmp_path):
    result = map_shares(outside=tmp_path / "outside.tif")
    flagged = pixels(tmp_path / "outside.tif")[0] == 1
    assert flagged[~land].all() and flagged[land].mean() < 0.1
    assert result["outside_hectares"] == pytest.approx(flagged.sum() / 100, rel=1e-3)
    assert "extent map" in result.warnings


def test_cloud_is_not_observed_rather_than_a_species(
    map_shares, stands, read_bands, write_raster, tmp_path
):
    # In another order, and with other bands, since they are found by name.
    bands = dict(reversed(read_bands(stands / "features.tif").items()))
    bands["extra"] = bands["red"]
    bands["NDVI"][:10, :10] = np.nan
    image = write_raster("cloudy.tif", list(bands.values()), list(bands))
    result = map_shares(image, extent=stands / "extent.tif", dominant=tmp_path / "d.tif")
    assert result["unobserved_hectares"] == pytest.approx(1, rel=1e-3)
    assert (pixels(tmp_path / "d.tif")[0, :10, :10] == 255).all()
    assert not result.warnings


def test_a_foreign_extent_on_another_grid_needs_its_class(map_shares, write_raster, tmp_path):
    cover = np.array([[[95, 10], [80, 95]]], "uint8")
    extent = write_raster("cover.tif", cover, transform=from_origin(660e3, 2240e3, 1000, 1000))
    assert "several classes" in map_shares(extent=extent, fails=True).error
    result = map_shares(extent=extent, extent_class=95)
    assert (result["hectares"], result["unobserved_hectares"]) == pytest.approx((200, 384), 1e-3)


@pytest.mark.parametrize("metres", [5, 700])
def test_stands_beyond_the_features_are_not_observed(map_shares, write_raster, tmp_path, metres):
    # 5.6 x 0.7 km of stands, of which the eastern 2.6 km are on the features, and sea below them.
    mask = np.zeros((1, 3500 // metres, 5600 // metres), "uint8")
    mask[:, : 700 // metres] = 1
    extent = write_raster("wide.tif", mask, transform=from_origin(657e3, 2240e3, metres, metres))
    result = map_shares(extent=extent)
    on_features, unclassified, beyond = 2.6 * 70, 0.2 * 280, 3 * 70
    assert result["hectares"] == pytest.approx(on_features, 1e-3)
    assert result["unobserved_hectares"] == pytest.approx(unclassified + beyond, 1e-3)
    assert "lie beyond the features" in result.warnings

    area = geopandas.GeoSeries([shapely.box(659e3, 2239.5e3, 661e3, 2240e3)], crs=32648)
    area.to_file(tmp_path / "area.gpkg")
    result = map_shares(extent=extent, area=tmp_path / "area.gpkg")
    assert (result["hectares"], result["unobserved_hectares"]) == pytest.approx((50, 50), 1e-3)


def test_a_countrys_extent_map_is_not_read_whole(map_shares, write_raster, monkeypatch):
    monkeypatch.setattr("tidewood.species.extent.MOST_PIXELS_COUNTED", 15)
    corner = from_origin(659e3, 2241e3, 1000, 1000)
    result = map_shares(extent=write_raster("a.tif", np.ones((1, 4, 4), "uint8"), transform=corner))
    assert "too large to count" in result.warnings and result["unobserved_hectares"] == 0


def test_named_classes_of_an_extent_are_not_all_taken_for_stands(mapped, map_shares):
    dominant = mapped[0] / "dominant.tif"
    assert "several classes (SC, KO" in map_shares(extent=dominant, fails=True).error
    assert "give that map too" in map_shares(extent_class="KO", fails=True).error
    hectares = map_shares(extent=dominant, extent_class=["KO", "AC"])["hectares"]
    assert hectares == pytest.approx(np.isin(labels(dominant), ["KO", "AC"]).sum() / 100, 1e-3)


def test_an_area_that_holds_sea_is_no_extent_map(map_shares, tmp_path):
    area = geopandas.GeoSeries([shapely.box(661e3, 2238e3, 662.8e3, 2240e3)], crs=32648)
    area.to_file(tmp_path / "area.gpkg")
    assert "give an extent map" in map_shares(area=tmp_path / "area.gpkg").warnings


def test_an_area_limits_the_map_and_counts_what_lies_off_the_image(map_shares, tmp_path):
    area = geopandas.GeoSeries([shapely.box(659.8e3, 2239e3, 660.5e3, 2240e3)], crs=32648)
    area.to_crs(4326).to_file(tmp_path / "area.gpkg")
    result = map_shares(area=tmp_path / "area.gpkg", table=tmp_path / "t.csv", decimal_comma=True)
    assert (result["hectares"], result["unobserved_hectares"]) == pytest.approx((50, 20), 1e-3)
    assert np.isfinite(pixels(tmp_path / "shares.tif")[0]).sum() == 5000
    assert pandas.read_csv(tmp_path / "t.csv", sep=";", decimal=",").percent.sum() > 99.99


def test_another_pixel_size_is_warned_of(map_shares, stands, read_bands, write_raster):
    bands = read_bands(stands / "features.tif")
    coarse = np.array(list(bands.values()))[:, :30:3, :30:3]
    image = write_raster("c.tif", coarse, list(bands), transform=from_origin(660e3, 2240e3, 30, 30))
    assert "fitted on 10 m pixels and these are 30 m" in map_shares(image).warnings


def test_failures_leave_no_file(map_shares, stands, write_raster, tmp_path):
    assert "no band named ndvi" in map_shares(stands / "sentinel2.tif", fails=True).error
    assert "not a Tidewood model" in map_shares(model=stands / "plots.csv", fails=True).error
    elsewhere = write_raster("extent.tif", np.ones((1, 4, 4), "uint8"), crs=32649)
    assert "No pixel can be mapped" in map_shares(extent=elsewhere, fails=True).error
    assert list(tmp_path.iterdir()) == [elsewhere]


@pytest.mark.parametrize("count", [2, 15, 16, 100])
def test_every_pair_of_any_number_of_species_has_a_class(count):
    names = [f"s{n}" for n in range(count)]
    communities = Communities(names, np.linspace(2, 1, count))
    first, second = np.nonzero(1 - np.eye(count))
    shares = (0.6 * np.eye(count)[first] + 0.4 * np.eye(count)[second]).T[:, None]
    values = communities.classify(shares.astype("float32"))[1][0]
    found = [communities.classes[value].name for value in values]
    assert len(communities.classes) <= 255 and found[0] == "s0 > s1"
    for name, a, b in zip(found, first, second, strict=True):
        assert name == f"s{a} > s{b}" or (name == "other mixture" and count > 15 and max(a, b) > 11)
