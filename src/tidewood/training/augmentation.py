"""The Spartina paper's five cumulative levels of augmentation, on a whole batch.

Every draw comes from the generator passed in, so a batch is the same whichever thread makes it.
Colour changes work in physical units and never touch height.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tidewood.training.recipe import AUGMENTATIONS

COLOUR_CHANGE = 0.15
BAND_CHANGE = 0.05
TINY = 1e-6


@dataclass
class Patch:
    """Views into a batch, which the changes below alter in place."""

    bands: Tensor
    targets: Tensor
    colour_bands: int  # Height, if there is one, comes after them.
    other: tuple[Tensor, Tensor]  # The bands and targets of another patch, to mix in.

    @property
    def colours(self) -> Tensor:
        return self.bands[: self.colour_bands]

    @property
    def size(self) -> int:
        return self.bands.shape[-1]


Random = np.random.Generator
Changes = list[tuple[Callable[[Patch, Random], None], float]]  # Each with its chance.


def choose_changes(level: str, haze: float = 0, upright: bool = False) -> Changes:
    levels = AUGMENTATIONS[: AUGMENTATIONS.index(level) + 1]
    changes = [change for name in levels for change in LEVELS[name]]
    changes += [(thin_cloud, haze), (cloud_shadow, haze)]
    skipped = (flip_and_turn, rotate) if upright else ()
    return [(change, chance) for change, chance in changes if chance and change not in skipped]


def augment(
    bands: Tensor, targets: Tensor, changes: Changes, colour_bands: int, rng: Random
) -> None:
    for index in range(len(bands)):
        other = bands[index - 1], targets[index - 1]
        patch = Patch(bands[index], targets[index], colour_bands, other)
        for change, chance in changes:
            if rng.random() < chance and (colour_bands or change not in COLOUR_CHANGES):
                change(patch, rng)


def flip_and_turn(patch: Patch, rng: Random) -> None:
    turns, flipped = int(rng.integers(4)), rng.random() < 0.5
    for layers in (patch.bands, patch.targets):
        layers.copy_((layers.flip(2) if flipped else layers.clone()).rot90(turns, (1, 2)))


def scale(patch: Patch, rng: Random) -> None:
    _resample(patch, _positions(patch) * rng.uniform(0.85, 1.15))


def crop(patch: Patch, rng: Random) -> None:
    share = rng.uniform(0.7, 1)
    _resample(patch, _positions(patch) * share + _uniform(rng, 1 - share, 2))


def rotate(patch: Patch, rng: Random) -> None:
    angle = rng.uniform(-np.pi / 4, np.pi / 4)
    rotation = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    _resample(patch, _positions(patch) @ torch.tensor(rotation, dtype=torch.float32))


def elastic(patch: Patch, rng: Random) -> None:
    shifts = functional.interpolate(_uniform(rng, 0.03, 1, 2, 8, 8), patch.size, mode="bicubic")
    _resample(patch, _positions(patch) + shifts[0].permute(1, 2, 0))


def distort_grid(patch: Patch, rng: Random) -> None:
    knots = _uniform(rng, 0.06, 1, 2, 5)
    across, down = functional.interpolate(knots, patch.size, mode="linear")[0]
    shifts = torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)
    _resample(patch, _positions(patch) + shifts)


def brightness(patch: Patch, rng: Random) -> None:
    patch.colours.mul_(1 + _uniform(rng, COLOUR_CHANGE, 1))


def contrast(patch: Patch, rng: Random) -> None:
    patch.colours.lerp_(patch.colours.mean((1, 2), keepdim=True), _uniform(rng, COLOUR_CHANGE, 1))


def gamma(patch: Patch, rng: Random) -> None:
    relative = patch.colours.abs() / (patch.colours.abs().mean() + TINY)
    patch.colours.mul_((relative + TINY) ** _uniform(rng, COLOUR_CHANGE, 1))


def band_noise(patch: Patch, rng: Random) -> None:
    patch.colours.mul_(1 + _uniform(rng, BAND_CHANGE, patch.colour_bands, 1, 1))


def pixel_noise(patch: Patch, rng: Random) -> None:
    noise = torch.from_numpy(rng.standard_normal(patch.colours.shape, dtype=np.float32))
    patch.colours.add_(noise * patch.colours.std((1, 2), keepdim=True) * rng.uniform(0.02, 0.15))


def blur(patch: Patch, rng: Random) -> None:
    from torchvision.transforms.v2.functional import gaussian_blur

    patch.colours.copy_(gaussian_blur(patch.colours, [5, 5], [rng.uniform(0.4, 1.5)]))


def motion_blur(patch: Patch, rng: Random) -> None:
    line = torch.eye(5) if rng.random() < 0.5 else torch.eye(5)[2].repeat(5, 1)
    kernel = line.rot90(int(rng.integers(2)))[None, None] / 5
    padded = functional.pad(patch.colours[:, None], (2, 2, 2, 2), mode="reflect")
    patch.colours.copy_(functional.conv2d(padded, kernel)[:, 0])


def holes(patch: Patch, rng: Random) -> None:
    for _ in range(rng.integers(1, 5)):
        box = _box(patch, rng, rng.uniform(0.05, 0.15))
        patch.colours[box] = patch.colours.mean((1, 2), keepdim=True)


def drop_band(patch: Patch, rng: Random) -> None:
    if patch.colour_bands > 1:
        band = patch.colours[int(rng.integers(patch.colour_bands))]
        band.fill_(band.mean())


def shuffle_bands(patch: Patch, rng: Random) -> None:
    patch.colours.copy_(patch.colours[rng.permutation(patch.colour_bands).tolist()])


def mix_up(patch: Patch, rng: Random) -> None:
    share = rng.beta(0.4, 0.4)
    for own, other in zip((patch.bands, patch.targets), patch.other, strict=True):
        own.copy_(own.lerp(other, share))


def cut_mix(patch: Patch, rng: Random) -> None:
    box = _box(patch, rng, rng.uniform(0.3, 0.7))
    for own, other in zip((patch.bands, patch.targets), patch.other, strict=True):
        own[box] = other[box]


def thin_cloud(patch: Patch, rng: Random) -> None:
    patch.colours.lerp_(patch.colours.max(), _drifts(patch, rng) * rng.uniform(0, 0.5))


def cloud_shadow(patch: Patch, rng: Random) -> None:
    patch.colours.mul_(1 - _drifts(patch, rng) * rng.uniform(0, 0.7))


# What each level adds, with the chance that a patch gets it. From "aggressive" on, the patches
# are also drawn more often from the rare classes.
LEVELS: dict[str, Changes] = {
    "none": [],
    "basic": [(flip_and_turn, 1)],
    "advanced": [(scale, 0.5), (brightness, 0.5), (contrast, 0.5), (gamma, 0.5), (band_noise, 0.5)],
    "aggressive": [
        *((crop, 0.3), (elastic, 0.3), (blur, 0.2)),
        *((pixel_noise, 0.3), (holes, 0.3), (drop_band, 0.1)),
    ],
    "extreme": [
        *((rotate, 0.5), (distort_grid, 0.3), (motion_blur, 0.2)),
        *((shuffle_bands, 0.1), (mix_up, 0.2), (cut_mix, 0.2)),
    ],
}
COLOUR_CHANGES = {
    *(brightness, contrast, gamma, band_noise, pixel_noise),
    *(blur, motion_blur, holes, drop_band, shuffle_bands, thin_cloud, cloud_shadow),
}
OVERSAMPLING = ("aggressive", "extreme")


def _uniform(rng: Random, limit: float, *shape: int) -> Tensor:
    return torch.from_numpy(rng.uniform(-limit, limit, shape)).float()


def _drifts(patch: Patch, rng: Random) -> Tensor:
    """From 0 to 1, in soft shapes that leave about half of the patch clear."""
    knots = 1 + int(patch.size / rng.uniform(16, 64))
    noise = _uniform(rng, 1.5, 1, 1, knots, knots)
    return functional.interpolate(noise, patch.size, mode="bicubic")[0].clamp(0, 1)


def _box(patch: Patch, rng: Random, share: float) -> tuple[slice, slice, slice]:
    side = max(1, round(patch.size * share))
    top, left = rng.integers(patch.size - side + 1, size=2)
    return slice(None), slice(top, top + side), slice(left, left + side)


def _positions(patch: Patch) -> Tensor:
    """The (x, y) of each pixel's centre, from -1 to 1."""
    line = (torch.arange(patch.size) + 0.5) * 2 / patch.size - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)


def _resample(patch: Patch, positions: Tensor) -> None:
    for layers in (patch.bands, patch.targets):
        moved = functional.grid_sample(
            layers[None], positions[None], padding_mode="reflection", align_corners=False
        )
        layers.copy_(moved[0])
