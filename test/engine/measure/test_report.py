import base64
import hashlib
import html
import io
import re
import shlex

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image

from tidewood.inference.card import ModelCard
from tidewood.measure.maps import MapSource, open_map
from tidewood.measure.pictures import Overview


def page(name="report.html"):
    with open(name, encoding="utf-8") as file:
        return file.read()


def pictures(name="report.html"):
    encoded = re.findall(r'src="data:image/\w+;base64,([^"]+)"', page(name))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(e))).convert("RGB")) for e in encoded]


@pytest.fixture
def dates(shop):
    earlier, later = np.zeros((2, 120, 100), np.uint8)
    earlier[:40], later[:30], later[100:110, :50], later[110:] = 1, 1, 1, 255
    return shop.map("map_2021.tif", earlier), shop.map("map_2025.tif", later)


def test_the_report_has_the_figures_of_the_other_commands(shop, dates):
    shop.run("change", *dates, "-o", "change.tif")
    for source, sample in ((dates[1], "sample.gpkg"), ("change.tif", "changes.gpkg")):
        shop.run("sample", source, "-o", sample, "--points", 300)
        shop.label(sample, np.roll(shop.read(source) % 255, 3, axis=0))
    area = shop.run("assess", dates[1], "--reference", "sample.gpkg")
    loss = shop.run("assess", "change.tif", "--reference", "changes.gpkg", "--class", "loss")
    samples = ("--reference", "sample.gpkg", "--change-sample", "changes.gpkg")

    result = shop.run("report", *dates, *samples, "-o", "report.html")

    assert result["estimated_hectares"] == area["hectares"]
    assert result["margin_hectares"] == area["margin_hectares"]
    assert result["hectares"] == pytest.approx(3500 * shop.pixel)
    assert result["loss_hectares"] == pytest.approx(1000 * shop.pixel)
    text = page()
    for figures in (area, loss):
        assert f"{figures['hectares']:.1f} ± {figures['margin_hectares']:.1f} ha" in text
    assert "loss since 2021" in text and "<strong>8.3%</strong> <span>not observed" in text
    assert hashlib.sha256((shop.folder / "sample.gpkg").read_bytes()).hexdigest() in text
    assert len(pictures()) == 2
    assert not re.search(r"<script|<link|https?://|src=\"(?!data:)", text)


def test_last_years_sample_of_change_is_not_taken_for_this_years(shop, dates):
    shop.run("change", *dates, "-o", "change.tif")
    shop.run("sample", "change.tif", "-o", "changes.gpkg", "--points", 100)
    shop.label("changes.gpkg", shop.read("change.tif"))
    cleared = shop.map("map_2026.tif", np.where(shop.read(dates[1]) == 255, 255, 0))
    report = ("report", dates[0], cleared, "--change-sample=changes.gpkg", "-o", "report.html")

    assert "draw a new sample" in shop.refusal(*report)
    assert "loss since 2021, estimated" in shop.run(*report, "--reuse-sample")["summary"]


def test_a_bare_report_says_what_it_lacks_and_keeps_text_as_text(shop, dates):
    shop.in_pixels("zones.shp", [shapely.box(0, 0, 50, 50)], name=["$x^$ <b>"])
    options = ("--title", "<i>Ría</i>; rm x", "--zones", "zones.shp")

    result = shop.run("report", dates[1], *options, "-o", "report.html")

    text = page()
    assert result["hectares"] == pytest.approx(1500 * shop.pixel)
    assert result["margin_hectares"] is result["loss_hectares"] is None
    assert "no confidence interval" in text and "±" not in text
    assert "<h1>&lt;i&gt;Ría" in text and "<b>" not in text and "<i>" not in text
    assert "'--title=<i>Ría</i>; rm x'" in html.unescape(text)
    assert "zones.dbf" in text


