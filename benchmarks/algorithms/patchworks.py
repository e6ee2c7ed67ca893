"""Inputs of any size, as patchworks of real pieces in a seeded order. They are no real place."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.transform import from_origin
from rasterio.windows import Window

from benchmarks.algorithms.job import INPUTS, made_once
from benchmarks.imagery_forms import NAMES, Original
from benchmarks.timing import SHARED_DATA
from tidewood.grid import Grid
from tidewood.imagery.files import open_raster
from tidewood.rasters import class_raster, legend

Shape = tuple[int, int]
PLACE = {"crs": CRS.from_epsg(32648), "transform": from_origin(600_000, 2_290_000, 10, 10)}
CHIP, AERIAL_PIECE = 128, 512
LAYOUT = {"tiled": True, "compress": "deflate", "predictor": 2, "zlevel": 1, "bigtiff": "if_safer"}


def describe(shape: Shape) -> str:
    return "{} x {}".format(*shape)


def coast(shape: Shape, seed: int = 0, **layout: object) -> Path:
    """Sentinel-2 with data in every pixel: mangrove chips, and as many without mangrove."""

    def make(path: Path) -> None:
        profile = {**PLACE, **LAYOUT, "nodata": 0, **layout}
        _write(path, _chips()[:, :-1], shape, seed, NAMES, profile)

    return made_once(_path("coast", shape, seed, *layout), make)


def coast_in_memory(shape: Shape) -> Original:
    return Original.read(coast(shape))


def mangrove_map(shape: Shape, shift: int = 0) -> Path:
    """The labels of `coast`. Moved by `shift` pixels, they stand in for another date."""

    def make(path: Path) -> None:
        labels = np.roll(_chips()[:, -1:].astype("uint8"), shift, axis=(2, 3))
        grid = Grid(PLACE["crs"], PLACE["transform"], shape[1], shape[0])
        with class_raster(path, grid, legend(["other", "mangrove"]), {}) as dataset:
            _fill(dataset, labels, 0)

    return made_once(_path("map", shape, shift), make)


def aerial(kind: str, shape: Shape) -> Path:
    """`irc` or `landcover` of the five aerial sites, at 20 cm."""

    def make(path: Path) -> None:
        sites = sorted(SHARED_DATA.glob(f"aerial-cir/site_*_{kind}.tif"))
        pieces = np.concatenate([_pieces(site, AERIAL_PIECE) for site in sites])
        with rasterio.open(sites[0]) as site:
            profile = {"crs": site.crs, "transform": site.transform, **LAYOUT}
            _write(path, pieces, shape, 0, site.descriptions, profile)

    return made_once(_path(kind, shape), make)


def _path(kind: str, shape: Shape, *variant: object) -> Path:
    return INPUTS / ("-".join(map(str, (kind, *shape, *variant))) + ".tif")


@cache
def _chips() -> np.ndarray:
    """(chip, five bands and the label, row, column)."""
    images = sorted(SHARED_DATA.glob("mangrove-chips/images/*.tif"))
    labelled = [
        np.concatenate([_pieces(p, CHIP), _pieces(p.parents[1] / "masks" / p.name, CHIP) == 1], 1)
        for p in images
    ]
    scenes = sorted(SHARED_DATA.glob("no-mangrove/*/*.tif"))
    others = [np.pad(_pieces(p, CHIP), [(0, 0), (0, 1), (0, 0), (0, 0)]) for p in scenes]
    chips = np.concatenate(labelled + others).astype("uint16")
    return chips[chips[:, :-1].all(axis=(1, 2, 3))]


def _pieces(path: Path, side: int) -> np.ndarray:
    with open_raster(str(path)) as dataset:
        rows, columns = dataset.height // side, dataset.width // side
        values = dataset.read()[:, : rows * side, : columns * side]
    pieces = values.reshape(len(values), rows, side, columns, side).transpose(1, 3, 0, 2, 4)
    return pieces.reshape(rows * columns, len(values), side, side)


def _write(
    path: Path, pieces: np.ndarray, shape: Shape, seed: int, names: Sequence[str], profile: dict
) -> None:
    size = {"count": pieces.shape[1], "height": shape[0], "width": shape[1]}
    with rasterio.open(path, "w", dtype=pieces.dtype, **size, **profile) as dataset:
        dataset.descriptions = tuple(names)
        _fill(dataset, pieces, seed)


def _fill(dataset: rasterio.io.DatasetWriter, pieces: np.ndarray, seed: int) -> None:
    random, side = np.random.default_rng(seed), pieces.shape[-1]
    for top in range(0, dataset.height, side):
        row = np.concatenate(random.choice(pieces, dataset.width // side + 1), axis=2)
        row = row[:, : dataset.height - top, : dataset.width]
        dataset.write(row, window=Window(0, top, dataset.width, row.shape[1]))
