import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.vrt import WarpedVRT

from tidewood.rasters import read_legend

EARLIER = [[0, 1, 0, 1, 1, 255, 1, 0]]
LATER = [[0, 1, 1, 0, 0, 1, 255, 255]]


def pixels(shop, *arguments, kinds=("stable", "gain", "loss")):
    result = shop.run("change", *arguments)
    return [round(result[f"{kind}_hectares"] / shop.pixel, 2) for kind in kinds]


def test_gain_loss_stable_and_not_observed(shop):
    maps = shop.map("a.tif", EARLIER), shop.map("b.tif", LATER)
    kinds = ("stable", "gain", "loss", "net", "unobserved", "earlier", "later")

    assert pixels(shop, *maps, "-o", "change.tif", kinds=kinds) == [1, 1, 2, -1, 3, 3, 2]

    with rasterio.open("change.tif") as change:
        assert change.read(1).tolist() == [[0, 1, 2, 3, 3, 255, 255, 255]]
        assert [entry.name for entry in read_legend(change)] == ["other", "stable", "gain", "loss"]


def test_transitions_by_zone(shop):
    classes = ("other", "KO", "AC")
    maps = shop.map("a.tif", [[1, 1, 2, 0]], classes), shop.map("b.tif", [[2, 0, 2, 255]], classes)
    shop.in_pixels(
        "z.gpkg", [shapely.box(0, 0, 1.5, 1), shapely.box(1.5, 0, 5, 1)], name=["W", "E"]
    )

    shop.run("change", *maps, "--zones", "z.gpkg", "--table", "t.csv", "--html", "t.html")

    names = ("zone", "from_class", "to_class", "change")
    table = {
        tuple(row[name] for name in names): round(float(row["hectares"]) / shop.pixel, 2)
        for row in shop.rows("t.csv")
    }
    assert table == {
        ("W", "KO", "other", "loss"): 0.5,
        ("W", "KO", "AC", "changed class"): 1,
        ("W", "", "", "not observed"): 0,
        ("E", "KO", "other", "loss"): 0.5,
        ("E", "AC", "AC", "stable"): 1,
        ("E", "", "", "not observed"): 2,
    }
    assert pixels(shop, *maps, "--class", "AC") == [1, 1, 0]


def test_a_flip_between_two_unsure_values_is_uncertain(shop):
    chances = np.array([[[0.55, 0.95, 0.35, 0.1, 0.55]], [[0.45, 0.45, 0.6, 0.9, 0.6]]], "float32")
    for name, chance in zip("ab", chances, strict=True):
        shop.map(f"{name}.tif", chance > 0.5)
        shop.raster(f"p{name}.tif", [1 - chance, chance], descriptions=("other", "mangrove"))
    given = ("a.tif", "b.tif", "--earlier-probability", "pa.tif", "--later-probability", "pb.tif")

    def change(*arguments):
        shop.run("change", *arguments, "-o", "change.tif")
        return shop.read("change.tif")[0].tolist()

    assert change("a.tif", "b.tif") == [3, 3, 2, 2, 1]
    assert change(*given) == change("pa.tif", "pb.tif") == [4, 3, 4, 2, 1]
    assert change(*given, "--sure", 0.58) == [4, 3, 2, 2, 1]
    assert "both or neither" in shop.refusal("change", *given[:4])
    assert "does not hold probabilities" in shop.refusal("change", *given[:5], "b.tif")


def test_maps_with_different_extents_are_compared_where_they_meet(shop):
    values = np.random.default_rng(0).integers(0, 2, (600, 700))
    shop.map("a.tif", values[:550, :650])
    shop.map("b.tif", values[40:, 30:], transform=shop.origin @ Affine.translation(30, 40))

    assert pixels(shop, "a.tif", "b.tif", "-o", "change.tif")[1:] == [0, 0]

    np.testing.assert_array_equal(shop.read("change.tif"), values[40:550, 30:650])
    assert "beyond the other map" in shop.warnings


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32718"])
def test_a_map_in_another_crs_is_aligned_and_its_nodata_is_no_change(shop, crs):
    values = np.kron([[0, 1, 255], [1, 0, 1]], np.ones((100, 100)))
    shop.map("b.tif", values)
    with rasterio.open("b.tif") as source, WarpedVRT(source, crs=crs) as warped:
        shop.raster("a.tif", warped.read(1), crs, warped.transform, nodata=255)

    stable, gain, loss = pixels(shop, "a.tif", "b.tif")

    assert stable == pytest.approx(30_000, rel=0.01)
    assert gain + loss < 150


def test_a_coarser_map_is_compared_on_the_finer_grid(shop):
    shop.map("fine.tif", np.ones((6, 6)))
    shop.map("coarse.tif", [[1, 0], [1, 255]], transform=shop.origin @ Affine.scale(3))
    assert pixels(shop, "fine.tif", "coarse.tif", "-o", "change.tif") == [18, 0, 9]
    assert shop.read("change.tif").shape == (6, 6)
    assert "pixel size" in shop.warnings