@pytest.mark.parametrize("south_up", [False, True])
def test_the_map_lies_over_its_imagery_with_north_up(shop, south_up):
    values, image = np.zeros((100, 100)), np.full((3, 100, 100), 20, np.uint8)
    values[:30] = 1
    image[0, 70:] = 250
    flip = Affine.translation(0, 100) @ Affine.scale(1, -1) if south_up else Affine.identity()
    shop.map("map.tif", values[::-1] if south_up else values, transform=shop.origin @ flip)
    shop.raster("image.tif", image)
    shop.raster("far.tif", image, transform=shop.origin @ Affine.translation(500, 0))

    shop.run("report", "map.tif", "--image", "image.tif", "-o", "report.html")

    (picture,) = pictures()
    north, south = (picture[int(len(picture) * at), picture.shape[1] // 2] for at in (0.1, 0.8))
    assert (north.argmax(), south.argmax()) == (1, 0)
    assert re.search(r"rotate\(-?0.0deg", page())
    assert "none of the map" in shop.refusal("report", "map.tif", "--image=far.tif", "-o", "r.html")


def test_scale_north_and_zones_on_a_turned_map(shop):
    shop.map("map.tif", np.ones((50, 100)), transform=shop.origin @ Affine.rotation(90))
    shop.layer("zones.gpkg", [shapely.box(499_800, 9_629_600, 500_000, 9_630_000)], name=["北海"])

    shop.run("report", "map.tif", "--zones", "zones.gpkg", "-o", "report.html")

    text = page()
    assert "rotate(-90.0deg)" in text and "aspect-ratio: 2.0" in text
    assert re.search(r'width: 19\.99\d*%"></div>200 m', text)
    assert 'left: 20.0%; top: 20.0%">北海' in text


def test_the_imagery_is_read_as_it_was_mapped_and_a_change_to_it_is_told(shop):
    image = np.full((3, 20, 20), 20, np.uint8)
    image[2, :10] = 250
    path = shop.folder / shop.raster("image.tif", image, crs=None)
    command = ["tidewood", "map", str(path), "--bands=blue=1,green=2,red=3", "--crs=EPSG:32717"]
    record = {"inputs": [{"path": str(path)}], "files": {str(path): [path.stat().st_size, 0]}}
    shop.map("map.tif", np.zeros((20, 20)), command=[*command, "-o", "map.tif"], **record)

    shop.run("report", "map.tif", "-o", "report.html")
    assert pictures()[0][5, 5].argmax() == 0 and "moved or changed" not in page()

    shop.raster("image.tif", image[:, :5])
    shop.run("report", "map.tif", "-o", "report.html")
    assert "image/jpeg" not in page() and "moved or changed" in page()


def test_a_trained_models_card_and_its_bias(shop):
    scores = {"iou": 0.5, "area_bias": 0.4, "biased_areas": {"reed": [0.3, 0.5]}, "folds": [{}]}
    card = ModelCard("mine", ["red"], "byte", ["other", "reed"], scores=scores, limits=["A.", "B."])
    shop.map("map.tif", [[0, 1]], card.classes, model={"sha256": "abc", "card": vars(card)})

    shop.run("report", "map.tif", "-o", "report.html")

    assert "+40.0%" in page() and "<li>A.</li><li>B.</li>" in page() and "folds" not in page()
    assert "area of reed was off by +30%" in page()


def test_what_maps_record_about_themselves(shop):
    maps = [
        shop.map(name, [[1, 0, 255]], inputs=[{"name": image}], settings={"area": "reserve.gpkg"})
        for name, image in (("a.tif", "S2A_MSIL2A_20210601T154621.SAFE"), ("b.tif", "2025.tif"))
    ]
    summary = shop.run("report", *maps, "-o", "report.html")["summary"]
    assert "since 2021-06-01" in summary and "outside the area of interest" in summary
    shop.map("p.tif", [[1, 0, 255]], inputs=[{"name": "2025.tif"}])
    with rasterio.open("p.tif", "r+") as probabilities:
        probabilities.scales = [0.9]
    swapped = ("--earlier-probability", "p.tif", "--later-probability", "p.tif")
    assert "different imagery" in shop.refusal("report", *maps, *swapped, "-o", "report.html")


def test_cloud_on_the_earlier_date_shows_in_the_key_figures(shop):
    maps = shop.map("2021.tif", [[255, 255, 255, 1]]), shop.map("2025.tif", [[0, 0, 0, 1]])
    summary = shop.run("report", *maps, "-o", "report.html")["summary"]
    assert "25.0% of the ground could be compared with 2021" in summary


def test_an_overview_takes_every_so_manyth_pixel_across_windows(shop):
    values = np.random.default_rng(0).integers(0, 2, (520, 3000))
    with open_map(MapSource(shop.map("map.tif", values))) as source:
        np.testing.assert_array_equal(Overview.of(source).values, values[::3, ::3])


def test_three_dates_add_a_plot(shop, dates):
    shop.run("report", dates[0], *dates, "--dates", "2019,2021,2025", "-o", "report.html")
    assert len(pictures()) == 3 and "lost since 2019" in page()


def test_jambeli_from_imagery_to_a_report_that_reproduces_itself(shop, shared_data, monkeypatch):
    for year in (2021, 2025):
        image = shared_data / "evaluation" / f"jambeli_{year}.tif"
        outputs = ("-o", f"m{year}.tif", "--probability", f"p{year}.tif")
        shop.run("map", image, *outputs, "--model", "fast", "--threads", 1)
    chances = ("--earlier-probability", "p2021.tif", "--later-probability", "p2025.tif")

    first = shop.run("report", "m2021.tif", "m2025.tif", *chances, "-o", "report.html")

    text = html.unescape(page())
    assert 0 < first["loss_hectares"] < 0.15 * first["hectares"]
    assert "beyond the other map" in text and "SHA-256" in text and "uncertain" in text
    assert text.count("data:image/jpeg") == 2
    (shop.folder / "again").mkdir()
    monkeypatch.chdir("again")
    for line in re.search("<pre>(.*)</pre>", text, re.DOTALL)[1].splitlines():
        _, command, *arguments = shlex.split(line)
        second = shop.run(command, *arguments, *(["--threads=1"] if command == "map" else []))
    assert second == first


@pytest.mark.parametrize("cloud", ["nodata", "white"])
def test_a_cloud_pasted_into_a_scene_is_no_change(shop, shared_data, cloud):
    with rasterio.open(shared_data / "evaluation" / "jambeli_2025.tif") as scene:
        image, place = scene.read(), (scene.crs, scene.transform, scene.descriptions)
    shop.raster("clear.tif", image, *place, nodata=0)
    rows, columns = np.indices(image.shape[1:])
    inside = np.hypot(rows - 500, columns - 450) < 150
    white = np.array([6200, 6000, 6000, 6400, 4800, 3800])[:, None]
    image[:, inside] = 0 if cloud == "nodata" else white
    shop.raster("cloudy.tif", image, *place, nodata=0)
    for name in ("clear", "cloudy"):
        shop.run("map", f"{name}.tif", "-o", f"{name}_map.tif", "--model", "fast", "--threads", 1)

    result = shop.run("change", "clear_map.tif", "cloudy_map.tif")

    changed = result["gain_hectares"] + result["loss_hectares"]
    print(f"{cloud}: {changed / result['earlier_hectares']:.4%} of the mangrove")
    assert (shop.read("clear_map.tif")[inside] == 1).mean() > 0.1
    assert result["unobserved_hectares"] >= inside.sum() / 100
    assert changed < 0.001 * result["earlier_hectares"]


AWKWARD_GRIDS = {
    "degrees across 180": ("EPSG:4326", Affine(1e-3, 0, 179.97, 0, -1e-3, -16.5), (40, 60)),
    "UTM across 180": ("EPSG:32760", Affine(100, 0, 817_000, 0, -100, 8_173_000), (40, 60)),
    "an old datum, 2 cm": ("EPSG:24877", Affine(0.02, 0, 589e3, 0, -0.02, 9635e3), (37, 1500)),
    "rotated": ("EPSG:2154", Affine(1, 0, 146e3, 0, -1, 6836e3) @ Affine.rotation(30), (40, 60)),
    "one pixel": ("EPSG:3857", Affine(10, 0, 9e6, 0, -10, 2e6), (1, 1)),
}


@pytest.mark.parametrize("name", AWKWARD_GRIDS)
def test_from_sample_to_report_on_an_awkward_grid(shop, name):
    crs, transform, shape = AWKWARD_GRIDS[name]
    values = (np.indices(shape)[1] % 3 == 0).astype("uint8")
    shop.raster("later.tif", values, crs, transform)
    shop.raster("earlier.tif", np.ones(shape, "uint8"), crs, transform)
    shop.run("sample", "later.tif", "-o", "sample.gpkg", "--points", 40)
    points = geopandas.read_file("sample.gpkg")
    points.assign(reference=points["stratum"]).to_crs(4326).to_file("labelled.geojson")
    given = ("earlier.tif", "later.tif", "--reference", "labelled.geojson")

    result = shop.run("report", *given, "-o", "report.html")

    assert result["estimated_hectares"] == pytest.approx(result["hectares"])
    assert result["loss_hectares"] == pytest.approx(
        result["hectares"] * (values == 0).sum() / values.sum(), rel=1e-3
    )
