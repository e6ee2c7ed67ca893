"""Tables as CSV or XLSX that open properly in Excel and QGIS, with users' text kept as text."""

import csv
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tidewood.errors import TidewoodError

DECIMALS = 6
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
WIDEST_COLUMN = 50

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers, or None or NaN for empty ones."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    # How a page shows a column's numbers: column -> format specification, such as ".1%".
    formats: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        records: Sequence[Mapping[str, Any]],
        caption: str = "",
        formats: Mapping[str, str] | None = None,
    ) -> "Table":
        columns = list(dict.fromkeys(key for record in records for key in record))
        rows = [[record.get(column) for column in columns] for record in records]
        return cls(columns, rows, caption, formats or {})


def check_table_name(path: str | Path | None) -> None:
    """Call this before long work, so that a wrong name does not waste it."""
    if path and Path(path).suffix.lower() not in (".csv", ".xlsx"):
        raise TidewoodError(
            "Tables are written as CSV or Excel files; give {name} the extension .csv or .xlsx.",
            name=Path(path).name,
        )


def write_table(path: Path, table: Table, decimal_comma: bool = False) -> None:
    """`decimal_comma` gives the CSV that Excel expects in French or Spanish: `1,5;2,5`."""
    check_table_name(path)
    rows = [[plain_cell(cell) for cell in row] for row in [table.columns, *table.rows]]
    if path.suffix.lower() == ".csv":
        _write_csv(path, rows, decimal_comma)
    else:
        _write_xlsx(path, rows)


def plain_cell(cell: object) -> Cell:
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if isinstance(cell, numbers.Real):
        return float(cell) if math.isfinite(cell) else None
    return None if cell is None else str(cell)


def _write_csv(path: Path, rows: list[list[Cell]], decimal_comma: bool) -> None:
    def text(cell: Cell) -> Cell:
        if isinstance(cell, float):
            digits = str(round(cell, DECIMALS) + 0.0)  # Adding zero turns -0.0 into 0.0.
            return digits.replace(".", ",") if decimal_comma else digits
        if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS):
            return "'" + cell
        return cell

    # Without the byte order mark, Excel reads "Jambelí" in the system's code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";" if decimal_comma else ",")
        writer.writerows([text(cell) for cell in row] for row in rows)
    # QGIS takes the column types from this sidecar, and so keeps a zone named 007 as it is.
    types = [_field_type(column[1:]) for column in zip(*rows, strict=True)]
    path.with_suffix(".csvt").write_text(",".join(types) + "\n", encoding="utf-8")


def _field_type(cells: Sequence[Cell]) -> str:
    kinds = {type(cell) for cell in cells}
    return "String" if str in kinds else "Integer64" if kinds == {int} else "Real"


def _write_xlsx(path: Path, rows: list[list[Cell]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Tidewood")
    sheet.freeze_panes = "A2"
    for number, column in enumerate(zip(*rows, strict=True), start=1):
        longest = max(len(cell) if isinstance(cell, str) else 12 for cell in column)
        sheet.column_dimensions[get_column_letter(number)].width = min(longest + 2, WIDEST_COLUMN)

    def stored(cell: Cell) -> object:
        if not isinstance(cell, str):
            return round(cell, DECIMALS) if isinstance(cell, float) else cell
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", cell))
        text.data_type = "s"  # openpyxl would store "=..." as a formula.
        return text

    for row in rows:
        sheet.append([stored(cell) for cell in row])
    book.save(path)
