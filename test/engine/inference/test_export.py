"""TAHRNet as the paper has it, and the file that it is exported to."""

import numpy as np
import onnx
import pytest
import torch

from tidewood.inference.card import ModelCard
from tidewood.inference.model import open_model
from tidewood.inference.onnx_runtime import OnnxRuntime
from tidewood.training import calibration
from tidewood.training.export import export_model, read_weights
from tidewood.training.mangrove_patches import (
    BANDS,
    CLASSES,
    MangrovePatches,
    MangrovePatchSettings,
)
from tidewood.training.models import restore
from tidewood.training.networks.attention import AxialAttention, TripletAttention
from tidewood.training.networks.tahrnet import TAHRNet


@pytest.fixture(scope="module")
def patches(shared_data):
    others = tuple(f"zone{number}" for number in range(1, 10))
    folders = shared_data / "mangrove-chips", shared_data / "no-mangrove"
    return MangrovePatches(MangrovePatchSettings(*folders, leave_out=others))


def test_tahrnet_has_the_papers_size_and_its_ablations_less():
    def size(**switches):
        return sum(weight.numel() for weight in TAHRNet(3, 2, **switches).parameters())

    assert size() == pytest.approx(10.70e6, rel=0.03)
    assert size(axial=False) < size(triplet=False) < size()


def test_axial_attention_starts_as_an_identity_and_then_reaches_every_pixel():
    torch.manual_seed(0)
    attention, features = AxialAttention(8, 2), torch.randn(1, 8, 5, 7, requires_grad=True)
    assert torch.equal(attention(features), features)
    attention.rows.gate.data[:] = attention.columns.gate.data[:] = 1
    attention(features)[0, 0, 0, 0].backward()
    assert features.grad.abs().sum(1).min() > 0


def test_triplet_attention_is_the_mean_of_three_rotated_gates():
    torch.manual_seed(0)
    attention, features = TripletAttention(), torch.randn(2, 6, 5, 7)
    branches = []
    for axis, gate in enumerate(attention.gates, start=1):
        rotated = features.movedim(axis, 1)
        pooled = torch.cat([rotated.amax(1, True), rotated.mean(1, True)], dim=1)
        branches.append((rotated * gate(pooled).sigmoid()).movedim(1, axis))
    torch.testing.assert_close(attention(features), sum(branches) / 3)


def test_composed_patches_are_seeded_and_about_half_mangrove(patches):
    bands, labels = patches.batch(np.random.default_rng(0), 64, 64)
    assert len(patches.chips) == 42
    np.testing.assert_array_equal(bands, patches.batch(np.random.default_rng(0), 64, 64)[0])
    assert 0.2 < labels.mean() < 0.55
    ndvi = (bands[:, 3] - bands[:, 2]) / (bands[:, 3] + bands[:, 2]).clip(1e-3)
    assert np.mean(ndvi[labels == 1] > 0.2) > 0.95


@pytest.fixture
def export(tmp_path, patches):
    """The shipped fast network, written again with small tiles."""

    def write(compact=False):
        shipped = open_model("fast")
        network, path = restore(shipped), tmp_path / "again.onnx"
        card = ModelCard("again", BANDS, "reflectance", CLASSES, tile_size=128)
        sample, _ = patches.batch(np.random.default_rng(0), 64, 128)  # As many as training gives.
        export_model(network, card, path, sample, compact)
        return network, open_model(path), sample[:2]

    return write


@pytest.mark.parametrize("compact", [False, True])
def test_the_file_matches_torch_and_gives_its_weights_back(export, compact):
    network, model, tiles = export(compact)
    onnx.checker.check_model(model.content)
    with torch.no_grad():
        expected = network(torch.from_numpy(tiles)).softmax(1).numpy()
    np.testing.assert_allclose(OnnxRuntime(model, "float32").run(tiles), expected, atol=1e-3)
    for name, weight in read_weights(model).items():
        torch.testing.assert_close(weight, network.state_dict()[name])
    assert "ranges" in model.card.quantisation


def test_int8_is_dropped_when_it_loses_too_much(export, monkeypatch):
    monkeypatch.setattr(calibration, "MOST_CHANGED", 0)
    _, model, _ = export()
    assert model.card.quantisation["changed"] > 0 and "ranges" not in model.card.quantisation
