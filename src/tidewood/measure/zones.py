"""Named polygons to measure in."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyproj
import shapely

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import Indices
from tidewood.measure.placement import Placed, Shapes, place, to_degrees
from tidewood.vectors import VectorSource, read_features

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

NAME_FIELDS = ("name", "nom", "nombre", "nome", "nama", "zone", "site", "estuary")


@dataclass(frozen=True)
class Zones:
    source: VectorSource
    names: list[str]
    # Names may repeat, so a table also gives each zone's place in its layer.
    numbers: Indices
    shapes: Shapes
    crs: pyproj.CRS

    @classmethod
    def read(cls, source: VectorSource, name_field: str | None = None) -> "Zones":
        features = read_features(source)
        shapes = features.geometry.to_numpy()
        if not (shapely.get_dimensions(shapes) == 2).any():
            raise TidewoodError("{path} holds no polygons; choose a polygon layer.", path=source)
        field = _name_field(features, name_field, source)
        labels = _labels(features, field) if field else [None] * len(features)
        names = [label or f"zone {number}" for number, label in enumerate(labels, start=1)]
        return cls(source, names, np.arange(len(names)) + 1, shapes, features.crs)

    def columns(self, index: int) -> dict[str, Any]:
        return {"zone": self.names[index], "zone_number": int(self.numbers[index])}

    def in_degrees(self, grid: Grid) -> Shapes:
        return to_degrees(self.shapes, self.crs, grid)

    def on(self, grid: Grid) -> Placed:
        return place(self.in_degrees(grid), grid)

    def reaching(self, grid: Grid) -> "Zones":
        kept = np.flatnonzero(shapely.area(self.on(grid).shapes) > 0)
        names = [self.names[index] for index in kept]
        return replace(self, names=names, numbers=self.numbers[kept], shapes=self.shapes[kept])

    def check_observed(self, hectares: float) -> None:
        if not hectares:
            raise TidewoodError(
                "No polygon of {path} lies on observed ground; check the layer and its CRS.",
                path=self.source,
            )


def _name_field(features: "GeoDataFrame", name: str | None, source: VectorSource) -> str | None:
    fields = [str(field) for field in features.columns if field != features.geometry.name]
    keys = [name.strip().casefold()] if name else NAME_FIELDS
    matches = [field for key in keys for field in fields if field.casefold() == key]
    if name and not matches:
        raise TidewoodError(
            "{path} has no field named {name}; choose one of: {fields}.",
            path=source,
            name=name,
            fields=", ".join(fields),
        )
    texts = [field for field in fields if features[field].dtype.kind == "O"]
    return name if name in matches else next(iter(matches + texts), None)


def _labels(features: "GeoDataFrame", field: str) -> list[str | None]:
    """A field as text, None where blank. One blank makes pandas read whole numbers as floats."""
    column = features[field]
    texts = [
        str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in column
    ]
    return [
        None if blank or not text.strip() else text
        for text, blank in zip(texts, column.isna(), strict=True)
    ]
