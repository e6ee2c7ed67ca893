"""The two kinds of raster that Tidewood writes: classes and named float bands."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader, DatasetWriter

from tidewood import __version__
from tidewood.errors import TidewoodError
from tidewood.grid import Grid

OTHER = 0
NOT_OBSERVED = 255
BLOCK = 256

CLASSES_TAG = "TIDEWOOD_CLASSES"
PROVENANCE_TAG = "TIDEWOOD_PROVENANCE"

OTHER_COLOUR = "#e6e1d6"
# Okabe and Ito's colour-blind-safe set, green first, then Paul Tol's muted one.
CLASS_COLOURS = (
    *("#009e73", "#e69f00", "#0072b2", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44aa99", "#117733", "#aa4499", "#cc6677"),
)


@dataclass(frozen=True)
class MapClass:
    value: int
    name: str
    colour: str


def legend(names: Sequence[str]) -> list[MapClass]:
    """Values and colours for class names, the first of which is the background."""
    return [
        MapClass(
            value, name, CLASS_COLOURS[(value - 1) % len(CLASS_COLOURS)] if value else OTHER_COLOUR
        )
        for value, name in enumerate(names)
    ]


def read_legend(dataset: DatasetReader) -> list[MapClass]:
    """The classes stored in a Tidewood raster; empty for anyone else's."""
    return [MapClass(**entry) for entry in json.loads(dataset.tags().get(CLASSES_TAG, "[]"))]


def read_provenance(dataset: DatasetReader) -> dict[str, Any]:
    return dict(json.loads(dataset.tags().get(PROVENANCE_TAG, "{}")))


@contextmanager
def class_raster(
    path: Path,
    grid: Grid,
    classes: Sequence[MapClass],
    provenance: Mapping[str, object],
    block: int = BLOCK,
) -> Iterator[DatasetWriter]:
    with geotiff(
        path, grid, provenance, block, count=1, dtype="uint8", nodata=NOT_OBSERVED
    ) as dataset:
        palette = {entry.value: (*bytes.fromhex(entry.colour[1:]), 255) for entry in classes}
        dataset.write_colormap(1, {**palette, NOT_OBSERVED: (0, 0, 0, 0)})
        dataset.set_band_description(1, "class")
        dataset.update_tags(**{CLASSES_TAG: json.dumps([vars(entry) for entry in classes])})
        yield dataset


@contextmanager
def float_raster(
    path: Path,
    grid: Grid,
    band_names: Sequence[str],
    provenance: Mapping[str, object],
    block: int = BLOCK,
) -> Iterator[DatasetWriter]:
    """Probabilities, features or reflectance; NaN is not observed."""
    with geotiff(
        path, grid, provenance, block, count=len(band_names), dtype="float32", nodata=np.nan
    ) as dataset:
        dataset.descriptions = tuple(band_names)
        yield dataset


def check_raster_name(path: Path) -> None:
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise TidewoodError(
            "Rasters are written as GeoTIFF; give {name} the extension .tif.", name=path.name
        )


@contextmanager
def geotiff(
    path: Path, grid: Grid, provenance: Mapping[str, object], block: int, **profile: object
) -> Iterator[DatasetWriter]:
    check_raster_name(path)
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        crs=grid.crs,
        transform=grid.transform,
        width=grid.width,
        height=grid.height,
        tiled=True,
        blockxsize=block,
        blockysize=block,
        interleave="band",
        compress="deflate",
        zlevel=1,
        bigtiff="if_safer",
        **profile,
    ) as dataset:
        record = json.dumps({"version": __version__, **provenance}, default=str)
        dataset.update_tags(**{PROVENANCE_TAG: record})
        yield dataset
    _check_whole(path)


def _check_whole(path: Path) -> None:
    """GDAL writes the last blocks on closing, where rasterio does not report a full disk."""
    size = path.stat().st_size
    try:
        with rasterio.open(path) as dataset:
            whole = all(
                _block_end(dataset, band, row, column) <= size
                for band in dataset.indexes
                for (row, column), _ in dataset.block_windows(band)
            )
    except RasterioError:
        whole = False
    if not whole:
        raise TidewoodError(
            "{name} could not be written in full; free some disk space and run again.",
            name=path.name,
        )


def _block_end(dataset: DatasetReader, band: int, row: int, column: int) -> float:
    offset, length = (
        dataset.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", bidx=band)
        for item in ("OFFSET", "SIZE")
    )
    return int(offset) + int(length) if offset and length else np.inf
