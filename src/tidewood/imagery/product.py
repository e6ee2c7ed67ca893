"""Where a product keeps each band, and what its metadata says about the stored values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rasterio.coords import BoundingBox


@dataclass(frozen=True)
class Calibration:
    """Physical value = stored value * scale + offset."""

    scale: float = 1.0
    offset: float = 0.0
    # Where the two numbers came from, for the log and the provenance.
    basis: str = "stored"


@dataclass(frozen=True)
class Band:
    raster: str  # what GDAL opens
    index: int
    label: str  # as the product spells it
    name: str  # canonical where the label is understood
    dtype: str
    calibration: Calibration | None = None
    # A value that means "no data" in this product, although its files may not say so.
    fill: float | None = None


@dataclass(frozen=True)
class Mask:
    raster: str
    indexes: tuple[int, ...]
    rule: str  # a key of `masks.RULES`


@dataclass
class Product:
    name: str
    bands: list[Band]
    masks: list[Mask] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    sensor: str | None = None
    top_of_atmosphere: bool | None = None  # None where the product does not say
    # Of a mosaic's tiles, by file name.
    tile_bounds: dict[str, BoundingBox] = field(default_factory=dict)
    # Height tiles that lie with the imagery; they may be thousands, so are opened only on demand.
    find_height: Callable[[], Band] | None = None
