"""Every form of labels gives the pixels that were meant."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image
from rasterio.enums import Resampling

from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource


def whole(cells, image=0):
    grid = cells.grids[image]
    bands, labels = cells.read(image, 0, 0, max(grid.width, grid.height), cells.labelled)
    return bands[:, : grid.height, : grid.width], labels[: grid.height, : grid.width]


@pytest.fixture
def photographs(marsh, tmp_path):
    """A folder with two quarters of the marsh as photographs, and one for their labels."""
    for folder in ("pictures", "masks"):
        (tmp_path / folder).mkdir()
    parts = {"a": np.s_[..., :128, :128], "b": np.s_[..., 128:, 128:]}
    for name, part in parts.items():
        Image.fromarray(marsh.pixels[part].transpose(1, 2, 0)).save(
            tmp_path / "pictures" / f"{name}.png"
        )
    data = {"images": [tmp_path / "pictures"], "labels": [str(tmp_path / "masks")]}
    return data, {name: marsh.truth[part] for name, part in parts.items()}


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", "EPSG:2154"), ("b.geojson", "EPSG:4326"), ("c.shp", "EPSG:3857")]
)
def test_polygons_in_any_crs_and_spelling(marsh, prepare, name, crs):
    typed = [f" {n.upper()}" if i % 2 else n for i, n in enumerate(marsh.names)]
    layer = marsh.layer(name, marsh.clumps, crs, Espece=typed)
    cells = prepare(marsh.data(labels=[layer], class_field="espece"))
    bands, labels = whole(cells)
    assert [name.lower() for name in cells.classes] == ["other", "reed", "spartina"]
    assert (cells.bands, cells.units) == (["nir", "red", "green"], "byte")
    assert np.array_equal(bands, marsh.pixels)
    assert np.array_equal(labels, marsh.truth)


def test_unlabelled_ground_is_ignored_outside_the_surveyed_area(marsh, prepare):
    west = marsh.layer("west.gpkg", [marsh.box(0, 0, 100, 256)], "EPSG:4326")
    _, labels = whole(prepare(marsh.data(surveyed=west)))
    assert np.array_equal(labels[:, :100], marsh.truth[:, :100])
    assert np.array_equal(labels[:, 100:], np.where(marsh.truth, marsh.truth, 255)[:, 100:])


def test_classes_that_are_not_wanted_become_background(marsh, prepare):
    cells = prepare(marsh.data(surveyed=None, classes="Spartina=cordgrass"))
    assert cells.classes == ["other", "cordgrass"]
    assert np.array_equal(whole(cells)[1], np.array([255, 0, 1])[marsh.truth])


def test_a_polygon_with_no_class_is_not_background(marsh, prepare, messages):
    layer = marsh.layer("blank.gpkg", marsh.clumps, species=[None, *marsh.names[1:]])
    assert whole(prepare(marsh.data(labels=[layer])))[1][16, 16] == 255
    assert any("have no species" in message for message in messages)


def test_a_field_that_may_hold_the_classes_is_pointed_out(marsh, prepare, messages):
    layer = marsh.layer("plants.gpkg", marsh.clumps, type=marsh.names, number=range(64))
    assert prepare(marsh.data(labels=[layer])).classes == ["other", "plants"]
    assert any("if a field (type) holds" in message for message in messages)


def test_a_class_that_is_asked_for_is_found_in_whichever_field_holds_it(marsh, prepare):
    layer = marsh.layer("spartina.gpkg", marsh.clumps, number=range(64), type=marsh.names)
    cells = prepare(marsh.data(labels=[layer], classes="Spartina"))
    assert np.array_equal(whole(cells)[1], marsh.truth == 2)


def test_two_dates_take_a_layer_each_unless_the_layers_are_classes(marsh, prepare):
    layers = [
        marsh.layer(f"{name}.shp", np.array(marsh.clumps)[np.array(marsh.names) == name])
        for name in ("reed", "spartina")
    ]
    twice = {"images": [marsh.image] * 2, "labels": layers}
    by_class = prepare(marsh.data(**twice, classes="reed, spartina"))
    by_date = prepare(marsh.data(**twice, classes="plants"))
    for index in (0, 1):
        assert np.array_equal(whole(by_class, index)[1], marsh.truth)
        assert np.array_equal(whole(by_date, index)[1], marsh.truth == index + 1)


def test_bands_get_their_usual_names_wherever_a_mask_lies_among_them(marsh, prepare):
    cells = prepare(marsh.data(heights=[marsh.height]), bands=["Height", "NIR", "Rouge"])
    assert cells.bands == ["nir", "red", "height"]
    stack = np.vstack([np.ones_like(marsh.pixels[:1]), marsh.pixels])
    path = marsh.raster("stack.tif", stack, names=("data_mask", "nir", "red", "green"))
    cells = prepare(replace(marsh.data(), images=(ImageSource(path, {"nir": 2, "red": 3}),)))
    assert cells.bands == ["nir", "red"]
    assert np.array_equal(whole(cells)[0], marsh.pixels[:2])


def test_a_label_raster_on_its_own_grid(marsh, prepare):
    values = np.array([0, 7, 8], "i2")[marsh.truth[:, 64:]].repeat(2, 0).repeat(2, 1)
    values[:20] = -9999
    transform = marsh.transform @ Affine.translation(64, 0) @ Affine.scale(0.5)
    path = marsh.raster("fine.tif", values, transform, nodata=-9999)
    cells = prepare(marsh.data(labels=[path], surveyed=None, classes="7=reed, 8=spartina"))
    expected = marsh.truth.copy()
    expected[:10] = expected[:, :64] = 255
    assert cells.classes == ["other", "reed", "spartina"]
    np.testing.assert_array_equal(whole(cells)[1], expected)


def test_ground_that_the_imagery_did_not_observe_has_no_labels(marsh, prepare, messages):
    pixels = marsh.pixels.copy()
    pixels[:, :40] = 0
    _, labels = whole(prepare(marsh.data(images=[marsh.raster("gap.tif", pixels, nodata=0)])))
    assert (labels[:40] == 255).all()
    assert np.array_equal(labels[40:], marsh.truth[40:])
    lost = np.count_nonzero(marsh.truth[:40]) / np.count_nonzero(marsh.truth)
    assert any(f"{lost:.0%} of the labelled ground is not used" in text for text in messages)


def test_several_images_each_find_their_own_height(marsh, prepare):
    images, heights = [], []
    for left in (0, 128):
        corner = marsh.transform @ Affine.translation(left, 0)
        images.append(marsh.raster(f"{left}.tif", marsh.pixels[..., left : left + 128], corner))
        ramp = np.tile(np.arange(left + 1, left + 128, 2, dtype="f4"), (128, 1))
        heights.append(marsh.raster(f"{left}_height.tif", ramp, corner @ Affine.scale(2)))
    cells = prepare(marsh.data(images=images, heights=heights[::-1]))
    bands, labels = whole(cells, 1)
    assert cells.bands[-1] == "height"
    assert np.array_equal(labels, marsh.truth[:, 128:])
    assert np.allclose(bands[3, :, 1:-1], np.arange(129, 255) + 0.5, atol=1e-3)
    with pytest.raises(TidewoodError, match="each cover a part of"):
        prepare(marsh.data(heights=heights))


def test_a_working_pixel_size_averages_the_imagery(marsh, prepare):
    bands, labels = whole(prepare(marsh.data(), pixel_size=2))
    with rasterio.open(marsh.image) as dataset:
        expected = dataset.read(out_shape=(128, 128), resampling=Resampling.bilinear)
    assert np.allclose(bands, expected, atol=1)
    assert np.bincount(labels.ravel()) * 4 == pytest.approx(np.bincount(marsh.truth.flat), rel=0.01)


def test_a_working_pixel_size_cannot_misstate_the_imagery(marsh, prepare, tmp_path):
    with pytest.raises(TidewoodError, match="far finer than the imagery's 1 m"):
        prepare(marsh.data(), pixel_size=0.5)
    Image.fromarray(marsh.pixels.transpose(1, 2, 0)).save(tmp_path / "no_crs.png")
    (tmp_path / "no_crs.pgw").write_text("1\n0\n0\n-1\n150000.5\n6830255.5\n")
    with pytest.raises(TidewoodError, match="no coordinate reference system"):
        prepare(marsh.data(images=[tmp_path / "no_crs.png"]), pixel_size=2)


@pytest.mark.parametrize(
    ("palette", "classes", "expected"),
    [
        ([0, 1, 2], None, [0, 1, 2]),
        ([0, 255, 255], "plants", [0, 1, 1]),
        ([[0, 0, 0], [0, 128, 0], [128, 0, 0]], "#008000=reed,#800000=spartina", [0, 1, 2]),
        ([[0, 0, 0], [255, 0, 0], [255, 255, 255]], None, [0, 1, 255]),
    ],
)
def test_folders_of_pictures_and_masks(
    marsh, prepare, photographs, tmp_path, palette, classes, expected
):
    data, truths = photographs
    for name, truth in truths.items():
        mask = Image.fromarray(np.array(palette, "u1")[truth])
        mask.save(tmp_path / "masks" / f"{name.upper()}_mask.PNG")
    cells = prepare(marsh.data(**data, surveyed=None, classes=classes), pixel_size=0.05)
    for index, truth in enumerate(truths.values()):
        assert np.array_equal(whole(cells, index)[1], np.array(expected)[truth])


def test_255_means_unlabelled_in_every_mask_of_a_set_that_has_class_numbers(
    marsh, prepare, photographs, tmp_path
):
    data, truths = photographs
    masks = truths["a"], np.where(truths["b"], 255, 0).astype("u1")
    for name, mask in zip("ab", masks, strict=True):
        Image.fromarray(mask).save(tmp_path / "masks" / f"{name}.png")
    cells = prepare(marsh.data(**data, surveyed=None), pixel_size=0.05)
    assert len(cells.classes) == 3
    assert np.array_equal(whole(cells, 1)[1], masks[1])


def test_labelme(marsh, prepare, photographs, tmp_path, messages):
    shapes = [
        {"label": "Kandelia", "points": [[10, 20], [50, 20], [50, 40], [10, 40]]},
        {"label": "Sonneratia", "points": [[90, 70], [60, 100]], "shape_type": "rectangle"},
        {"label": "kandelia", "points": [[30, 90], [30, 100]], "shape_type": "circle"},
    ]
    document = {"imagePath": "a.png", "imageWidth": 128, "imageHeight": 128, "shapes": shapes}
    (tmp_path / "masks" / "a.json").write_text(json.dumps(document))
    cells = prepare(marsh.data(**photographs[0]), pixel_size=0.05)
    _, labels = whole(cells)
    assert cells.classes == ["other", "Kandelia", "Sonneratia"]
    assert (labels[20:40, 10:50] == 1).all()
    assert (labels[70:100, 60:90] == 2).all()
    assert cells.counts.sum(0)[1:] == pytest.approx([800 + 314, 900], abs=5)
    assert any("such as b.png, have no labels" in message for message in messages)


@pytest.mark.parametrize(
    ("name", "side", "pixel_size", "message"),
    [
        ("a.png", 64, 1, "is for a picture of 64 x 64 pixels"),
        ("a.jpg", 128, 1, "is a JPEG"),
        ("z.png", 128, 1, "named like a picture"),
        ("a.png", 128, None, "--pixel-size"),
    ],
)
def test_masks_that_cannot_be_trusted(
    marsh, prepare, photographs, tmp_path, name, side, pixel_size, message
):
    Image.fromarray(marsh.truth[:side, :side]).save(tmp_path / "masks" / name)
    with pytest.raises(TidewoodError, match=message):
        prepare(marsh.data(**photographs[0]), pixel_size=pixel_size)


def test_mistakes_in_the_labels_are_named(marsh, prepare):
    far = shapely.box(0, 6e6, 10, 6e6 + 10)
    rare = marsh.layer("rare.gpkg", [*marsh.clumps, far], species=[*marsh.names, "limonium"])
    ones = marsh.raster("ones.tif", marsh.truth.clip(0, 1))
    mistakes = {
        "falls on the imagery": {"labels": [marsh.layer("far.gpkg", [far])]},
        "class limonium covers no observed pixel": {"labels": [rare]},
        "No ground is labelled as background": {"surveyed": None},
        "no field called kind; choose one of species": {"class_field": "kind"},
        "No label is called juncus": {"classes": "juncus"},
        "No label is called 8": {"labels": [ones], "classes": "8"},
        "holds fractions": {"labels": [marsh.height]},
        "does not exist": {"labels": ["missing.gpkg"]},
        "needs imagery and labels": {"labels": []},
    }
    for message, changes in mistakes.items():
        with pytest.raises(TidewoodError, match=message):
            prepare(marsh.data(**changes))
