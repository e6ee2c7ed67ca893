"""Open and read rasters through GDAL, with plain errors."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.source import ImageSource

DEGREES = CRS.from_epsg(4326)
# True to scale around its origin, where pictures with no position are placed.
_NOWHERE = "+proj=tmerc +datum=WGS84 +units=m"


def display_name(raster: str) -> str:
    if raster.startswith("<"):  # a VRT in memory, named after its first file
        files = re.findall(r"<Source(?:Filename|Dataset)>([^<]+)", raster)
        return display_name(unescape(files[0])) + (", ..." if len(set(files)) > 1 else "")
    return raster.replace("\\", "/").rsplit("/")[-1]


def utm_at(longitude: float, latitude: float) -> CRS:
    return CRS.from_epsg((32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6))


def open_raster(raster: str) -> DatasetReader:
    # As a Path, a name with "!", "#" or "?" in it is not taken for a URL.
    exists = os.path.exists(raster)
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(Path(raster) if exists else raster)
    except RasterioError as error:
        if not exists and not re.match(r"/vsi|<|\w\w+:", raster):
            raise TidewoodError("{path} does not exist; check the path.", path=raster) from error
        raise TidewoodError(
            "{path} cannot be opened as a raster; check that it is imagery and that it was "
            "downloaded in full.",
            path=display_name(raster) if raster.startswith("<") else raster,
        ) from error


def one_spelling(file: str) -> str:
    return os.path.realpath(file) if os.path.exists(file) else file


def files_behind(dataset: DatasetReader) -> list[str]:
    """GDAL's own list stops at a VRT's sources, which may be VRTs themselves."""
    found = dict.fromkeys(dataset.files)
    waiting = [file for file in found if file != dataset.name]
    while waiting:
        if (file := waiting.pop()).lower().endswith(".vrt") and os.path.exists(file):
            with open_raster(file) as inner:
                new = [name for name in map(one_spelling, inner.files) if name not in found]
            found |= dict.fromkeys(new)
            waiting += new
    return list(found)


@contextmanager
def reading(raster: str) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        raise TidewoodError(
            "Part of {name} cannot be read, so it is truncated, damaged or refers to a missing "
            "file; download or copy it again.",
            name=display_name(raster),
        ) from error


def parse_crs(text: str) -> CRS:
    try:
        with rasterio.Env():  # keeps GDAL's own complaint off the terminal
            return CRS.from_user_input(text)
    except (CRSError, ValueError) as error:
        raise TidewoodError(
            "{crs} is not a coordinate reference system; give a code such as EPSG:32717.", crs=text
        ) from error


def stated_crs(dataset: DatasetReader) -> CRS | None:
    """IGN's files carry an incomplete definition, or none, but name the CRS that they mean."""
    crs = dataset.crs
    if code := crs and re.match(r'\w+\["(EPSG:\d+)"', crs.to_wkt()):
        return parse_crs(code[1])
    is_usable = crs and (crs.is_projected or crs.is_geographic)
    if not is_usable and re.search(r"[-_](LA|LAMB)93[-_.]", display_name(dataset.name)):
        return CRS.from_epsg(2154)
    return crs


def grid_of(dataset: DatasetReader, source: ImageSource) -> Grid:
    crs = parse_crs(source.crs) if source.crs else stated_crs(dataset)
    if (size := source.assumed_pixel_size) and (not crs or dataset.transform.is_identity):
        return Grid(CRS.from_proj4(_NOWHERE), Affine.scale(size, -size), *dataset.shape[::-1])
    if dataset.transform.is_identity and dataset.rpcs:
        raise TidewoodError(
            "{path} is not orthorectified yet; warp it with its RPCs first. Prepare imagery does "
            "that for Gaofen products that still have their own file names.",
            path=source.path,
        )
    name = display_name(dataset.name)
    return Grid.checked(name, crs, dataset.transform, dataset.width, dataset.height)
