"""The papers' losses, for any number of classes.

Targets are (batch, class, row, column) shares that add up to 1, or are all 0 where unlabelled.
With two classes, softmax cross-entropy is the papers' BCE.
"""

import torch
from torch import Tensor

FOCAL_ALPHA = 0.25
FOCAL_GAMMA = 2.0
TVERSKY_FALSE_POSITIVES = 0.3
SMOOTHING = 1.0


def one_hot(labels: Tensor, classes: int) -> Tensor:
    values = torch.arange(classes, device=labels.device, dtype=labels.dtype)
    return (labels[:, None] == values[:, None, None]).float()


def segmentation_loss(
    name: str, logits: Tensor, targets: Tensor, class_weights: Tensor, dice_weight: float = 0.5
) -> Tensor:
    log_probabilities = logits.float().contiguous().log_softmax(1)
    probabilities = log_probabilities.exp()
    if name == "tversky":
        return _tversky(probabilities, targets, class_weights, TVERSKY_FALSE_POSITIVES)
    weighted = targets * class_weights[:, None, None]
    surprise = -weighted * log_probabilities
    if name == "focal-dice":
        alpha = torch.full_like(class_weights, FOCAL_ALPHA)
        alpha[0] = 1 - FOCAL_ALPHA
        surprise = surprise * alpha[:, None, None] * (1 - probabilities) ** FOCAL_GAMMA
    by_pixel = surprise.sum() / weighted.sum().clamp(min=1e-6)
    if name == "bce":
        return by_pixel
    dice = _tversky(probabilities, targets, torch.ones_like(class_weights), 0.5)
    return (1 - dice_weight) * by_pixel + dice_weight * dice


def distillation_loss(logits: Tensor, teacher_probabilities: Tensor) -> Tensor:
    return -(teacher_probabilities * logits.float().contiguous().log_softmax(1)).sum(1).mean()


def near_foreground_only(taught: Tensor, targets: Tensor, reach: int) -> Tensor:
    """Where labels show only background for `reach` pixels around, they overrule the teacher."""
    near = torch.nn.functional.max_pool2d(1 - targets[:, :1], 2 * reach + 1, 1, reach)
    return torch.where(near > 0, taught, targets)


def _tversky(
    probabilities: Tensor, targets: Tensor, class_weights: Tensor, false_positive_weight: float
) -> Tensor:
    """Over the whole batch and the classes in it, background aside. A weight of 0.5 is Dice."""
    pixels = (0, 2, 3)
    hits = (probabilities * targets).sum(pixels)
    predicted = (probabilities * targets.sum(1, keepdim=True)).sum(pixels)
    actual = targets.sum(pixels)
    size = false_positive_weight * predicted + (1 - false_positive_weight) * actual
    losses = (1 - (hits + SMOOTHING) / (size + SMOOTHING))[1:]
    present = actual[1:] > 0
    # A batch of pure background still has to teach that nothing is there.
    weights = class_weights[1:] * (present | ~present.any())
    return (losses * weights).sum() / weights.sum()
