"""Other people's rasters."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely

VALUES = np.array([[1, 1, 1, 0], [0, 0, 9, 9]])


def pixels(shop, *arguments):
    result = shop.run("area", *arguments)
    return tuple(round(result[key] / shop.pixel, 3) for key in ("hectares", "unobserved_hectares"))


@pytest.mark.parametrize(
    ("dtype", "fill", "tag"),
    [
        ("uint8", 255, 255),
        ("int16", -9999, -9999),
        ("uint32", 2**32 - 1, 2**32 - 1),
        ("int16", -9999, None),
        ("int32", 2**31 - 1, None),
        ("float32", np.nan, None),
        ("float32", -3.4e38, None),
        ("float64", -9999, -9999),
    ],
)
def test_any_type_and_nodata(shop, dtype, fill, tag):
    shop.raster("map.tif", np.where(VALUES == 9, fill, VALUES).astype(dtype), nodata=tag)
    assert pixels(shop, "map.tif") == (3, 2)


def test_a_mask_band_is_unobserved(shop):
    shop.raster("map.tif", VALUES.astype("uint8"))
    with rasterio.open("map.tif", "r+") as dataset:
        dataset.write_mask(VALUES != 9)
    assert pixels(shop, "map.tif") == (3, 2)


def test_options_that_say_how_to_read(shop):
    shop.raster("bands.tif", np.stack([VALUES * 0, VALUES]).astype("uint8"), crs=None)
    reading = ("bands.tif", "--crs", "EPSG:32717", "--band", 2)

    assert "no coordinate reference system" in shop.refusal("area", "bands.tif")
    assert pixels(shop, *reading) == (5, 0)
    assert pixels(shop, *reading, "--nodata", 9) == (3, 2)
    assert pixels(shop, *reading, "--class", 9) == (2, 0)
    named = (*reading, "--names", "1 = Mangrove; 9=mud, wet")
    assert pixels(shop, *named, "--class", "mangrove") == (3, 0)
    assert "9 (mud, wet)" in shop.refusal("area", *named, "--class", "reed")
    assert "has no band 3" in shop.refusal("area", *reading, "--band", 3)
    assert "cannot be understood" in shop.refusal("area", *reading, "--names", "mangrove")


def test_a_named_value_is_a_class_even_if_tagged_as_nodata(shop):
    shop.raster("map.tif", (VALUES == 1).astype("uint8"), nodata=0)
    assert pixels(shop, "map.tif") == (3, 5)
    assert pixels(shop, "map.tif", "--names", "0=other,1=mangrove") == (3, 0)


def test_naming_classes_makes_them_the_ones_of_interest(shop):
    shop.raster("cover.tif", np.array([[95, 80, 95, 10]], "uint8"))
    assert pixels(shop, "cover.tif") == (4, 0)
    assert pixels(shop, "cover.tif", "--names", "95=mangrove") == (2, 0)


def test_255_with_no_nodata_tag(shop):
    shop.raster("mask.tif", np.array([[0, 255]], "uint8"))
    shop.raster("cloudy.tif", np.array([[0, 1, 255]], "uint8"))
    with rasterio.open(shop.map("ours.tif", [[0, 1, 255]]), "r+") as dataset:
        dataset.nodata = None

    assert pixels(shop, "mask.tif") == (1, 0)
    assert pixels(shop, "ours.tif") == pixels(shop, "cloudy.tif", "--nodata", 255) == (1, 1)
    assert "holds the value 255" in shop.refusal("area", "cloudy.tif")


@pytest.mark.parametrize("name", ["zero.tif", "nan.tif", "hidden.vrt"])
def test_a_map_whose_background_is_nodata_gives_area_alone(shop, name):
    stands = np.array([[1, 1, 0, 0]], "uint8")
    shop.raster("zero.tif", stands, nodata=0)
    shop.raster("nan.tif", np.where(stands, 1, np.nan))
    # As the plugin hands over a map whose 0 was made transparent in QGIS.
    rasterio.shutil.copy(shop.map("ours.tif", np.where(stands, 1, 255)), "hidden.vrt")
    shop.map("whole.tif", [[1, 0, 1, 0]])
    shop.in_pixels("points.gpkg", [shapely.Point(0.5, 0.5)], reference=[1])
    shop.in_pixels("stands.gpkg", [shapely.box(0, 0, 1, 1)], reference=[1])

    assert pixels(shop, name) == (2, 2)
    for command in (
        ("change", "whole.tif", name),
        ("change", "whole.tif", name, "whole.tif"),
        ("sample", name, "-o", "sample.gpkg"),
        ("assess", "whole.tif", "--reference", name),
        ("assess", name, "--reference", "points.gpkg"),
        ("assess", name, "--reference", "stands.gpkg"),
    ):
        assert "nodata wherever" in shop.refusal(*command)
    assert shop.run("change", "ours.tif", "whole.tif")["loss_hectares"] > 0


@pytest.mark.parametrize("nodata", [0, 255, -9999])
def test_the_names_that_a_refused_mask_suggests_work(shop, nodata):
    shop.raster("earlier.tif", np.array([[1, 1, nodata]], "int16"), nodata=nodata)
    shop.raster("later.tif", np.array([[1, nodata, nodata]], "int16"), nodata=nodata)
    command, names = ("change", "earlier.tif", "later.tif"), f"{nodata}=other,1=mangrove"

    assert f"as in {names}" in shop.refusal(*command)
    lost = shop.run(*command, f"--names={names}")["loss_hectares"]
    assert lost == pytest.approx(shop.pixel, rel=1e-3)


def test_a_refusal_never_suggests_naming_cloud(shop):
    shop.raster("map.tif", np.array([[1, 0, 255]], "uint8"), nodata=255)
    assert "as in 0=other" in shop.refusal("sample", "map.tif", "--nodata=0", "-o", "sample.gpkg")


def test_probabilities_give_expected_hectares(shop):
    chance = np.array([[0.25, 0.5, 1, np.nan]], "float32")
    shop.raster("one.tif", chance)
    shop.raster("two.tif", [1 - chance, chance], descriptions=("other", "mangrove"))
    shop.raster("percent.tif", np.array([[25, 50, 100, 255]], "uint8"), nodata=255)
    shop.raster("species.tif", [1 - chance, chance], descriptions=("KO", "AC"))

    assert pixels(shop, "one.tif") == pixels(shop, "two.tif") == (1.75, 1)
    assert pixels(shop, "percent.tif", "--probability-scale", 100) == (1.75, 1)
    assert pixels(shop, "species.tif", "--class", "KO") == (1.25, 1)
    assert "expected" in shop.run("area", "two.tif")["summary"]


def test_what_is_not_a_map_is_refused(shop):
    noise = np.random.default_rng(0).integers(0, 9000, (3, 64, 64), dtype="uint16")
    shop.raster("image.tif", noise)
    shop.raster("band.tif", noise[0])
    shop.raster("ndvi.tif", noise[0] / 4500 - 1)
    content = (shop.folder / shop.raster("whole.tif", noise[0] % 2)).read_bytes()
    (shop.folder / "cut.tif").write_bytes(content[: len(content) // 2])

    assert "neither whole class numbers" in shop.refusal("area", "image.tif")
    assert "neither whole class numbers" in shop.refusal("area", "ndvi.tif")
    assert "too many different values" in shop.refusal("area", "band.tif")
    assert "truncated" in shop.refusal("area", "cut.tif")


def test_a_map_with_nothing_observed(shop):
    shop.raster("map.tif", np.full((1, 1), 255, "uint8"), nodata=255)
    assert pixels(shop, "map.tif", "-o", "table.xlsx", "--html", "page.html") == (0, 1)
