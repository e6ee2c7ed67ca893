"""Labels as people have them, each drawn on any grid as codes of a shared vocabulary."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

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
from tidewood.vectors import VectorSource, read_polygons

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

UNLABELLED = 0
# Something is there, but nobody said what: it is not background even on surveyed ground.
UNKNOWN = 1
MOST_LABELS = 254
CLASS_FIELDS = ("class", "classe", "class_name", "classname", "species", "label")
_OUTSIDE = -1e300


class Vocabulary:
    """A code for each label, whatever its letter case, spacing or way of writing a number."""

    def __init__(self) -> None:
        self.texts: dict[int, str] = {}
        # Layers with no class field are labelled with their own names.
        self.layer_names: set[int] = set()
        self._codes: dict[str, int] = {}

    def code(self, label: object) -> int:
        text = tidy(label)
        if not text:
            return UNKNOWN
        code = self._codes.setdefault(text.casefold(), len(self._codes) + UNKNOWN + 1)
        self.texts.setdefault(code, text)
        if len(self.texts) > MOST_LABELS:
            raise TidewoodError(
                "The labels hold more than {most} different values; choose the field or the "
                "raster that holds the classes.",
                most=MOST_LABELS,
            )
        return code


def tidy(label: object) -> str:
    text = "" if label is None else " ".join(str(label).split())
    try:
        number = float(text)
    except ValueError:
        return text
    return "" if np.isnan(number) else f"{number:.12g}"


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
        outline = _placed(shapely.box(0, 0, grid.width, grid.height), grid)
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
                _check_size(path, dataset.width, dataset.height, image)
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
    source: VectorSource, features: "GeoDataFrame", field: str | None, vocabulary: Vocabulary
) -> PolygonLabels:
    column = find_field(source, features, field, CLASS_FIELDS)
    if column is None:
        if possible := _grouping_fields(features):
            feedback.warn(
                "All polygons of {path} are taken as one class; if a field ({fields}) holds their "
                "classes, give it as --class-field.",
                path=source.path.name,
                fields=", ".join(possible),
            )
        code = vocabulary.code(source.layer or source.path.stem)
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


def is_labelme(path: Path) -> bool:
    """GeoJSON is saved as .json too."""
    return path.suffix.lower() == ".json" and path.is_file() and b'"imagePath"' in path.read_bytes()


def labelme_labels(path: Path, image: Grid, vocabulary: Vocabulary) -> PolygonLabels:
    try:
        document = json.loads(path.read_bytes())
        _check_size(path, document["imageWidth"], document["imageHeight"], image)
        shapes = document["shapes"]
        polygons = [_placed(_labelme_polygon(shape, path), image) for shape in shapes]
        codes = [
            UNKNOWN if shape["label"] == "__ignore__" else vocabulary.code(shape["label"])
            for shape in shapes
        ]
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise TidewoodError(
            "{path} is not a whole LabelMe file; open it in LabelMe and save it again.", path=path
        ) from error
    return PolygonLabels(polygons, codes)


def _labelme_polygon(shape: dict[str, Any], path: Path) -> shapely.Geometry:
    kind, points = shape.get("shape_type") or "polygon", shape["points"]
    if kind == "polygon":
        return shapely.Polygon(points)
    if kind == "rectangle":
        return shapely.MultiPoint(points).envelope
    if kind == "circle":
        return shapely.Point(points[0]).buffer(shapely.LineString(points).length)
    raise TidewoodError(
        "{path} holds a shape of type {kind}; redraw it as a polygon, rectangle or circle.",
        path=path,
        kind=kind,
    )


def _placed(in_pixels: shapely.Geometry, grid: Grid) -> shapely.Geometry:
    return affine_transform(in_pixels, grid.transform.to_shapely())


def _check_size(path: str | Path, width: int, height: int, image: Grid) -> None:
    if (width, height) != (image.width, image.height):
        raise TidewoodError(
            "{path} is for a picture of {size} pixels, but its image has {image}; label the image "
            "as it is stored, without resizing or turning it.",
            path=path,
            size=f"{width} x {height}",
            image=f"{image.width} x {image.height}",
        )
