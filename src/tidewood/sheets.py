"""A field sheet as people save it: CSV, Excel or a vector layer, read into cells of text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tidewood.cells import cell_text, readings
from tidewood.errors import TidewoodError
from tidewood.vectors import VectorSource, read_features

if TYPE_CHECKING:
    from geopandas import GeoSeries

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
EXCEL_SUFFIXES = (".xlsx", ".xlsm")
SEPARATORS = "\t;|,"
MOST_MEGABYTES = 200
# The header and the separator are looked for in this many rows.
OPENING_ROWS = 50


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, list[str]]
    # Of each row, as the user's spreadsheet or attribute table counts them.
    row_numbers: list[int]
    geometry: "GeoSeries | None" = None
    # Where commas are free to be decimal marks, 1.500 may well be a thousand and a half.
    may_group_with_points: bool = False

    def column(self, name: str) -> str:
        """The sheet's own spelling of a column that the user named."""
        # Headings such as "cover (%)" and "cover (m2)" have one key, so the closest match wins.
        for key in (str, lambda heading: "".join(heading.casefold().split()), heading_key):
            if len(found := [h for h in self.columns if key(h) == key(name)]) == 1:
                return found[0]
        raise TidewoodError(
            "{path} has no column called {name}; choose among {names}.",
            path=self.name,
            name=name,
            names=", ".join(found or self.columns),
        )

    def find(self, keys: Iterable[str]) -> str | None:
        """The column with the earliest of these heading keys."""
        names = {heading_key(name): name for name in reversed(self.columns)}
        return next((names[key] for key in keys if key in names), None)

    def only(self, rows: Sequence[bool]) -> "Sheet":
        return replace(
            self,
            columns={name: list(compress(cells, rows)) for name, cells in self.columns.items()},
            row_numbers=list(compress(self.row_numbers, rows)),
            geometry=None if self.geometry is None else self.geometry[np.array(rows, bool)],
        )

    def numeric_part(self, column: str) -> float:
        """The fraction of the column's filled cells that are numbers."""
        numeric = [bool(readings(cell)) for cell in self.columns[column] if cell]
        return sum(numeric) / max(len(numeric), 1)

    def numbers(self, column: str) -> np.ndarray:
        """NaN where a cell is blank."""
        values = np.full(len(self.row_numbers), np.nan)
        for index, cell in enumerate(self.columns[column]):
            if cell:
                values[index] = self._number(cell, column, self.row_numbers[index])
        return values

    def amounts(self, column: str) -> np.ndarray:
        """Numbers that cannot be negative."""
        values = self.numbers(column)
        if (values < 0).any():
            raise TidewoodError(
                "Row {row} of {path} has a negative amount under {column}; correct or empty that "
                "cell.",
                row=self.row_numbers[(values < 0).argmax()],
                path=self.name,
                column=column,
            )
        return values

    def _number(self, cell: str, column: str, row: int) -> float:
        found = readings(cell)
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        place = {"path": self.name, "row": row, "column": column, "cell": cell}
        if not found:
            raise TidewoodError(
                'Row {row} of {path} has "{cell}" under {column}, which is not a number; '
                "correct that cell.",
                **place,
            )
        if "." in cell and not (self.may_group_with_points or self._decimal_marks):
            return found["."]
        if len(self._decimal_marks) == 1:
            return found[next(iter(self._decimal_marks))]
        raise TidewoodError(
            'Row {row} of {path} has "{cell}" under {column}, which may hold decimals or '
            "thousands; save the table with decimal points and no thousands separators.",
            **place,
        )

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks in the cells that can be read in one way only."""
        cells = {cell for column in self.columns.values() for cell in column}
        return {next(iter(found)) for found in map(readings, cells) if len(found) == 1}


def heading_key(heading: str) -> str:
    """A heading without case, accents, punctuation or a unit in brackets."""
    plain = unicodedata.normalize("NFKD", re.sub(r"(?<=.)[(\[].*", "", heading)).casefold()
    return "".join(filter(str.isalnum, plain))


def read_sheet(source: VectorSource) -> Sheet:
    path, suffix = source.path, source.path.suffix.lower()
    if not path.exists():
        raise TidewoodError("There is no file at {path}; check the path.", path=path)
    if suffix not in TEXT_SUFFIXES + EXCEL_SUFFIXES:
        return _read_layer(source)
    if path.stat().st_size > MOST_MEGABYTES * 1e6:
        raise TidewoodError(
            "{path} is over {limit} MB, too large for a field sheet; keep only the rows you need.",
            path=path,
            limit=MOST_MEGABYTES,
        )
    if suffix in EXCEL_SUFFIXES:
        return _below_header(path.name, _excel_rows(source))
    rows, separator = _text_rows(path)
    return replace(_below_header(path.name, rows), may_group_with_points=separator != ",")


def _text_rows(path: Path) -> tuple[list[list[str]], str]:
    def rows(text: str, separator: str) -> list[list[str]]:
        lines = io.StringIO(text, newline="")
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))

    def fit(separator: str) -> int:
        """How many rows it cuts to the same width as the header's."""
        widths = [len(row) for row in rows(opening, separator) if len(row) > 1]
        return max(map(widths.count, widths), default=0)

    try:
        text = path.read_text(encoding="utf-8-sig")
        opening = "\n".join(text.split("\n", OPENING_ROWS)[:OPENING_ROWS])
        separator = max(SEPARATORS, key=fit)
        return rows(text, separator), separator
    except (UnicodeDecodeError, csv.Error) as error:
        raise TidewoodError(
            '{path} is not a UTF-8 table; save it as "CSV UTF-8" or as an .xlsx workbook.',
            path=path,
        ) from error


