"""Tiles as one virtual raster, which GDAL opens and closes as they are needed."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from rasterio.coords import BoundingBox
from rasterio.crs import CRS
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.enums import ColorInterp, MaskFlags

from tidewood.errors import TidewoodError
from tidewood.imagery.files import display_name, open_raster, stated_crs
from tidewood.imagery.names import canonical
from tidewood.imagery.raster_bands import REFLECTANCE_TAG, is_alpha
from tidewood.rasters import PROVENANCE_TAG

# Tiles share their rims at most. More than this is another image of the same place.
MOST_OVERLAP = 0.6
_NO_OVERLAP = 1e-7  # but for rounding


class SeveralImagesError(TidewoodError):
    """Mapping refuses such a folder, and compositing takes it apart."""


@dataclass(frozen=True)
class Tile:
    raster: str
    crs: CRS | None
    bounds: BoundingBox
    width: int
    height: int
    upright: bool
    nodata: float | None
    masked: bool
    # Type, description, colour, scale and offset of each band.
    bands: tuple[tuple[str, str, str, float, float], ...]
    reflectance: str | None
    is_result: bool  # a map that Tidewood wrote next to the imagery

    @classmethod
    def of(cls, raster: str) -> "Tile":
        with open_raster(raster) as dataset:
            tags, transform = dataset.tags(), dataset.transform
            flags = dataset.mask_flag_enums[0] if dataset.count else []
            alpha = ColorInterp.alpha in dataset.colorinterp and is_alpha(dataset, dataset.count)
            columns = (
                dataset.dtypes,
                [description or "" for description in dataset.descriptions],
                [colour.name for colour in dataset.colorinterp],
                dataset.scales,
                dataset.offsets,
            )
            return cls(
                raster,
                stated_crs(dataset),
                dataset.bounds,
                dataset.width,
                dataset.height,
                upright=transform.b == transform.d == 0 and transform.a > 0 > transform.e,
                nodata=dataset.nodata,
                masked=alpha or flags == [MaskFlags.per_dataset],
                bands=tuple(zip(*columns, strict=True)),
                reflectance=tags.get(REFLECTANCE_TAG),
                is_result=PROVENANCE_TAG in tags and REFLECTANCE_TAG not in tags,
            )

    @property
    def is_stack(self) -> bool:
        """Of named bands, and so not one of the pictures that browsers add to band files."""
        return sum(bool(canonical(description)) for _, description, *_ in self.bands) > 2

    @property
    def pixel_size(self) -> tuple[float, float]:
        left, bottom, right, top = self.bounds
        return abs(right - left) / self.width, abs(top - bottom) / self.height


def mosaic(tiles: Sequence[Tile], name: str, as_floats: bool = False) -> str:
    """What GDAL opens to see them together. `as_floats` is for heights, where 0 is a value."""
    first = tiles[0]
    if len(tiles) == 1:
        return first.raster
    _check_alike(tiles, name)
    overlap = _most_overlap(tiles, name)
    across, down = np.min([tile.pixel_size for tile in tiles], axis=0).tolist()
    corners = np.array([tile.bounds for tile in tiles])
    left, bottom = corners[:, :2].min(axis=0).tolist()
    right, top = corners[:, 2:].max(axis=0).tolist()
    nodata = math.nan if as_floats else first.nodata
    gaps = "" if nodata is None else f"<NoDataValue>{nodata!r}</NoDataValue>"
    if nodata is None and first.bands[0][0].startswith("float"):
        # Hidden, because the reader takes zeros for fill only where no nodata is declared.
        gaps = "<NoDataValue>nan</NoDataValue><HideNoDataValue>1</HideNoDataValue>"
    # Where no tile's gaps can cover another tile, GDAL copies the pixels much faster.
    plain = overlap < _NO_OVERLAP and not as_floats and len({str(t.nodata) for t in tiles}) == 1
    transparencies = ["" if plain and not t.masked else _transparency(t, as_floats) for t in tiles]
    bands = []
    for index, (dtype, description, colour, scale, offset) in enumerate(first.bands, 1):
        sources = "".join(
            _source(tile, index, left, top, across, down, transparency)
            for tile, transparency in zip(tiles, transparencies, strict=True)
        )
        kind = typename_fwd[dtype_rev["float32" if as_floats else dtype]]
        bands.append(
            f'<VRTRasterBand dataType="{kind}" band="{index}">'
            f"<Description>{escape(description)}</Description><ColorInterp>{colour}</ColorInterp>"
            f"<Scale>{scale!r}</Scale><Offset>{offset!r}</Offset>{gaps}{sources}</VRTRasterBand>"
        )
    tag = first.reflectance and f'<MDI key="{REFLECTANCE_TAG}">{escape(first.reflectance)}</MDI>'
    return (
        f'<VRTDataset rasterXSize="{round((right - left) / across)}" '
        f'rasterYSize="{round((top - bottom) / down)}">'
        f"<SRS>{escape(first.crs.to_wkt()) if first.crs else ''}</SRS>"
        f"<GeoTransform>{left!r}, {across!r}, 0, {top!r}, 0, {-down!r}</GeoTransform>"
        f"<Metadata>{tag or ''}</Metadata>{''.join(bands)}</VRTDataset>"
    )


def _transparency(tile: Tile, zero_is_value: bool) -> str:
    if tile.masked:
        return "<UseMaskBand>true</UseMaskBand>"
    if tile.nodata is not None:
        return f"<NODATA>{tile.nodata!r}</NODATA>"
    if tile.bands[0][0].startswith("float"):
        return "<NODATA>nan</NODATA>"
    is_picture = len(tile.bands) > 1 and tile.bands[0][0] == "uint8"
    # The empty side of a satellite's tile must not cover its neighbour where they overlap.
    return "" if zero_is_value or is_picture else "<NODATA>0</NODATA>"


def _source(
    tile: Tile, index: int, left: float, top: float, across: float, down: float, transparency: str
) -> str:
    bounds = tile.bounds
    # Rounding keeps GDAL from resampling tiles that fit the grid but for floating-point noise.
    x, y, width, height = (
        round(pixels, 3)
        for pixels in (
            (bounds.left - left) / across,
            (top - bounds.top) / down,
            (bounds.right - bounds.left) / across,
            (bounds.top - bounds.bottom) / down,
        )
    )
    kind = "ComplexSource" if transparency else "SimpleSource"
    path = tile.raster if tile.raster.startswith("/vsi") else os.path.abspath(tile.raster)
    return (
        f"<{kind}><SourceFilename>{escape(path)}</SourceFilename><SourceBand>{index}</SourceBand>"
        f'<SrcRect xOff="0" yOff="0" xSize="{tile.width}" ySize="{tile.height}"/>'
        f'<DstRect xOff="{x}" yOff="{y}" xSize="{width}" ySize="{height}"/>{transparency}</{kind}>'
    )


def _check_alike(tiles: Sequence[Tile], name: str) -> None:
    first = tiles[0]
    for tile in tiles[1:]:
        alike = (tile.bands, tile.crs) == (first.bands, first.crs)
        if not (alike and tile.upright and first.upright):
            raise SeveralImagesError(
                "{first} and {second} in {name} are not tiles of one image (their bands, scaling, "
                "CRS or orientation differ); choose one, or combine them with Prepare imagery.",
                first=display_name(first.raster),
                second=display_name(tile.raster),
                name=name,
            )


def _most_overlap(tiles: Sequence[Tile], name: str) -> float:
    """As a share of the smaller tile. Tiles that are not side by side are refused."""
    most = 0.0
    corners = np.array([tile.bounds for tile in tiles])
    low, high = corners[:, :2], corners[:, 2:]
    areas = (high - low).prod(axis=1)
    for position, tile in enumerate(tiles[1:], 1):
        earlier = slice(position)
        sides = np.minimum(high[earlier], high[position]) - np.maximum(low[earlier], low[position])
        shares = sides.clip(0).prod(axis=1) / np.minimum(areas[earlier], areas[position])
        if (most := max(most, shares.max())) > MOST_OVERLAP:
            raise several_images(name, tiles[shares.argmax()].raster, tile.raster)
    return most


def several_images(name: str, first: str, second: str) -> TidewoodError:
    return SeveralImagesError(
        "{name} holds more than one image ({first} and {second}); choose one, or give each to "
        "Prepare imagery (tidewood prepare) to combine them.",
        name=name,
        first=display_name(first),
        second=display_name(second),
    )
