"""Training patches for the shipped models, composed from real chips and mangrove-free scenes.

The chips alone teach the wrong lesson: they are two thirds mangrove, their masks are coarse, and
none shows rainforest. So masks are aligned and cleaned, and other real cover is mixed in.
"""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import torch
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from tidewood.imagery import ImageSource, open_scene

BANDS = ["blue", "green", "red", "nir", "swir1"]
CLASSES = ["other", "mangrove"]
RED, NIR, SWIR, COVER = 2, 3, 4, 5
# Thin haze brightens short wavelengths most.
HAZE_SPECTRUM = torch.tensor([1.0, 0.85, 0.75, 0.55, 0.3]).view(5, 1, 1)
# As opacity. The canopy still shows through this much, so it keeps its label.
THICKEST_CLOUD = 0.4


@dataclass(frozen=True)
class MangrovePatchSettings:
    chips: Path
    negatives: Path
    # A scene, and the column, row, width and height of a part of it that holds villages and no
    # mangrove. Trees among a delta's ponds look like mangrove, and no negative shows any.
    villages: Path | None = None
    village_window: tuple[int, int, int, int] = (0, 0, 0, 0)
    village_share: float = 0.2
    # Chips whose names start with one of these are left out, for trials on unseen zones.
    leave_out: tuple[str, ...] = ()
    # How far the masks sit down and to the right of the imagery, in chip pixels.
    mask_shift: float = 0.7
    # A labelled pixel stays mangrove only above this NDVI, and above this share of the NDVI of
    # the canopy around it. So dense forest gets a sharp edge, and sparse scrub is still kept.
    least_ndvi: float = 0.3
    ndvi_share: float = 0.7
    # Standard deviation, in patch pixels, of the blur that generalises outlines as a mapper does.
    outline_blur: float = 2.2
    negative_share: float = 0.25
    paste_chance: float = 0.5
    water_chance: float = 0.4
    zoom: tuple[float, float] = (1.3, 2.5)
    gain: float = 0.2
    band_gain: float = 0.04
    haze: float = 0.04
    cloud_chance: float = 0.25
    # Added to mangrove's logit after training, to take the bias out of mapped area.
    area_offset: float = 0.0


class MangrovePatches:
    def __init__(self, settings: MangrovePatchSettings) -> None:
        self.settings = settings
        self.chips = [
            self._labelled_chip(path)
            for path in sorted((settings.chips / "images").glob("*.tif"))
            if not path.name.startswith(tuple(settings.leave_out))
        ]
        self.negatives = [
            _without_mangrove(_read(path) / 10_000)
            for path in sorted(settings.negatives.glob("*/*.tif"))
        ]
        # Dark green forest is what gets mistaken for mangrove, so it is drawn most often.
        likeness = np.array([_dark_green_share(scene) + 0.1 for scene in self.negatives])
        self.negative_odds = likeness / likeness.sum()
        if settings.villages:
            self.negatives.append(_villages(settings.villages, Window(*settings.village_window)))
            share = settings.village_share
            self.negative_odds = np.append(self.negative_odds * (1 - share), share)
        self.waters = [
            block
            for chip in self.chips
            for block in chip.unfold(1, 24, 24).unfold(2, 24, 24).flatten(1, 2).unbind(1)
            if _ndvi(block).max() < 0.2 and block[COVER].max() == 0
        ]

    def batch(
        self, rng: np.random.Generator, count: int, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        patches = torch.stack([self._patch(rng, size) for _ in range(count)])
        blur = self.settings.outline_blur
        cover = ndimage.gaussian_filter(patches[:, COVER].numpy(), (0, blur, blur))
        return patches[:, :COVER].numpy(), (cover > 0.5).astype(np.uint8)

    def _labelled_chip(self, path: Path) -> Tensor:
        bands = _read(path) / 10_000
        mask = _read(self.settings.chips / "masks" / path.name)
        shift = 2 * self.settings.mask_shift / mask.shape[-1]
        mask = _warp(mask, [[1, 0, shift], [0, 1, shift]], mask.shape[-1])
        ndvi = _ndvi(bands)[None]
        peak = functional.max_pool2d(functional.avg_pool2d(ndvi * mask, 3, 1, 1), 7, 1, 3)
        least = (self.settings.ndvi_share * peak).clamp(min=self.settings.least_ndvi)
        # A ramp that crosses one half at the threshold, so the edge survives resampling.
        green = 0.5 + 2.5 * (ndvi - least)
        return torch.cat([bands, mask.minimum(green).clamp(0, 1)])

    def _patch(self, rng: np.random.Generator, size: int) -> Tensor:
        settings = self.settings
        negative = rng.random() < settings.negative_share
        patch = self._negative(rng, size) if negative else self._chip(rng, size)
        if rng.random() < settings.paste_chance:
            other = self._chip if rng.random() < 0.25 else self._negative
            patch = patch.lerp(other(rng, size), _shape(rng, size))
        if rng.random() < settings.water_chance:
            water = _crop(self.waters[rng.integers(len(self.waters))], rng, size, (1.5, 4))
            patch = patch.lerp(water, _shape(rng, size))
        patch[:COVER] = self._reobserve(patch[:COVER], rng)
        return patch

    def _chip(self, rng: np.random.Generator, size: int) -> Tensor:
        return _crop(self.chips[rng.integers(len(self.chips))], rng, size, self.settings.zoom)

    def _negative(self, rng: np.random.Generator, size: int) -> Tensor:
        scene = self.negatives[rng.choice(len(self.negatives), p=self.negative_odds)]
        return _crop(scene, rng, size, self.settings.zoom)

    def _reobserve(self, bands: Tensor, rng: np.random.Generator) -> Tensor:
        """The same ground on another day: other light, haze and sensor noise."""
        settings = self.settings
        gain = rng.uniform(-settings.gain, settings.gain) + rng.normal(0, settings.band_gain, 5)
        bands = bands * torch.tensor(np.exp(gain), dtype=torch.float32).view(5, 1, 1)
        bands += rng.uniform(-0.008, 0.008) * HAZE_SPECTRUM
        if rng.random() < 0.25:
            depth = (_smooth_noise(rng, bands.shape[-1], 48) + 1).clamp(min=0)
            bands += depth * rng.uniform(0, settings.haze) * HAZE_SPECTRUM
        if rng.random() < settings.cloud_chance:
            size = bands.shape[-1]
            wisps = _smooth_noise(rng, size, 32) + 0.4 * _smooth_noise(rng, size, 7)
            cloud = rng.uniform(0.3, 0.6) * HAZE_SPECTRUM ** rng.uniform(0, 0.4)
            bands = bands.lerp(cloud, (wisps * rng.uniform(0.05, 0.25)).clamp(0, THICKEST_CLOUD))
            shadow = (_smooth_noise(rng, size, 32) * 2 - 1).clamp(0, 1)
            bands *= 1 - rng.uniform(0, 0.5) * shadow
        # Crowns and shadows at 10 m, which the 20 m chips and Landsat scenes do not resolve.
        speckle = _smooth_noise(rng, bands.shape[-1], rng.uniform(1, 2.5))
        bands[:SWIR] *= 1 + rng.uniform(0, 0.08) * speckle
        return bands


def _read(path: Path) -> Tensor:
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path) as dataset,
    ):
        return torch.from_numpy(dataset.read(out_dtype="float32"))


