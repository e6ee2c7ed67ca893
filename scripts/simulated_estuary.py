"""Draw a simulated estuary as Sentinel-2 would see it: `simulated_estuary.py IMAGE TRUTH SIZE`."""

import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin
from scipy import ndimage

BANDS = ("B2", "B3", "B4", "B8", "B11")
# Typical surface reflectance in those bands. In B11, mangrove is darker than dry-land plants.
SPECTRA = {
    "sea": (0.045, 0.055, 0.030, 0.015, 0.008),
    "creek": (0.050, 0.070, 0.058, 0.035, 0.014),
    "mud": (0.070, 0.090, 0.095, 0.125, 0.105),
    "mangrove": (0.024, 0.046, 0.025, 0.295, 0.100),
    "bare": (0.095, 0.135, 0.175, 0.255, 0.330),
    "grass": (0.050, 0.085, 0.075, 0.310, 0.260),
}
SEA, CREEK, MUD, MANGROVE, BARE, GRASS = range(len(SPECTRA))
# How much each cover's brightness varies from pixel to pixel.
ROUGHNESS = (0.01, 0.02, 0.04, 0.08, 0.07, 0.05)


def write_estuary(image: Path, truth: Path, size: int, seed: int = 0) -> None:
    """The truth is 1 where mangrove was drawn and 0 elsewhere."""
    random = np.random.default_rng(seed)
    cover = _cover(random, size)
    profile = {
        "driver": "GTiff",
        "width": size,
        "height": size,
        "crs": "EPSG:32717",
        "transform": from_origin(500_000, 9_700_000, 10, 10),
    }
    with rasterio.open(image, "w", count=len(BANDS), dtype="uint16", nodata=0, **profile) as file:
        file.write(np.clip(_reflectance(random, cover) * 10_000, 1, None).astype("uint16"))
        file.descriptions = BANDS
        file.update_tags(TIFFTAG_IMAGEDESCRIPTION="Simulated estuary, not a real place")
    with rasterio.open(truth, "w", count=1, dtype="uint8", **profile) as file:
        file.write((cover == MANGROVE).astype("uint8"), 1)


def _cover(random: np.random.Generator, size: int) -> np.ndarray:
    """The land rises from west to east, and a river and its creeks cut through it."""
    south, east = np.mgrid[:size, :size] / size
    altitude = east + 0.05 * _noise(random, size, size / 14) + 0.008 * _noise(random, size, 4)
    river = np.abs(south - 0.5 - 0.12 * np.sin(9 * east) - 0.01 * _noise(random, size, size / 30))
    river_width = 0.012 + 0.12 * (1 - east) ** 3
    altitude -= 0.2 * np.exp(-((river / 0.15) ** 2)) * east
    cover = np.choose(np.digitize(altitude, (0.17, 0.23, 0.68)), (SEA, MUD, MANGROVE, BARE))
    creeks = np.abs(_noise(random, size, 26) + 0.08 * _noise(random, size, 6))
    cover[(cover == MANGROVE) & (creeks < 0.16 * (0.75 - altitude))] = CREEK
    cover[(cover != SEA) & (river < river_width * 1.25)] = MUD
    cover[(cover != SEA) & (river < river_width)] = CREEK
    fields = random.random((size // 24 + 1,) * 2).repeat(24, 0).repeat(24, 1)[:size, :size]
    cover[(cover == BARE) & (altitude > 0.74) & (fields > 0.45)] = GRASS
    return cover


def _reflectance(random: np.random.Generator, cover: np.ndarray) -> np.ndarray:
    size = len(cover)
    bands = np.array(list(SPECTRA.values()))[cover].transpose(2, 0, 1)
    texture = _noise(random, size, 0.7) + 0.8 * _noise(random, size, 9)
    bands *= 1 + np.array(ROUGHNESS)[cover] * texture
    bands *= [1 + 0.03 * _noise(random, size, 14) for _ in BANDS]
    # The sensor blurs edges, and B11 most, because it is measured at 20 m.
    blurred = [
        ndimage.gaussian_filter(band, 1.1 if name == "B11" else 0.55)
        for name, band in zip(BANDS, bands, strict=True)
    ]
    return blurred + random.normal(0, 0.001, bands.shape)


def _noise(random: np.random.Generator, size: int, grain: float) -> np.ndarray:
    """Smooth, with features about `grain` pixels across and a standard deviation of 1."""
    noise = ndimage.gaussian_filter(random.standard_normal((size, size)), grain)
    return (noise - noise.mean()) / noise.std()


if __name__ == "__main__":
    write_estuary(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