def _excel_rows(source: VectorSource) -> list[tuple[object, ...]]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(source.path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise TidewoodError(
            "{path} cannot be read as an Excel workbook; save it again as .xlsx.", path=source.path
        ) from error
    sheets = {}
    for sheet in book.worksheets:
        if source.layer in (None, sheet.title):
            sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
            sheets[sheet.title] = list(sheet.iter_rows(values_only=True))
    # A sheet of notes has no two cells side by side.
    tables = [rows for rows in sheets.values() if any(len(r) - r.count(None) > 1 for r in rows)]
    if len(tables := tables or list(sheets.values())) != 1:
        raise TidewoodError(
            "Name the sheet of {path} to read ({names}) by adding |layername=NAME to its path.",
            path=source.path,
            names=", ".join(book.sheetnames),
        )
    return tables[0]


def _read_layer(source: VectorSource) -> Sheet:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        layers = dict(pyogrio.list_layers(source.path))
        name = source.layer or next(iter(layers), None)
        is_table = name in layers and not layers[name] and (source.layer or len(layers) == 1)
        table = pyogrio.read_dataframe(source.path, layer=name) if is_table else None
    except (DataSourceError, DataLayerError):
        table = None  # read_features says what is wrong.
    geometry = None
    if table is None:
        features = read_features(source)
        geometry, table = features.geometry, features.drop(columns=features.geometry.name)
    cells = table.astype(object).where(table.notna(), None)
    columns = {str(name): [cell_text(cell) for cell in cells[name]] for name in cells}
    return Sheet(source.path.name, columns, list(range(1, len(table) + 1)), geometry)


def _below_header(name: str, raw: Sequence[Sequence[object]]) -> Sheet:
    numbered = {
        number: [cell_text(cell) for cell in row] for number, row in enumerate(raw, start=1)
    }
    rows = {number: row for number, row in numbered.items() if any(row)}
    filled = {number: sum(map(bool, rows[number])) for number in list(rows)[:OPENING_ROWS]}
    widest = max(filled.values(), default=0)
    # A title is narrower than the table. A header may lack one heading, as R's do.
    wide = [number for number, count in filled.items() if count >= min(widest, max(widest - 1, 3))]
    if not wide or wide[0] == max(rows):
        raise TidewoodError("{path} holds no rows below a header; check the file.", path=name)
    # Not blanked like other cells: "NA" is a fine code for a species.
    header = [" ".join(str("" if cell is None else cell).split()) for cell in raw[wide[0] - 1]]
    body = {n: row for n, row in rows.items() if n > wide[0] and row != rows[wide[0]]}
    for number, row in body.items():
        if any(row[len(header) :]):
            raise TidewoodError(
                "Row {row} of {path} has more cells than the header; name every column, and put "
                "quotes round cells that contain the separator.",
                row=number,
                path=name,
            )
    headings = [heading.casefold() for heading in header if heading]
    if repeated := [heading for heading in header if headings.count(heading.casefold()) > 1]:
        raise TidewoodError(
            "{path} has two columns called {name}; rename or remove one.",
            path=name,
            name=repeated[0],
        )
    columns = {
        heading: [row[index] if index < len(row) else "" for row in body.values()]
        for index, heading in enumerate(header)
        if heading
    }
    return Sheet(name, columns, list(body))