def _villages(path: Path, window: Window) -> Tensor:
    with open_scene(ImageSource(path, keep_clouds=True), BANDS, "reflectance", log=False) as scene:
        return _without_mangrove(torch.from_numpy(scene.read(window)[0]))


def _without_mangrove(bands: Tensor) -> Tensor:
    return functional.pad(bands, (0, 0, 0, 0, 0, 1))


def _ndvi(bands: Tensor) -> Tensor:
    return (bands[NIR] - bands[RED]) / (bands[NIR] + bands[RED]).clamp(min=1e-3)


def _dark_green_share(bands: Tensor) -> float:
    return float(((_ndvi(bands) > 0.6) & (bands[SWIR] < 0.17)).float().mean())


def _warp(layers: Tensor, matrix: list[list[float]], size: int) -> Tensor:
    grid = functional.affine_grid(torch.tensor([matrix]).float(), [1, 1, size, size], False)
    return functional.grid_sample(layers[None], grid, "bilinear", "reflection", False)[0]


def _crop(scene: Tensor, rng: np.random.Generator, size: int, zoom: tuple[float, float]) -> Tensor:
    """A square at a random place, zoom and orientation; small scenes are mirrored to fill it."""
    span = size / math.exp(rng.uniform(*np.log(zoom)))
    reach = span / np.array([scene.shape[2], scene.shape[1]]) * rng.choice([-1, 1], 2)
    x, y = rng.uniform(-1, 1, 2) * np.maximum(1 - 0.7 * np.abs(reach), 0.3)
    crop = _warp(scene, [[reach[0], 0, x], [0, reach[1], y]], size)
    return crop.transpose(1, 2).contiguous() if rng.random() < 0.5 else crop


def _smooth_noise(rng: np.random.Generator, size: int, wavelength: float) -> Tensor:
    knots = int(size / wavelength) + 2
    noise = torch.from_numpy(rng.standard_normal((1, 1, knots, knots), dtype=np.float32))
    return functional.interpolate(noise, size=(size, size), mode="bicubic")[0]


def _shape(rng: np.random.Generator, size: int) -> Tensor:
    """The share of each pixel inside random blobs, creeks, or all but thin fringes."""
    wavelength = rng.uniform(16, 64)
    # Roughly the distance in pixels from a winding line.
    field = _smooth_noise(rng, size, wavelength) + 0.1 * _smooth_noise(rng, size, wavelength / 5)
    slope = torch.hypot(*torch.gradient(field[0])).clamp(min=0.3 / wavelength)
    distance = (field - rng.uniform(-0.3, 0.7)) / slope
    kind = rng.random()
    if kind < 0.25:
        distance = rng.uniform(0.5, 4) - distance.abs()
    elif kind < 0.4:
        distance = distance.abs() - rng.uniform(1.5, 8)
    return (0.5 + distance / rng.uniform(1.2, 2.5)).clamp(0, 1)
