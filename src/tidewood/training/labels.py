"""Labels as people have them, each drawn on any grid as codes of a shared vocabulary."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import shapely
from rasterio.crs import CRS
from rasterio.features import rasterize
from rasterio.vrt import WarpedVRT
from shapely.affinity import affine_transform

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.files import open_raster, reading, stated_crs
from tidewood.rasters import NOT_OBSERVED, read_legend
from tidewood.training.classes import UNKNOWN, UNLABELLED, Vocabulary, tidy
from tidewood.vectors import VectorSource, read_polygons

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

CLASS_FIELDS = ("class", "classe", "class_name", "classname", "species", "label")
_OUTSIDE = -1e300


class Labels(Protocol):
    def read(self, grid: Grid) -> np.ndarray:
        """The code at the centre of each pixel."""


class PolygonLabels:
    def __init__(self, polygons: Sequence[shapely.Geometry], codes: Sequence[int]) -> None:
        # Small polygons are drawn last, so that a clump inside a larger stand survives.
        order = np.argsort(-shapely.area(polygons), kind="stable")
        self._polygons = np.array(polygons, dtype=object)[order]
        self._codes = np.array(codes)[order]
        self._tree = shapely.STRtree(self._polygons)

    def read(self, grid: Grid) -> np.ndarray:
        codes = np.zeros((grid.height, grid.width), np.uint16)
        outline = placed(shapely.box(0, 0, grid.width, grid.height), grid)
        if (near := np.sort(self._tree.query(outline))).size:
            shapes = zip(self._polygons[near], self._codes[near].tolist(), strict=True)
            rasterize(shapes, out=codes, transform=grid.transform)
        return codes


class RasterLabels:
    """Class numbers or colours. A mask with no position lies on its picture, pixel for pixel."""

    def __init__(self, path: str, image: Grid, vocabulary: Vocabulary, keeps_255: bool) -> None:
        self._path = path
        self._vocabulary = vocabulary
        with open_raster(path) as dataset:
            if dataset.driver == "JPEG":
                raise TidewoodError(
                    "{path} is a JPEG, whose compression alters class numbers; save the mask as "
                    "PNG or GeoTIFF.",
                    path=path,
                )
            self._names = {entry.value: entry.name for entry in read_legend(dataset)}
            self._ignored = [_OUTSIDE, dataset.nodata, None if keeps_255 else NOT_OBSERVED]
            self._coloured = dataset.count >= 3
            self.grid = Grid(
                stated_crs(dataset) or image.crs, dataset.transform, *dataset.shape[::-1]
            )
            if dataset.transform.is_identity:
                check_size(path, dataset.width, dataset.height, image)
                self.grid = image

    def read(self, grid: Grid) -> np.ndarray:
        with (
            open_raster(self._path) as dataset,
            reading(self._path),
            WarpedVRT(
                dataset,
                src_crs=self.grid.crs,
                src_transform=self.grid.transform,
                nodata=_OUTSIDE,
                dtype="float64",
                **vars(grid),
            ) as warped,
        ):
            bands = warped.read([1, 2, 3] if self._coloured else [1])
        values = bands[0]
        if self._coloured:
            # Grey stays its own number; other colours go below 0, where no class number is.
            packed = -1 - np.tensordot([1 << 16, 1 << 8, 1], bands.clip(0), 1)
            values = np.where((bands == values).all(axis=0), values, packed)
        distinct = np.unique(values)
        codes = np.array([self._code(value) for value in distinct.tolist()], np.uint16)
        return codes[np.searchsorted(distinct, values)]

    def _code(self, value: float) -> int:
        if value in self._ignored or np.isnan(value):
            return UNLABELLED
        if self._coloured and value < 0:
            return self._vocabulary.code(f"#{int(-1 - value):06x}")
        if value < 0:
            return UNLABELLED
        if not value.is_integer():
            raise TidewoodError(
                "{path} holds fractions such as {value}; a label raster holds class numbers.",
                path=self._path,
                value=f"{value:.3g}",
            )
        return self._vocabulary.code(self._names.get(int(value), value))


def layer_labels(
    source: VectorSource,
    crs: CRS,
    field: str | None,
    wanted: Collection[str],
    vocabulary: Vocabulary,
) -> PolygonLabels:
    features = read_polygons(source, crs)
    column = find_field(source, features, field, CLASS_FIELDS) or _field_holding(features, wanted)
    if column is None:
        if possible := _grouping_fields(features):
            feedback.warn(
                "All polygons of {path} are taken as one class; if a field ({fields}) holds their "
                "classes, give it as --class-field.",
                path=source.path.name,
                fields=", ".join(possible),
            )
        code = vocabulary.code(layer_name(source))
        vocabulary.layer_names.add(code)
        return PolygonLabels(features.geometry.to_numpy(), [code] * len(features))
    codes = [vocabulary.code(label) for label in features[column]]
    if UNKNOWN in codes:
        feedback.warn(
            "{count} polygons of {path} have no {field}, so the ground under them is ignored.",
            count=codes.count(UNKNOWN),
            path=source.path.name,
            field=column,
        )
    return PolygonLabels(features.geometry.to_numpy(), codes)


def layer_name(source: VectorSource) -> str:
    return source.layer or source.path.stem


def _field_holding(features: "GeoDataFrame", labels: Collection[str]) -> str | None:
    """A field with one of the names that the user asked for. Numbers could be anything."""
    names = {label for label in labels if not label.isdecimal()}
    for field, values in features.drop(columns=features.geometry.name).items():
        if names and not names.isdisjoint(tidy(value).casefold() for value in values):
            feedback.info("The classes are read from the field {field}.", field=field)
            return str(field)
    return None


def _grouping_fields(features: "GeoDataFrame") -> list[str]:
    """Fields whose values repeat, as classes do and identifiers do not."""
    fields = features.drop(columns=features.geometry.name).astype(str)
    return [name for name, count in fields.nunique().items() if 1 < count < len(features)]


def area_labels(source: VectorSource, crs: CRS) -> PolygonLabels:
    polygons = read_polygons(source, crs).geometry.to_numpy()
    return PolygonLabels(polygons, [UNKNOWN] * len(polygons))


def find_field(
    source: VectorSource, features: "GeoDataFrame", given: str | None, usual: Sequence[str]
) -> str | None:
    """The field that the user named, or else the first with a usual name."""
    fields = {name.casefold(): name for name in features.columns if name != features.geometry.name}
    if given and given.strip().casefold() not in fields:
        raise TidewoodError(
            "{path} has no field called {field}; choose one of {fields}.",
            path=source,
            field=given,
            fields=", ".join(fields.values()),
        )
    wanted = [given.strip().casefold()] if given else usual
    return next((fields[name] for name in wanted if name in fields), None)


def placed(in_pixels: shapely.Geometry, grid: Grid) -> shapely.Geometry:
    return affine_transform(in_pixels, grid.transform.to_shapely())


def check_size(path: str | Path, width: int, height: int, image: Grid) -> None:
    if (width, height) != (image.width, image.height):
        raise TidewoodError(
            "{path} is for a picture of {size} pixels, but its image has {image}; label the image "
            "as it is stored, without resizing or turning it.",
            path=path,
            size=f"{width} x {height}",
            image=f"{image.width} x {image.height}",
        )
