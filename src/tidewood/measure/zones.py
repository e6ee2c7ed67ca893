"""Named polygons to measure in.

The geometry libraries are imported where they are used, so that a run with no zones starts sooner.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import Indices
from tidewood.vectors import VectorSource, read_features

if TYPE_CHECKING:
    import pyproj
    from geopandas import GeoDataFrame

    from tidewood.measure.zonal import ZoneCover

NAME_FIELDS = ("name", "nom", "nombre", "nome", "nama", "zone", "site", "estuary")


@dataclass(frozen=True)
class Zones:
    source: VectorSource
    names: list[str]
    # Names may repeat, so a table also gives each zone's place in its layer.
    numbers: Indices
    shapes: np.ndarray
    crs: "pyproj.CRS"
    shapeless: Sequence[str] = ()

    @classmethod
    def read(cls, source: VectorSource, name_field: str | None = None) -> "Zones":
        import shapely

        features = read_features(source)
        shapes = features.geometry.to_numpy()
        is_polygon = shapely.get_dimensions(shapes) == 2
        if not is_polygon.any():
            raise TidewoodError("{path} holds no polygons; choose a polygon layer.", path=source)
        field = _name_field(features, name_field, source)
        labels = _labels(features, field) if field else [None] * len(features)
        names = [label or f"zone {number}" for number, label in enumerate(labels, start=1)]
        shapeless = [names[index] for index in np.flatnonzero(~is_polygon)]
        return cls(source, names, np.arange(len(names)) + 1, shapes, features.crs, shapeless)

    def columns(self) -> list[dict[str, Any]]:
        numbered = zip(self.names, self.numbers.tolist(), strict=True)
        return [{"zone": name, "zone_number": number} for name, number in numbered]

    def in_degrees(self, grid: Grid) -> np.ndarray:
        from tidewood.measure.placement import to_degrees

        return to_degrees(self.shapes, self.crs, grid)

    def in_pixels(self, grid: Grid) -> np.ndarray:
        from tidewood.measure.placement import place

        return place(self.in_degrees(grid), grid).shapes

    def cover(self, grid: Grid) -> "ZoneCover":
        from tidewood.measure.zonal import ZoneCover

        return ZoneCover(self.in_degrees(grid), grid)

    def reaching(self, grid: Grid) -> "Zones":
        kept = np.flatnonzero([shape.area for shape in self.in_pixels(grid)])
        names = [self.names[index] for index in kept]
        return replace(self, names=names, numbers=self.numbers[kept], shapes=self.shapes[kept])

    def check_observed(self, hectares: float) -> None:
        if not hectares:
            raise TidewoodError(
                "No polygon of {path} lies on observed ground; check the layer and its CRS.",
                path=self.source,
            )
        if self.shapeless:
            feedback.warn(
                "Features of {path} with no readable polygon measure 0 ha ({count}, such as "
                "{name}); repair them if they are zones.",
                path=self.source.path.name,
                count=len(self.shapeless),
                name=self.shapeless[0],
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
