"""The shipped files, through the mapping path at default settings."""

import numpy as np
import pytest
import rasterio

from tidewood.errors import TidewoodError
from tidewood.inference.familiarity import check_familiar
from tidewood.inference.model import SHIPPED, open_model

pytestmark = pytest.mark.parametrize("model", SHIPPED)


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read()


@pytest.fixture(scope="module")
def jambeli(shared_data):
    return read(shared_data / "evaluation" / "jambeli_2021.tif")[:5]


@pytest.fixture(scope="module")
def spectra(jambeli):
    return jambeli[:, jambeli.all(0)][:, ::97] / np.float32(10_000)


def test_jambeli_is_mapped_as_the_card_says(model, shared_data, jambeli, write_image, run_map):
    result = run_map(shared_data / "evaluation" / "jambeli_2021.tif", model)
    labels = read(shared_data / "evaluation" / "jambeli_2021_labels.tif")[0]
    mapped, labelled = result["map"][labels != 255] == 1, labels[labels != 255] == 1
    iou = (mapped & labelled).sum() / (mapped | labelled).sum()
    assert iou >= 0.85
    assert iou == pytest.approx(open_model(model).card.scores["iou"], abs=0.002)
    assert result["hectares"] == pytest.approx(4253, rel=0.02)

    moved = run_map(write_image(jambeli[:, 203:900, 141:1000]), model)
    assert (moved["map"] != result["map"][203:900, 141:1000]).mean() < 0.005


def test_rainforest_is_not_mangrove(model, shared_data, run_map):
    classes = run_map(shared_data / "evaluation" / "amazon_rainforest.tif", model)["map"]
    assert (classes == 1).sum() < 0.005 * (classes == 0).sum()


@pytest.mark.parametrize(
    "order", [[1, 0, 2, 3, 4], [0, 1, 3, 2, 4], [0, 1, 2, 4, 3], [3, 2, 1, 0, 4]]
)
def test_bands_in_the_wrong_order_are_refused(model, order, spectra):
    with pytest.raises(TidewoodError, match="wrong order"):
        check_familiar(spectra[order], open_model(model).card)


@pytest.mark.parametrize("gain", [0.01, 0.1, 10, 10_000])
def test_wrong_units_are_refused(model, gain, spectra):
    with pytest.raises(TidewoodError, match="times what this model"):
        check_familiar(spectra * gain, open_model(model).card)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_no_real_scene_is_refused(model, shared_data, spectra, events):
    card = open_model(model).card
    for gain in (0.8, 1, 1.2):
        check_familiar(spectra * gain, card)
    assert not events
    chips = sorted((shared_data / "mangrove-chips" / "images").glob("*.tif"))[::5]
    for path in (*chips, *(shared_data / "no-mangrove").glob("*/*.tif")):
        check_familiar(read(path).reshape(5, -1) / 10_000, card)


def test_an_unusual_scene_gets_a_warning(model, spectra, events):
    hazy = spectra + np.array([0.25, 0.1, 0.02, 0.0, 0.0])[:, None]
    check_familiar(hazy, open_model(model).card)
    assert "unlike anything" in events[0]["message"]
