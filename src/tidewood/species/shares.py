"""The species shares of each plot, from a column a species or a row a tree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.sheets import Sheet, heading_key
from tidewood.species.locations import COORDINATE_HEADINGS, PLOT_HEADINGS, name_key, plot_names

SPECIES_HEADINGS = (
    *("species", "speciesname", "speciescode", "scientificname", "taxon", "spp", "sp"),
    *("espece", "especie", "spesies"),
)
AMOUNT_HEADINGS = (
    *("share", "proportion", "fraction", "percent", "percentage", "pct", "cover", "percentcover"),
    *("basalarea", "basalaream2", "basalareacm2", "ba"),
    *("count", "treecount", "stemcount", "n", "number", "trees", "stems", "abundance", "amount"),
)
STATUS_HEADINGS = ("aliveordead", "livedead", "status", "treestatus", "condition", "state")
DEAD = re.compile(r"\b(dead|snag|stump|morte?|muert[oa]|mort[oa]|mati)\b", re.IGNORECASE)
SUBPLOT_AREA_HEADINGS = ("subplotarea", "plotarea")
SUBPLOT_RADIUS_HEADINGS = ("subplotradius", "plotradius")
TOTALS = ("total", "totals", "sum", "mean", "average")
# A numeric column with one of these words in its heading describes the plot.
NOT_SPECIES = {
    *TOTALS,
    *("id", "fid", "objectid", "plot", "site", "transect", "zone", "year", "month", "day", "date"),
    *("elevation", "elev", "altitude", "height", "depth", "slope", "salinity", "ph", "dbh"),
    *("diameter", "radius", "shape", "gps", "accuracy", "ndvi", "lai", "agb", "biomass", "carbon"),
    *("canopy", "distance", "age", "dead", "area", "size", "tide", "temp", "time", "no", "nr"),
    *("ec", "tds", "soc", "toc", "alt", "hdop", "pdop", "wpt", "utm", "epsg", "row", "col"),
}
# A code (KO, ABGR_BA), an abbreviated or Latin binomial, a mangrove genus, or "sp1".
SPECIES_NAME = re.compile(
    r"([A-Z]{1,6}\d*|[A-Za-z][a-z]|[A-Za-z]\.[ _]?[a-z]+|(?i:\w+[ _]mangrove)"
    r"|[A-Z][a-z]+[ _][a-z]{2,}(a|um|us|is|ns|le|es|ii|on|ha)"
    r"|(?i:sp(ecies|p)?[ _.]?\w|(acanthus|aegiceras|avicennia|bruguiera|ceriops|conocarpus"
    r"|excoecaria|heritiera|kandelia|laguncularia|lumnitzera|nypa|rhizophora|sonneratia"
    r"|spartina|xylocarpus).*))([ _].*)?"
)
# How far from 1 or 100 rounding may take the sum of a plot's shares.
ROUNDING = 0.035
MOST_SPECIES = 100


@dataclass(frozen=True)
class Columns:
    """What the user says about a sheet. Whatever is left out is recognised by its heading."""

    plot: str | None = None
    # A column a species: their headings, which may hold the wildcard *.
    species: Sequence[str] = ()
    # A row a tree: the column that names its species, and what it is weighted by.
    species_name: str | None = None
    amount: str | None = None
    diameter: str | None = None
    include_dead: bool = False


@dataclass(frozen=True)
class Shares:
    plots: list[str]
    species: list[str]
    # (plot, species). Each row sums to 1, or to 0 if the plot is empty.
    values: np.ndarray
    # The column that they were worked out from, or "stems" or "columns".
    basis: str


def read_shares(sheet: Sheet, columns: Columns) -> Shares:
    names = plot_names(sheet, columns.plot)
    rows = np.array([name.casefold() not in TOTALS for name in names], dtype=bool)
    species = (
        sheet.column(columns.species_name) if columns.species_name else sheet.find(SPECIES_HEADINGS)
    )
    if species and not columns.species and not _only_names_the_dominant(sheet, columns, names):
        found = _from_tree_rows(sheet, columns, species, rows)
    else:
        found = _from_species_columns(sheet, columns, names, rows)
    totals = found.values.sum(axis=1, keepdims=True)
    values = found.values / np.where(totals > 0, totals, 1.0)
    return Shares(found.plots, found.species, values, found.basis)


def _only_names_the_dominant(sheet: Sheet, columns: Columns, names: list[str]) -> bool:
    """A sheet with a column a species may have a column called "species" as well."""
    if columns.species_name or len(_distinct(names)[0]) < len(names):
        return False
    return sum(bool(SPECIES_NAME.fullmatch(name)) for name in _candidates(sheet, columns)) > 1


def _from_species_columns(
    sheet: Sheet, columns: Columns, names: list[str], rows: np.ndarray
) -> Shares:
    plots = [name for name, kept in zip(names, rows, strict=True) if kept]
    _, members = _distinct(plots)
    if (repeats := np.bincount(members) > 1).any():
        raise TidewoodError(
            "{path} has several rows for plot {name}; give each plot its own name, or name the "
            "column of species if each row is a tree.",
            path=sheet.name,
            name=plots[np.flatnonzero(repeats[members])[0]],
        )
    species = _named_species(sheet, columns.species) or _recognised_species(sheet, columns, rows)
    _check_species_count(sheet, len(species))
    amounts = _amounts(sheet, species)[rows]
    if (odd := _not_whole(amounts)) is not None and odd.any():
        feedback.warn(
            "The shares of these plots do not add up as the others do, and were rescaled; check "
            "them for typing errors: {names}.",
            names=", ".join(np.array(plots)[odd]),
        )
    return Shares(plots, species, amounts, "columns")


def _named_species(sheet: Sheet, patterns: Sequence[str]) -> list[str]:
    species = []
    for pattern in patterns:
        matches = [
            name
            for name in sheet.columns
            if fnmatchcase(name.casefold(), pattern.casefold()) and not _words(name) & set(TOTALS)
        ]
        species += matches or [sheet.column(pattern)]
    return list(dict.fromkeys(species))


def _candidates(sheet: Sheet, columns: Columns) -> list[str]:
    """The columns of numbers that are not known to hold something other than a species."""
    taken = {*PLOT_HEADINGS, *COORDINATE_HEADINGS, *SPECIES_HEADINGS}
    taken.add(heading_key(columns.plot or ""))
    return [
        name
        for name in sheet.columns
        if heading_key(name) not in taken
        and not _words(name) & NOT_SPECIES
        # A species with a few numbers among marks such as "+" must be refused, not overlooked.
        and sheet.numeric_part(name) > (0 if SPECIES_NAME.fullmatch(name) else 0.5)
    ]


def _recognised_species(sheet: Sheet, columns: Columns, rows: np.ndarray) -> list[str]:
    candidates = _candidates(sheet, columns)
    named = [name for name in candidates if SPECIES_NAME.fullmatch(name)]
    misfits = {}
    for species in (candidates, named):
        if len(species) > 1:
            amounts = np.nan_to_num([sheet.numbers(name)[rows] for name in species]).T
            if _not_whole(amounts) is not None:
                totals = amounts.sum(axis=1)
                misfits[tuple(species)] = np.minimum(abs(totals - 1), abs(totals / 100 - 1)).sum()
    if misfits:
        return list(min(misfits, key=misfits.__getitem__))
    # Counts cannot be checked by their sum, so the headings must leave no doubt.
    stems = [name.rsplit("_", 1)[0] for name in named]
    measured_twice = len(set(stems)) < len(stems) and all(stem.isupper() for stem in stems)
    if len(candidates) < 2 or (named == candidates and not measured_twice):
        return candidates
    raise TidewoodError(
        "It is not clear which columns of {path} are species ({names}); list them, with a "
        "wildcard such as *_BA if that helps.",
        path=sheet.name,
        names=", ".join(candidates),
    )


def _from_tree_rows(sheet: Sheet, columns: Columns, species: str, rows: np.ndarray) -> Shares:
    plots, plot_of = _distinct(plot_names(sheet, columns.plot, required=True))
    amounts, basis = _tree_amounts(sheet, columns)
    counted = rows.copy()
    if (status := sheet.find(STATUS_HEADINGS)) and not columns.include_dead:
        dead = np.array([bool(DEAD.search(cell)) for cell in sheet.columns[status]])
        counted &= ~dead
        if dead.any():
            feedback.info("{count} dead trees are left out.", count=int(dead.sum()))
    amounts = amounts * _subplot_weights(sheet, plot_of)
    labels = np.array(sheet.columns[species])
    if (incomplete := counted & ((labels == "") | np.isnan(amounts))).any():
        feedback.warn(
            "{count} rows of {path} lack a species or an amount, and are left out; the first is "
            "row {row}.",
            count=int(incomplete.sum()),
            path=sheet.name,
            row=sheet.row_numbers[incomplete.argmax()],
        )
    counted &= ~incomplete
    names, species_of = _distinct(labels[counted].tolist())
    _check_species_count(sheet, len(names))
    table = np.zeros((len(plots), len(names)))
    np.add.at(table, (plot_of[counted], species_of), amounts[counted])
    order = sorted(range(len(names)), key=lambda index: names[index].casefold())
    kept = np.unique(plot_of[rows])
    return Shares([plots[i] for i in kept], [names[i] for i in order], table[kept][:, order], basis)


def _tree_amounts(sheet: Sheet, columns: Columns) -> tuple[np.ndarray, str]:
    if columns.diameter:
        column = sheet.column(columns.diameter)
        return _not_negative(sheet, column) ** 2, f"basal area from {column}"
    found = [name for name in sheet.columns if heading_key(name) in AMOUNT_HEADINGS]
    if columns.amount:
        found = [sheet.column(columns.amount)]
    if len(found) > 1:
        raise TidewoodError(
            "Shares could come from several columns of {path} ({names}); name the amount column.",
            path=sheet.name,
            names=", ".join(found),
        )
    if found:
        return _not_negative(sheet, found[0]), found[0]
    return np.ones(len(sheet.row_numbers)), "stems"


def _subplot_weights(sheet: Sheet, plot_of: np.ndarray) -> np.ndarray:
    """Small trees are often tallied on a smaller subplot, where each one stands for more."""
    column = sheet.find(SUBPLOT_AREA_HEADINGS + SUBPLOT_RADIUS_HEADINGS)
    if column and sheet.numeric_part(column) > 0.5:
        sizes = sheet.numbers(column)
        given = sizes > 0
        if len(set(zip(plot_of[given], sizes[given], strict=True))) > len(set(plot_of[given])):
            feedback.info(
                "The plots have subplots of different sizes ({column}), so trees are counted per "
                "unit of area.",
                column=column,
            )
            power = 2 if heading_key(column) in SUBPLOT_RADIUS_HEADINGS else 1
            return 1 / np.where(given, sizes, np.nan) ** power
    return np.ones(len(plot_of))


def _amounts(sheet: Sheet, species: Sequence[str]) -> np.ndarray:
    return np.nan_to_num(np.column_stack([_not_negative(sheet, name) for name in species]))


def _not_negative(sheet: Sheet, column: str) -> np.ndarray:
    values = sheet.numbers(column)
    if (values < 0).any():
        raise TidewoodError(
            "Row {row} of {path} has a negative amount under {column}; correct or empty that cell.",
            row=sheet.row_numbers[(values < 0).argmax()],
            path=sheet.name,
            column=column,
        )
    return values


def _not_whole(amounts: np.ndarray) -> np.ndarray | None:
    """If most rows sum to 1, or to 100, the rows that do not."""
    totals = amounts.sum(axis=1)
    for whole in (1, 100):
        odd = (totals > 0) & (np.abs(totals / whole - 1) > ROUNDING)
        if odd.sum() < np.count_nonzero(totals) / 4:
            return odd
    return None


def _check_species_count(sheet: Sheet, count: int) -> None:
    if count < 2:
        raise TidewoodError(
            "{path} does not hold two or more species; give a column a species, or a column "
            "called species, here or in a separate table of shares.",
            path=sheet.name,
        )
    if count > MOST_SPECIES:
        raise TidewoodError(
            "{path} holds {count} species, and the limit is {limit}; check the species columns, "
            "or group the rare species.",
            path=sheet.name,
            count=count,
            limit=MOST_SPECIES,
        )


def _distinct(names: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Each name once, as first spelled, and the place of every name in that list."""
    places: dict[str, int] = {}
    members = np.array([places.setdefault(name_key(n), len(places)) for n in names], dtype=int)
    return [names[first] for first in np.unique(members, return_index=True)[1]], members


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", heading.casefold()))
