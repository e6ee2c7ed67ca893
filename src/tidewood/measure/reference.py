"""What the user says about reference data, and its labels as the map's class values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tidewood.errors import TidewoodError
from tidewood.measure.classes import find_class
from tidewood.measure.maps import UNOBSERVED, Map, Values
from tidewood.measure.zones import Zones
from tidewood.sheets import EXCEL_SUFFIXES, TEXT_SUFFIXES, Sheet
from tidewood.vectors import VectorSource

VECTOR_SUFFIXES = (
    *(".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".kmz", ".gml", ".zip", ".gpx"),
    *(".gdb", ".sqlite", ".tab"),
)
CLASS_HEADINGS = ("reference", "ref", "truth", "class", "classe", "clase", "label")


@dataclass(frozen=True)
class Reference:
    path: str
    class_field: str | None = None
    surveyed: str | None = None
    # The user vouches that their own points were drawn at random.
    random_sample: bool = False
    # The user vouches that a sample of another map is labelled for this map's date.
    reuse_sample: bool = False
    # How to read a raster, as `MapSource` takes it.
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_raster(self) -> bool:
        source = VectorSource.parse(self.path)
        suffixes = VECTOR_SUFFIXES + TEXT_SUFFIXES + EXCEL_SUFFIXES
        return not source.layer and source.path.suffix.lower() not in suffixes

    @property
    def files(self) -> list[Path]:
        return [VectorSource.parse(path).path for path in (self.path, self.surveyed) if path]

    def surveyed_zones(self) -> Zones | None:
        return Zones.read(VectorSource.parse(self.surveyed)) if self.surveyed else None

    def class_column(self, sheet: Sheet) -> str | None:
        return sheet.column(self.class_field) if self.class_field else sheet.find(CLASS_HEADINGS)


def class_values(sheet: Sheet, column: str, source: Map, found: Sequence[int]) -> Values:
    """`UNOBSERVED` where a cell is blank."""
    classes, values = source.classes(found), {"": UNOBSERVED}
    for row, label in zip(sheet.row_numbers, sheet.columns[column], strict=True):
        if label not in values:
            try:
                values[label] = find_class(label, classes, any_number=not source.legend)
            except TidewoodError as error:
                raise TidewoodError(
                    "Row {row} of {path} has the class “{label}”, which the map does not have; "
                    "use one of: {classes}.",
                    row=row,
                    path=sheet.name,
                    **error.values,
                ) from error
    if not any(sheet.columns[column]):
        raise TidewoodError(
            "Nothing in {path} has a class in the field {column}; label the points or polygons and "
            "save the layer.",
            path=sheet.name,
            column=column,
        )
    return np.array([values[label] for label in sheet.columns[column]], np.int32)


def no_class_column(sheet: Sheet) -> TidewoodError:
    return TidewoodError(
        "{path} has no field named reference or class; give --reference-field, one of: {names}.",
        path=sheet.name,
        names=", ".join(sheet.columns),
    )
