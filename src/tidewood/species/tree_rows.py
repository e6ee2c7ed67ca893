"""What each row counts for, in a sheet with a row a tree or a row for each species of a plot."""

import re

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.sheet_points import COORDINATE_HEADINGS
from tidewood.sheets import Sheet, heading_key
from tidewood.species.locations import PLOT_HEADINGS

SPECIES_HEADINGS = (
    *("species", "speciesname", "speciescode", "scientificname", "taxon", "spp", "sp"),
    *("espece", "especie", "spesies"),
)
# These count trees in some sheets, and number them in others.
NUMBER_HEADINGS = ("n", "number")
COUNT_HEADINGS = (*NUMBER_HEADINGS, "count", "treecount", "stemcount", "trees", "stems")
AMOUNT_HEADINGS = (
    *("share", "proportion", "fraction", "percent", "percentage", "pct", "cover", "percentcover"),
    *("basalarea", "basalaream2", "basalareacm2", "ba", "abundance", "amount", *COUNT_HEADINGS),
)
STATUS_HEADINGS = (
    *("aliveordead", "livedead", "status", "treestatus", "condition", "state", "etat", "estado"),
)
DEAD = re.compile(
    r"^d$|死|(?<![a-z])(dead|snag|stump|mort[eoa]?|muert[oa]|mati|chết)(?![a-z])", re.IGNORECASE
)
# As in "alive, dead top".
ALIVE = re.compile(r"^(alive|live|living|not dead)(?![a-z])", re.IGNORECASE)
SUBPLOT_AREA_HEADINGS = ("subplotarea", "plotarea")
SUBPLOT_RADIUS_HEADINGS = ("subplotradius", "plotradius")
SUBPLOT_HEADINGS = SUBPLOT_AREA_HEADINGS + SUBPLOT_RADIUS_HEADINGS
# In the heading of an amount that the size of its subplot cannot change.
PER_AREA = re.compile(
    r"[/%]|(?<![a-z])ha(?![a-z])|percent|pct|densit|share|proportion|fraction", re.IGNORECASE
)


def dead_trees(sheet: Sheet) -> np.ndarray:
    status = sheet.find(STATUS_HEADINGS)
    cells = sheet.columns[status] if status else [""] * len(sheet.row_numbers)
    return np.array(
        [bool(DEAD.search(cell) and not ALIVE.match(cell)) for cell in cells], dtype=bool
    )


def row_amounts(
    sheet: Sheet, amount: str | None, diameter: str | None, plot_of: np.ndarray, repeats: bool
) -> tuple[np.ndarray, str]:
    """Each row's amount, and what it is. `repeats` if some plot has two rows of one species."""
    if amount:
        amount = sheet.column(amount)
    else:
        amount = _amount_column(sheet, COUNT_HEADINGS if diameter else AMOUNT_HEADINGS, repeats)
    amounts, factors = np.ones(len(plot_of)), []
    if amount:
        amounts, factors = sheet.amounts(amount), [amount]
    if diameter:
        column = sheet.column(diameter)
        amounts, factors = amounts * sheet.amounts(column) ** 2, [*factors, f"{column}²"]
    if not factors and not repeats:
        _refuse_unknown_amounts(sheet, plot_of)
    if not PER_AREA.search(amount or ""):
        amounts = amounts * _subplot_weights(sheet, plot_of)
    return amounts, " x ".join(factors) or "stems"


def _amount_column(sheet: Sheet, headings: tuple[str, ...], repeats: bool) -> str | None:
    found = [name for name in sheet.columns if heading_key(name) in headings]
    if len(found) > 1:
        raise TidewoodError(
            "Shares could come from several columns of {path} ({names}); name the amount column.",
            path=sheet.name,
            names=", ".join(found),
        )
    if found and repeats and heading_key(found[0]) in NUMBER_HEADINGS:
        raise TidewoodError(
            "The column {column} of {path} may count the trees or number them; name it as the "
            "amount column, or rename it to tag.",
            column=found[0],
            path=sheet.name,
        )
    return found[0] if found else None


def _refuse_unknown_amounts(sheet: Sheet, plot_of: np.ndarray) -> None:
    """With one row for each species of a plot, counting rows would make all shares equal."""
    known = {*PLOT_HEADINGS, *COORDINATE_HEADINGS, *SPECIES_HEADINGS, *SUBPLOT_HEADINGS}
    found = [
        name
        for name, cells in sheet.columns.items()
        if heading_key(name) not in known
        and sheet.numeric_part(name) > 0.5
        and _varies_within_plots(np.array(cells), plot_of)
    ]
    if found:
        raise TidewoodError(
            "{path} has one row for each species of a plot; name the column with its amount "
            "({names}).",
            path=sheet.name,
            names=", ".join(found),
        )


def _subplot_weights(sheet: Sheet, plot_of: np.ndarray) -> np.ndarray:
    """Small trees are often tallied on a smaller subplot, where each one stands for more."""
    column = sheet.find(SUBPLOT_HEADINGS)
    if column and sheet.numeric_part(column) > 0.5:
        sizes = sheet.numbers(column)
        given = sizes > 0
        if _varies_within_plots(sizes[given], plot_of[given]):
            feedback.info(
                "The plots have subplots of different sizes ({column}), so trees are counted per "
                "unit of area.",
                column=column,
            )
            power = 2 if heading_key(column) in SUBPLOT_RADIUS_HEADINGS else 1
            return 1 / np.where(given, sizes, np.nan) ** power
    return np.ones(len(plot_of))


def _varies_within_plots(values: np.ndarray, plot_of: np.ndarray) -> bool:
    return len(set(zip(plot_of, values, strict=True))) > len(set(plot_of))
