import numpy as np
import pytest
import torch
from segmentation_models_pytorch.losses import DiceLoss, TverskyLoss
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from tidewood.training import augmentation
from tidewood.training.losses import one_hot, segmentation_loss
from tidewood.training.recipe import AUGMENTATIONS

LOSSES = ("bce", "dice-bce", "focal-dice", "tversky", "weighted-ce-dice")
CHANGES = [change for change, _ in augmentation.choose_changes("extreme", haze=1)]


@pytest.fixture
def batch():
    torch.manual_seed(0)
    return torch.randn(2, 2, 64, 64), (torch.rand(2, 64, 64) < 0.25).long()


@pytest.mark.parametrize("name", LOSSES)
def test_losses_agree_with_other_libraries(name, batch):
    logits, labels = batch
    logit, truth = (logits[:, 1] - logits[:, 0])[:, None], labels[:, None].float()
    weights = torch.tensor([1.0, 3.0 if name == "weighted-ce-dice" else 1.0])
    bce = functional.binary_cross_entropy_with_logits(logit, truth)
    dice = DiceLoss("binary")(logit, truth)
    expected = {
        "bce": bce,
        "dice-bce": 0.7 * bce + 0.3 * dice,
        "focal-dice": 0.7 * sigmoid_focal_loss(logit, truth, 0.25, 2, "mean") + 0.3 * dice,
        "tversky": TverskyLoss("binary", alpha=0.3, beta=0.7)(logit, truth),
        "weighted-ce-dice": 0.7 * functional.cross_entropy(logits, labels, weights) + 0.3 * dice,
    }[name]
    found = segmentation_loss(name, logits, one_hot(labels, 2), weights, dice_weight=0.3)
    assert found == pytest.approx(expected.item(), abs=1e-3)


@pytest.mark.parametrize("name", LOSSES)
def test_unlabelled_pixels_teach_nothing(name, batch):
    logits, labels = batch
    labels[0] = 255
    logits.requires_grad_()
    segmentation_loss(name, logits, one_hot(labels, 2), torch.ones(2)).backward()
    assert not logits.grad[0].any()
    assert logits.grad[1].all()
    assert segmentation_loss(name, logits, torch.zeros_like(logits), torch.ones(2)) == 0


def scene(count):
    """Three colour bands, and a height that is 10 m wherever the class is."""
    torch.manual_seed(0)
    labels = functional.interpolate(torch.rand(count, 1, 8, 8), 64).round()
    bands = torch.cat([torch.rand(count, 3, 64, 64) + 1, 10 * labels], 1)
    return bands, one_hot(labels[:, 0], 2)


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.__name__)
def test_each_change_acts_and_keeps_height_and_labels_together(change):
    before, _ = scene(2)
    bands, targets = scene(2)
    patch = augmentation.Patch(bands[0], targets[0], 3, (bands[1], targets[1]))
    change(patch, np.random.default_rng(2))
    assert not torch.allclose(bands[0, :3], before[0, :3], atol=1e-3)
    assert torch.allclose(bands[:, 3], 10 * targets[:, 1], atol=1e-4)
    assert torch.equal(bands[0, 3], before[0, 3]) == (change in augmentation.COLOUR_CHANGES)


def test_each_level_strays_further_from_the_real_colours():
    def strayed(level):
        bands, targets = scene(128)
        real = bands[:, :3].flatten(2).sort().values
        changes = augmentation.choose_changes(level)
        augmentation.augment(bands, targets, changes, 3, np.random.default_rng(0))
        moved = not torch.equal(targets, scene(128)[1])
        return moved, (bands[:, :3].flatten(2).sort().values - real).abs().mean().item()

    none, basic, *others = map(strayed, AUGMENTATIONS)
    assert (none, basic) == ((False, 0), (True, 0))
    assert 0 < others[0][1] < others[1][1] < others[2][1]
