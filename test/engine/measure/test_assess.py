import numpy as np
import pytest
import shapely
from affine import Affine
from sklearn import metrics

from tidewood.measure.estimates import StratifiedSample

OLOFSSON_CLASSES = ("deforestation", "gain", "forest", "non-forest")
OLOFSSON_PIXELS = (200_000, 150_000, 3_200_000, 6_450_000)
OLOFSSON_COUNTS = ((66, 0, 5, 4), (0, 55, 8, 12), (1, 0, 153, 11), (2, 1, 9, 313))
SAMPLE = ("assess", "map.tif", "--reference", "sample.gpkg")


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_olofssons_worked_example(shop):
    """Section 5 of Olofsson et al. (2014), with 1,000 of their 30 m pixels in each of ours."""
    values = np.repeat([1, 2, 3, 4], np.array(OLOFSSON_PIXELS) // 1000).reshape(100, 100)
    transform = Affine(3000, 0, 0, 0, -300, 0)
    shop.raster("map.tif", values.astype("uint8"), "EPSG:6933", transform)
    pixels = np.concatenate(
        [np.flatnonzero(values == n + 1)[: sum(row)] for n, row in enumerate(OLOFSSON_COUNTS)]
    )
    points = shapely.points(*transform @ (pixels % 100 + 0.5, pixels // 100 + 0.5))
    labels = np.concatenate([np.repeat(OLOFSSON_CLASSES, row) for row in OLOFSSON_COUNTS])
    shop.layer("sample.gpkg", points, 6933, reference=labels)
    names = ",".join(f"{n}={name}" for n, name in enumerate(OLOFSSON_CLASSES, 1))

    result = shop.run(*SAMPLE, "--names", names, "--random-sample", "-o", "t.csv", "--matrix=m.csv")

    rows = shop.rows("t.csv")
    assert column(rows, "hectares") == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=0.5)
    assert column(rows, "margin_hectares") == pytest.approx([6158, 3756, 15_510, 16_282], abs=0.5)
    assert column(rows, "users_accuracy") == pytest.approx([0.88, 0.73, 0.93, 0.96], abs=0.005)
    assert column(rows, "users_margin") == pytest.approx([0.07, 0.10, 0.04, 0.02], abs=0.005)
    assert column(rows, "producers_accuracy") == pytest.approx([0.75, 0.85, 0.93, 0.96], abs=0.005)
    overall = result["overall_accuracy"], result["overall_margin"]
    assert overall == pytest.approx((0.95, 0.02), abs=0.005)
    shares = np.array(column(shop.rows("m.csv"), "reference deforestation")) / 900_000
    assert shares == pytest.approx([0.0176, 0, 0.0019, 0.0040, 0.0235], abs=5e-5)

    # Their equation 7, written out.
    counts, sizes = np.array(OLOFSSON_COUNTS), np.array(OLOFSSON_PIXELS)
    rates = counts / counts.sum(axis=1, keepdims=True)
    terms = (sizes**2 / (counts.sum(axis=1) - 1))[:, None] * rates * (1 - rates)
    totals, own = sizes @ rates, terms.diagonal()
    found = sizes * rates.diagonal() / totals
    variances = (own * (1 - found) ** 2 + found**2 * (terms.sum(axis=0) - own)) / totals**2
    assert column(rows, "producers_margin") == pytest.approx(1.96 * variances**0.5, abs=1e-5)


def test_strata_that_are_not_the_maps_classes():
    """Against Stehman's (2014) variance of a ratio, written out with covariances."""
    random = np.random.default_rng(0)
    strata, hectares = np.repeat([0, 1, 2], [30, 50, 70]), np.array([4000.0, 300.0, 1200.0])
    mapped = random.random(150) < np.array([0.2, 0.5, 0.8])[strata]
    real = mapped ^ (random.random(150) < 0.25)
    parts = [np.array([(real & mapped)[strata == h], mapped[strata == h]], float) for h in range(3)]
    right, whole = hectares @ [part.mean(axis=1) for part in parts]
    contrast = np.array([1, -right / whole])
    variance = hectares**2 @ [contrast @ np.cov(p) @ contrast / p.shape[1] for p in parts]

    users = StratifiedSample(strata, hectares).accuracy(real, mapped)

    assert users.value == pytest.approx(right / whole)
    assert users.margin == pytest.approx(1.96 * variance**0.5 / whole)


@pytest.fixture
def truth(shop):
    """The map finds 7,200 of its 8,000 pixels of mangrove, and 2,400 more."""
    truth, mapped = np.zeros((2, 200, 200), np.uint8)
    truth[:40], mapped[4:52] = 1, 1
    shop.map("map.tif", mapped)
    return truth


@pytest.fixture
def points(shop, truth):
    shop.run("sample", "map.tif", "-o", "sample.gpkg", "--points", 600)
    return shop.label("sample.gpkg", truth)


def test_a_drawn_sample_corrects_the_area(shop, points):
    result = shop.run(*SAMPLE, "--html", "page.html")

    shares = (points["reference"] == "1").groupby(points["stratum"]).mean()
    assert result["hectares"] == pytest.approx(shares @ [30_400, 9600] * shop.pixel, rel=1e-6)
    assert result["lower_hectares"] < 8000 * shop.pixel < result["upper_hectares"]
    assert result["upper_hectares"] < result["mapped_hectares"]
    assert not shop.warnings
    assert "±" in (shop.folder / "page.html").read_text(encoding="utf-8")


def test_a_sample_gives_the_same_from_any_format(shop, points):
    expected = shop.run(*SAMPLE)
    points["reference"] = points["reference"].map(
        {"0": " OTHER", "1": "\N{FULLWIDTH LATIN CAPITAL LETTER M}angrove "}
    )
    points.to_crs(3857).sample(frac=1, random_state=0).to_file("sample.shp")
    table = points.drop(columns="geometry")
    table.to_csv("sample.csv", sep=";", decimal=",", index=False)
    table.to_excel("sample.xlsx", index=False, startrow=2)

    for name in ("sample.shp", "sample.csv", "sample.xlsx"):
        result = shop.run("assess", "map.tif", "--reference", name)
        assert result["summary"] == expected["summary"]


def test_own_points_in_a_table_of_the_maps_coordinates(shop, points):
    own = points[["reference"]].assign(X=points.geometry.x, Y=points.geometry.y)
    own.to_csv("own.csv", index=False)
    result = shop.run("assess", "map.tif", "--reference", "own.csv", "--random-sample")
    assert result == shop.run(*SAMPLE)


def test_stopping_early_gives_a_wider_interval(shop, points):
    whole = shop.run(*SAMPLE)
    points.loc[points["point"] > 200, "reference"] = None
    points.to_file("sample.gpkg", layer="sample")
    result = shop.run(*SAMPLE)
    assert result["points"] == 200
    assert result["margin_hectares"] > whole["margin_hectares"]
    assert not shop.warnings


SPOILED = {
    "skipped": lambda p: p.assign(reference=p["reference"].where(p["point"] % 5 > 0)),
    "deleted": lambda p: p[p["point"] % 5 > 0],
    "moved": lambda p: p.set_geometry(p.translate(30, 0)),
    "one class only": lambda p: p[p["stratum"] == 1],
    "no design": lambda p: p[["reference", "geometry"]],
    "too few": lambda p: p[:3],
}


@pytest.mark.parametrize("spoil", SPOILED)
def test_there_is_no_interval_without_a_probability_sample(shop, points, spoil):
    SPOILED[spoil](points).to_file("sample.gpkg", layer="sample")
    result = shop.run(*SAMPLE, "--html", "page.html")
    page = (shop.folder / "page.html").read_text(encoding="utf-8")
    assert result["hectares"] is result["margin_hectares"] is result["area_bias"] is None
    assert result["overall_accuracy"] > 0.5
    assert "no interval" in shop.warnings and "no interval" in page and "±" not in page


def test_added_points_are_left_out(shop, points):
    expected = shop.run(*SAMPLE)
    added = points[:30].assign(point=None, stratum=None, stratum_ha=None, reference="1")
    added.to_file("sample.gpkg", layer="sample", mode="a")
    assert shop.run(*SAMPLE)["hectares"] == expected["hectares"]
    assert "left out: 30" in shop.warnings


def test_a_sample_also_serves_another_map_of_the_same_ground(shop, points, truth):
    first = shop.run(*SAMPLE)
    shop.map("map.tif", truth)
    assert "draw a new sample" in shop.refusal(*SAMPLE)
    second = shop.run(*SAMPLE, "--reuse-sample")
    assert second["hectares"] == pytest.approx(first["hectares"])
    assert second["overall_accuracy"] == pytest.approx(1)
    assert second["area_bias"] == pytest.approx(second["mapped_hectares"] / second["hectares"] - 1)
    assert "another map" in shop.warnings
    shop.map("map.tif", truth[:100])
    assert shop.run(*SAMPLE)["margin_hectares"] is None


def test_a_sample_with_no_error_does_not_claim_certainty(shop, truth):
    shop.run("sample", "map.tif", "-o", "sample.gpkg", "--points", 100)
    shop.label("sample.gpkg", shop.read("map.tif"))
    result = shop.run(*SAMPLE)
    assert result["margin_hectares"] > 0.1 * result["hectares"]
    assert min(result["overall_margin"], result["users_margin"]) > 0.02


def test_a_class_that_is_wholly_wrong_does_not_claim_certainty(shop, truth):
    shop.run("sample", "map.tif", "-o", "sample.gpkg", "--points", 100)
    shop.label("sample.gpkg", truth * 0)
    result = shop.run(*SAMPLE)
    assert result["hectares"] == result["users_accuracy"] == 0
    assert result["margin_hectares"] > 5 and result["users_margin"] > 0.02


def test_own_points_with_many_skipped_are_no_random_sample(shop, points):
    own = points[["reference", "geometry"]]
    own.assign(reference=own["reference"].where(own.index < 300)).to_file("early.gpkg")
    own.assign(reference=own["reference"].where(own.index % 5 > 0)).to_file("skipped.gpkg")
    assess = ("assess", "map.tif", "--random-sample", "--reference")

    assert shop.run(*assess, "early.gpkg")["margin_hectares"] > 0
    assert shop.run(*assess, "skipped.gpkg")["margin_hectares"] is None
    assert "Only points" in shop.refusal(*assess, "map.tif")


def test_a_rare_class_may_lie_unseen(shop):
    mapped, truth = np.zeros((2, 200, 200), np.uint8)
    mapped[0], truth[0, :100] = 1, 1
    shop.map("map.tif", mapped)
    shop.run("sample", "map.tif", "-o", "sample.gpkg", "--points", 100)
    shop.label("sample.gpkg", truth)
    shop.run(*SAMPLE)
    assert "could lie unseen" in shop.warnings


def test_labels_that_cannot_be_used_are_named(shop, points):
    points.rename(columns={"reference": "seen"}).to_file("renamed.gpkg")
    points.assign(reference=None).to_file("blank.gpkg")
    points.loc[6, "reference"] = "mangrve"
    points.to_file("typo.gpkg")
    assess = ("assess", "map.tif", "--reference")

    assert "Row 7 of typo.gpkg has the class “mangrve”" in shop.refusal(*assess, "typo.gpkg")
    assert "label the points" in shop.refusal(*assess, "blank.gpkg")
    assert "--reference-field" in shop.refusal(*assess, "renamed.gpkg")
    assert shop.run(*assess, "renamed.gpkg", "--reference-field", "SEEN")["points"] == 600


def test_a_full_reference_gives_scikit_learns_scores(shop, jambeli_threshold_map, jambeli_labels):
    result = shop.run("assess", jambeli_threshold_map, "--reference", jambeli_labels)

    truth, mapped = shop.read(jambeli_labels), shop.read(jambeli_threshold_map)
    cells, pixels = np.unique(truth[truth < 255] * 2 + mapped[truth < 255], return_counts=True)
    pairs = {"y_true": cells // 2, "y_pred": cells % 2, "sample_weight": pixels}
    assert result["iou"] == pytest.approx(metrics.jaccard_score(**pairs), abs=1e-5)
    assert result["f1"] == pytest.approx(metrics.f1_score(**pairs), abs=1e-5)
    assert result["mean_iou"] == pytest.approx(
        metrics.jaccard_score(**pairs, average="macro"), abs=1e-5
    )
    assert result["area_bias"] == pytest.approx((mapped == 1).sum() / (truth == 1).sum() - 1, 1e-3)
    assert result["margin_hectares"] is None


def test_polygons_and_rasters_agree(shop, truth):
    shop.raster("truth.tif", truth * 255)
    halves = [shapely.box(0, 0, 120, 40), shapely.box(100, 0, 200, 40)]
    shop.in_pixels("truth.gpkg", halves)
    shop.in_pixels("surveyed.gpkg", [shapely.box(0, 0, 50, 46)])

    for reference in (["truth.gpkg"], ["truth.tif", "--reference-names", "255=mangrove"]):
        assess = ("assess", "map.tif", "--reference", *reference)
        whole, part = shop.run(*assess), shop.run(*assess, "--surveyed", "surveyed.gpkg")
        assert (whole["iou"], whole["area_bias"]) == pytest.approx((36 / 52, 0.2), abs=1e-5)
        assert (part["iou"], part["area_bias"]) == pytest.approx((36 / 46, 0.05), abs=1e-5)
    assert "holds the value 255" in shop.refusal("assess", "map.tif", "--reference", "truth.tif")


@pytest.mark.parametrize("names", ["95=mangrove", "95=mangrove,10=other"])
def test_polygons_count_false_stands_whatever_the_background_is_numbered(shop, names):
    shop.raster("cover.tif", np.array([[95, 95, 10, 10]], "uint8"))
    shop.in_pixels("stands.gpkg", [shapely.box(0, 0, 1, 1)], reference=["mangrove"])
    shop.in_pixels("blank.gpkg", [shapely.box(0, 0, 1, 1)], reference=[None])
    assess = ("assess", "cover.tif", "--names", names, "--reference")

    result = shop.run(*assess, "stands.gpkg")

    assert (result["iou"], result["overall_accuracy"]) == pytest.approx((0.5, 0.75), abs=1e-5)
    assert "Nothing in blank.gpkg" in shop.refusal(*assess, "blank.gpkg")


def test_a_reference_raster_is_read_as_told(shop, truth):
    shop.raster("truth.tif", [truth * 0, np.where(truth, 90, 10).astype("uint8")], crs=None)
    told = ("--reference-crs=EPSG:32717", "--reference-band=2", "--reference-probability-scale=100")
    assess = ("assess", "map.tif", "--reference=truth.tif", "--reference-names=1=mangrove", *told)
    assert shop.run(*assess)["iou"] == pytest.approx(36 / 52, abs=1e-5)
    assert shop.run(*assess, "--reference-nodata=10")["iou"] == pytest.approx(36 / 40, abs=1e-5)


def test_polygons_that_include_other_leave_the_rest_unknown(shop, truth):
    patches = [shapely.box(0, 0, 10, 10), shapely.box(0, 50, 10, 60)]
    shop.in_pixels("patches.gpkg", patches, Class=["mangrove", "other"])
    shop.in_pixels("clash.gpkg", [patches[0]] * 2, Class=["mangrove", "other"])
    assess = ("assess", "map.tif", "--reference")
    assert shop.run(*assess, "patches.gpkg")["iou"] == pytest.approx(60 / 120, abs=1e-5)
    assert "overlap" in shop.refusal(*assess, "clash.gpkg")
