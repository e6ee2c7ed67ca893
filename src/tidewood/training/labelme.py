"""The outlines in a LabelMe file, which are in its picture's pixels."""

import json
from pathlib import Path
from typing import Any

import shapely

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.training.classes import UNKNOWN, Vocabulary
from tidewood.training.labels import PolygonLabels, check_size, placed


def is_labelme(path: Path) -> bool:
    """GeoJSON is saved as .json too."""
    return path.suffix.lower() == ".json" and path.is_file() and b'"imagePath"' in path.read_bytes()


def labelme_labels(path: Path, image: Grid, vocabulary: Vocabulary) -> PolygonLabels:
    try:
        document = json.loads(path.read_bytes())
        check_size(path, document["imageWidth"], document["imageHeight"], image)
        shapes = document["shapes"]
        polygons = [placed(_polygon(shape, path), image) for shape in shapes]
        codes = [
            UNKNOWN if shape["label"] == "__ignore__" else vocabulary.code(shape["label"])
            for shape in shapes
        ]
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise TidewoodError(
            "{path} is not a whole LabelMe file; open it in LabelMe and save it again.", path=path
        ) from error
    return PolygonLabels(polygons, codes)


def _polygon(shape: dict[str, Any], path: Path) -> shapely.Geometry:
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
