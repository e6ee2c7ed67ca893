"""Through the command, since what matters is the sentence that a user reads."""

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from click.testing import CliRunner

from tidewood.cli import main


@pytest.fixture
def refusal(tmp_path, threshold):
    def run(image, *options, output="map.tif"):
        before = set(tmp_path.iterdir())
        arguments = ["map", image, "-o", tmp_path / output, "--model", threshold, *options]
        result = CliRunner().invoke(main, list(map(str, arguments)))
        message = result.output.splitlines()[-1]
        assert result.exit_code == 1 and set(tmp_path.iterdir()) == before
        assert message.startswith("Error: ") and "unexpectedly" not in message
        return message

    return run


@pytest.fixture
def image(blobs, write_image):
    return write_image(blobs(200, 200))


def test_missing_bands(write_image, refusal):
    pixels = np.full((4, 9, 9), 500, np.uint16)
    assert "swir1" in refusal(write_image(pixels, bands=("blue", "green", "red", "nir")))


@pytest.mark.parametrize("size", [0.2, 500])
def test_an_impossible_pixel_size(size, blobs, write_image, refusal):
    transform = Affine(size, 0, 500_000, 0, -size, 9_640_000)
    assert "from 2 to 60 m" in refusal(write_image(blobs(30, 30), transform=transform))


def test_no_crs(blobs, write_image, refusal):
    assert "coordinate reference system" in refusal(write_image(blobs(30, 30), crs=None))


def test_a_truncated_raster(image, refusal):
    image.write_bytes(image.read_bytes()[:150_000])
    assert "image.tif" in refusal(image)


def test_a_file_that_is_not_a_model(image, refusal):
    assert "not a Tidewood model" in refusal(image, "--model", image)


def test_a_truncated_model(tmp_path, image, threshold, refusal):
    (tmp_path / "half.onnx").write_bytes(threshold.read_bytes()[:200])
    assert "not a Tidewood model" in refusal(image, "--model", tmp_path / "half.onnx")


def test_a_model_from_a_newer_release(image, make_model, refusal):
    assert "newer Tidewood" in refusal(image, "--model", make_model(format_version=99))


def test_a_gpu_where_there_is_none(image, refusal):
    assert "No working GPU" in refusal(image, "--device", "gpu")


def test_an_output_that_is_the_input(image, refusal):
    content = image.read_bytes()
    assert "is an input" in refusal(image, output=image.name)
    assert image.read_bytes() == content


def test_two_outputs_with_one_name(tmp_path, image, refusal):
    assert "Two outputs" in refusal(image, "--probability", tmp_path / "map.tif")


def test_an_output_in_another_format(tmp_path, image, refusal):
    assert ".tif" in refusal(image, output="map.png")
    assert ".gpkg" in refusal(image, "--polygons", tmp_path / "patches.txt")


def test_a_geopackage_that_holds_other_layers(tmp_path, image, refusal):
    project = tmp_path / "project.gpkg"
    geopandas.GeoSeries([shapely.Point(0, 0)], crs=4326).to_file(project, layer="plots")
    assert "other layers" in refusal(image, "--polygons", project)
    assert list(geopandas.list_layers(project)["name"]) == ["plots"]


@pytest.mark.parametrize("name", ["final!.gpkg", "p;2.gpkg"])
def test_a_name_that_the_vector_library_would_misread(name, tmp_path, image, refusal):
    assert "cannot use the path" in refusal(image, "--polygons", tmp_path / name)
