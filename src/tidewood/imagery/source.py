"""What the user says about imagery: where it is, and whatever its files leave out or get wrong."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ImageSource:
    # A raster, a folder, an archive or a QGIS sub-layer. Keep GDAL's own names (/vsizip//...) as
    # strings, because Path drops their double slash.
    path: str | Path
    # Band name -> band number from 1. It overrules the names in the file.
    bands: dict[str, int] = field(default_factory=dict)
    crs: str | None = None
    nodata: float | None = None
    # Reflectance = stored value * scale + offset.
    scale: float | None = None
    offset: float | None = None
    # A raster or a folder of tiles, in metres, on any grid.
    height: str | Path | None = None
    # Whose band numbers these are: a key of `names.NUMBERING`.
    sensor: str | None = None
    keep_clouds: bool = False
    allow_top_of_atmosphere: bool = False
    # For Gaofen Level 1A, a number for each band: radiance = gain * count + bias.
    gains: tuple[float, ...] | None = None
    biases: tuple[float, ...] | None = None
    irradiances: tuple[float, ...] | None = None
    # For orthorectifying it: metres above the ellipsoid, or a raster of them.
    elevation: float | str | None = None
    # Metres. Lets training read chips and photos that have no georeferencing.
    assumed_pixel_size: float | None = None
