"""The Sentinel-2 bands and vegetation indices that serve as features."""

import inspect
from collections.abc import Callable, Sequence

import numpy as np

# B2 to B8A, B11 and B12. The 60 m bands measure the atmosphere.
BANDS = (
    *("blue", "green", "red", "rededge1", "rededge2", "rededge3"),
    *("nir", "nir08", "swir1", "swir2"),
)
# Atmospheric correction takes dark canopy and water to 0 and below, where a ratio means nothing.
DARKEST = 0.001

# The parameters name the bands that each index needs.
INDICES: dict[str, Callable[..., np.ndarray]] = {
    "NDVI": lambda nir, red: (nir - red) / (nir + red),
    "DVI": lambda nir, red: nir - red,
    "NDI45": lambda rededge1, red: (rededge1 - red) / (rededge1 + red),
    "RVI": lambda nir, red: nir / red,
    "SAVI": lambda nir, red: 1.5 * (nir - red) / (nir + red + 0.5),
    "IRECI": lambda rededge1, rededge2, rededge3, red: (rededge3 - red) / (rededge1 / rededge2),
    "GNDVI": lambda nir, green: (nir - green) / (nir + green),
}
_NEEDS = {name: list(inspect.signature(index).parameters) for name, index in INDICES.items()}


def possible_indices(bands: Sequence[str]) -> list[str]:
    return [name for name, needed in _NEEDS.items() if set(needed) <= set(bands)]


def with_indices(bands: Sequence[str], reflectance: np.ndarray) -> np.ndarray:
    """The bands, followed by `possible_indices(bands)`."""
    lit = dict(zip(bands, np.maximum(reflectance, DARKEST), strict=True))
    indices = [INDICES[name](*(lit[b] for b in _NEEDS[name])) for name in possible_indices(bands)]
    return np.array([*reflectance, *indices])
