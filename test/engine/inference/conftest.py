import numpy as np
import onnx
import pytest
import rasterio
from affine import Affine
from onnx import TensorProto, helper, numpy_helper

from tidewood import feedback
from tidewood.imagery import ImageSource
from tidewood.inference.card import CARD_KEY, ModelCard
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.inference.mapping import map_image

BANDS = ("blue", "green", "red", "nir", "swir1")
CANOPY = np.array([250, 480, 260, 3100, 1000], np.uint16)
WATER = np.array([420, 520, 380, 240, 120], np.uint16)
UTM = Affine(10, 0, 500_000, 0, -10, 9_640_000)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIDEWOOD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def events():
    heard = []
    with feedback.listening(heard.append):
        yield heard


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """A real ONNX network, simple enough to work out by hand: green is NIR over 0.15."""

    def make(reach=1, gain=40.0, **card):
        weight = np.zeros((2, len(BANDS), reach, reach), np.float32)
        weight[1, BANDS.index("nir")] = gain / reach**2
        bias = np.array([0, -0.15 * gain], np.float32)
        graph = helper.make_graph(
            [
                helper.make_node("Conv", ["bands", "w", "b"], ["logits"], pads=[reach // 2] * 4),
                helper.make_node("Softmax", ["logits"], ["probabilities"], axis=1),
            ],
            "threshold",
            [helper.make_tensor_value_info("bands", TensorProto.FLOAT, ["n", 5, 64, 64])],
            [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["n", 2, 64, 64])],
            [numpy_helper.from_array(weight, "w"), numpy_helper.from_array(bias, "b")],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        described = ModelCard(
            name="threshold",
            bands=list(BANDS),
            units="reflectance",
            classes=["other", "mangrove"],
            trained_pixel_sizes=[9, 11],
            valid_pixel_sizes=[2, 60],
            tile_size=64,
            overlap=16,
            **card,
        )
        helper.set_model_props(model, {CARD_KEY: described.to_json()})
        path = tmp_path_factory.mktemp("model") / "threshold.onnx"
        onnx.save(model, path)
        return path

    return make


@pytest.fixture(scope="session")
def threshold(make_model):
    return make_model()


@pytest.fixture
def write_image(tmp_path):
    """`pixels` are bands, or classes to paint: 0 water, 1 canopy, 255 nodata."""

    def write(pixels, name="image.tif", transform=UTM, crs="EPSG:32717", bands=BANDS, nodata=0):
        if pixels.ndim == 2:
            painted = np.where(pixels == 1, CANOPY[:, None, None], WATER[:, None, None])
            pixels = np.where(pixels == 255, nodata, painted).astype(np.uint16)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        count, height, width = pixels.shape
        with rasterio.open(
            path, "w", "GTiff", width, height, count, crs, transform, pixels.dtype, nodata
        ) as dataset:
            dataset.write(pixels)
            dataset.descriptions = bands
        return path

    return write


@pytest.fixture
def run_map(tmp_path, threshold):
    """Gives the result, with the two rasters' pixels added to it."""

    def run(image, model=threshold, polygons=None, **settings):
        outputs = MapOutputs(tmp_path / "map.tif", tmp_path / "probability.tif", polygons)
        result = map_image(ImageSource(image), outputs, MapSettings(model, **settings))
        with (
            rasterio.open(outputs.classes) as classes,
            rasterio.open(outputs.probability) as shares,
        ):
            return result | {"map": classes.read(1), "probability": shares.read(2)}

    return run


@pytest.fixture
def blobs():
    def draw(height, width, seed=0):
        coarse = np.random.default_rng(seed).random((height // 7 + 1, width // 7 + 1)) > 0.6
        return np.kron(coarse, np.ones((7, 7), np.uint8))[:height, :width]

    return draw
