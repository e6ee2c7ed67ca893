"""One contract for every network: it learns real patches, exports, and maps as torch does."""

import numpy as np
import pytest
import rasterio
import torch
from rasterio.windows import Window
from safetensors.torch import save_file

from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource
from tidewood.inference.card import ModelCard
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.inference.mapping import map_image
from tidewood.inference.model import open_model
from tidewood.training.device import Device
from tidewood.training.export import export_model
from tidewood.training.loop import Lesson, Trainer
from tidewood.training.losses import one_hot
from tidewood.training.models import Origin, restore
from tidewood.training.networks import registry
from tidewood.training.networks.height import FeaturesWithHeight
from tidewood.training.networks.pretrained import load_encoder
from tidewood.training.networks.refinement import Features
from tidewood.training.schedule import Length

BANDS = ["nir", "red", "green", "height"]
CLASSES = ["other", "trees", "brushwood"]
SIZE = 64


@pytest.fixture(scope="module")
def patches(shared_data):
    """Two real patches that hold all three classes between them."""

    def read(kind):
        with rasterio.open(shared_data / "aerial-cir" / f"site_e_{kind}.tif") as dataset:
            windows = [Window(256, 768, 256, 256), Window(256, 512, 256, 256)]
            return np.stack([dataset.read(window=window)[:, ::4, ::4] for window in windows])

    cover = read("landcover")[:, 0]
    labels = torch.from_numpy(np.select([cover == 7, cover == 8], [1, 2]))
    assert labels.flatten().bincount().max() < labels.numel() / 2
    return torch.from_numpy(np.hstack([read("irc"), read("height")])).float(), labels


@pytest.mark.parametrize("name", registry.NETWORKS)
def test_a_network_overfits_exports_and_maps_like_torch(
    name, patches, small_recipe, marsh, tmp_path
):
    bands, labels = patches
    recipe = small_recipe(network=name, from_scratch=True, learning_rate=2e-3, ema=0, warmup=0.1)
    origin = Origin(recipe)
    model = origin.model(BANDS, CLASSES, bands)
    batch = bands, one_hot(labels, len(CLASSES))
    lesson = Lesson("overfit", lambda *_: batch, torch.ones(len(CLASSES)), Length(14))
    device = Device("cpu", torch.float32)
    Trainer(model, lesson, recipe, device).fit()
    # These steps are too few for the running statistics to settle by themselves.
    torch.optim.swa_utils.update_bn([bands], model)
    with torch.no_grad():
        expected = model(bands).softmax(1)

    path = tmp_path / "model.onnx"
    card = ModelCard(name, BANDS, "byte", CLASSES, tile_size=SIZE, network=origin.network)
    export_model(model, card, path, bands)
    source = ImageSource(
        marsh.raster("patch.tif", bands[0, :3].byte().numpy(), names=BANDS[:3]),
        height=marsh.raster("patch_height.tif", bands[0, 3].numpy()),
    )
    outputs = MapOutputs(tmp_path / "map.tif", tmp_path / "probability.tif")
    map_image(source, outputs, MapSettings(path, device="cpu", threads=1, exact=True))
    with rasterio.open(outputs.probability) as dataset:
        assert np.abs(dataset.read() - expected[0].numpy()).max() < 3e-3
    with torch.no_grad():
        assert torch.allclose(restore(open_model(path))(bands).softmax(1), expected, atol=1e-4)
    assert (expected.argmax(1) == labels).float().mean() > 0.8


@pytest.mark.parametrize(
    ("name", "millions"),
    [
        *(("mhagfnet", 51.4), ("tahrnet", 10.7)),
        *(("unet", 24), ("deeplabv3plus", 22.4), ("segformer-b2", 25)),
    ],
)
def test_networks_have_their_published_sizes(name, millions):
    network = registry.NETWORKS[name].build(3, 5)
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, rel=0.1)


@pytest.mark.parametrize("spectral", [False, True])
def test_height_is_compressed_and_keeps_its_sign(spectral):
    bands = torch.tensor([100.0, 50, 50, -3]).view(1, 4, 1, 1)
    features = FeaturesWithHeight(BANDS, spectral)(bands).flatten()
    plain = Features(BANDS, spectral)(bands).flatten()
    plain[3] = -np.log(4)
    assert torch.allclose(features, plain)


def test_each_ablation_lacks_its_own_attention():
    def parts(name):
        with torch.device("meta"):
            network = registry.NETWORKS[name].build(3, 2)
        return {key.split(".")[0] for key in network.state_dict()}

    assert parts("tahrnet") - parts("tahrnet-no-axial") == {"axial"}
    assert parts("tahrnet") - parts("tahrnet-no-triplet") == {"triplet"}


def test_a_pretrained_encoder_comes_from_a_folder_and_spreads_over_the_bands(
    small_recipe, tmp_path
):
    stored = registry.NETWORKS["segformer-b0"].build(3, 2).encoder.state_dict()
    save_file(stored, tmp_path / "model.safetensors")
    origin = Origin(small_recipe(network="segformer-b0", encoder_weights=str(tmp_path), seed=1))
    loaded = origin.model(BANDS, CLASSES, torch.rand(2, 4, 8, 8)).network.encoder.state_dict()

    first = "patch_embed1.proj.weight"
    assert torch.allclose(loaded[first], stored[first][:, [0, 1, 2, 0]] * 3 / 4)
    assert all(torch.equal(loaded[key], stored[key]) for key in stored.keys() - {first})
    with pytest.raises(TidewoodError, match="does not hold this network's encoder"):
        load_encoder(registry.NETWORKS["compact"].build(3, 2), origin.encoder_weights)


def test_without_its_encoder_a_run_stops_unless_it_is_from_scratch(
    small_recipe, tmp_path, monkeypatch
):
    def unreachable(*_, **__):
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(TidewoodError, match=r"could not be downloaded.*--from-scratch"):
        Origin(small_recipe(network="unet"))
    with pytest.raises(TidewoodError, match=r"holds no model\.safetensors"):
        Origin(small_recipe(network="unet", encoder_weights=str(tmp_path)))
    assert Origin(small_recipe(network="unet", from_scratch=True)).encoder_weights is None