def test_classes_are_matched_by_name(shop):
    shop.map("ours.tif", [[1, 1, 0, 0]])
    shop.raster("cover.tif", np.array([[95, 80, 95, 10]], "uint8"))
    shop.map("swapped.tif", [[2, 2, 1, 0]], ("other", "marsh", "mangrove"))
    shop.map("reeds.tif", [[1, 1, 0, 0]], ("other", "reed"))

    assert "holds the value 95" in shop.refusal("change", "cover.tif", "ours.tif")
    assert pixels(shop, "cover.tif", "ours.tif", "--earlier-names", "95=Mangrove") == [1, 1, 1]
    assert pixels(shop, "ours.tif", "cover.tif", "--later-names", "95=mangrove,10=tree") == [1] * 3
    assert pixels(shop, "swapped.tif", "ours.tif") == [2, 0, 0]
    assert "marsh" in shop.warnings
    assert "no class name in common" in shop.refusal("change", "reeds.tif", "ours.tif")


def test_numbering_that_would_give_false_change_is_refused(shop):
    mask = np.array([[1, 1, 0, 0]], "uint8")
    shop.raster("ones.tif", mask)
    shop.raster("bytes.tif", mask * 255)
    shop.raster("presence.tif", mask[:, ::-1] | mask[:, [0, 2, 2, 2]], nodata=0)

    assert "no class number in common" in shop.refusal("change", "ones.tif", "bytes.tif")
    assert "nodata wherever" in shop.refusal("change", "presence.tif", "ones.tif")
    assert pixels(shop, "presence.tif", "ones.tif", "--names", "0=other,1=mangrove") == [1, 1, 2]


def test_untagged_nodata_is_never_change(shop):
    shop.raster("clear.tif", np.array([[1, 1, 0, 0]], "uint8"))
    shop.raster("filled.tif", np.array([[1, -9999, -9999, 0]], "int16"))
    shop.raster("cloudy.tif", np.array([[1, 255, 255, 0]], "uint8"))
    cloudy = ("clear.tif", "cloudy.tif")

    assert pixels(shop, "clear.tif", "filled.tif") == [1, 0, 0]
    assert pixels(shop, *cloudy, "--nodata", 255) == [1, 0, 0]
    for options in ([], ["--class", 1], ["--names", "1=mangrove"]):
        assert "holds the value 255" in shop.refusal("change", *cloudy, *options)


def test_maps_of_different_places_leave_no_file(shop):
    shop.map("a.tif", [[1, 255]])
    shop.map("cloudy.tif", [[255, 1]])
    shop.map("far.tif", [[1, 1]], transform=shop.origin @ Affine.translation(50, 0))
    for other in ("cloudy.tif", "far.tif"):
        assert "same place" in shop.refusal("change", "a.tif", other, "-o", "change.tif")
    assert "is an input" in shop.refusal("change", "a.tif", "a.tif", "-o", "a.tif")
    assert len(list(shop.folder.iterdir())) == 3


def test_a_cloudy_year_is_no_dip_in_the_series(shop):
    rows = {2019: [1, 1, 1, 1], 2021: [255, 1, 1, 1], 2025: [1, 1, 1, 0]}
    maps = [shop.map(f"map_{year}.tif", [row]) for year, row in rows.items()]

    result = shop.run("change", *maps, "--series", "series.csv", "--html", "page.html")

    series = {row["date"]: float(row["hectares"]) for row in shop.rows("series.csv")[1::2]}
    expected = {"2019": 3 * shop.pixel, "2021": 3 * shop.pixel, "2025": 2 * shop.pixel}
    assert series == pytest.approx(expected, rel=1e-4)
    assert result["stable_hectares"] == pytest.approx(3 * shop.pixel)
    assert "data:image/png" in (shop.folder / "page.html").read_text(encoding="utf-8")


def test_dates(shop):
    maps = shop.map("T17_20210601.tif", EARLIER), shop.map("T17_20250314.tif", LATER)
    assert "from 2021-06-01 to 2025-03-14" in shop.run("change", *maps)["summary"]
    assert "not in order" in shop.refusal("change", *maps[::-1])
    years = shop.map("29-2021-0115-6840.tif", EARLIER), shop.map("map_2025_10m.tif", LATER)
    assert "from 2021 to 2025:" in shop.run("change", *years)["summary"]
    assert "from dry to wet" in shop.run("change", *maps, "--dates", "dry; wet")["summary"]
    undated = [shop.map(f"{n}.tif", LATER, inputs=[{"name": f"{n}.SAFE"}]) for n in "ab"]
    assert "from a.SAFE to b.SAFE" in shop.run("change", *undated)["summary"]
    assert "one date for each map" in shop.refusal("change", *maps, "--dates", "2021")


@pytest.mark.parametrize("hidden_by", ["mask", "alpha"])
def test_masked_pixels_are_no_change_on_another_grid(shop, hidden_by):
    values, seen = np.array([[[1, 0, 0]], [[255, 0, 255]]], "uint8")
    coarse = shop.origin @ Affine.scale(2)
    if hidden_by == "alpha":
        shop.raster("coarse.tif", [values, seen], transform=coarse, alpha="yes")
    else:
        with rasterio.open(shop.raster("coarse.tif", values, transform=coarse), "r+") as dataset:
            dataset.write_mask(seen)
    shop.map("fine.tif", [[1, 1, 1, 1, 0, 0]] * 2)
    assert pixels(shop, "coarse.tif", "fine.tif") == [4, 0, 0]
