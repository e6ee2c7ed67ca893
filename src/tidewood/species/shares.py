"""The species shares of each plot, from a column a species or a row a tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.sheets import Sheet
from tidewood.species.locations import PLOT_HEADINGS, name_key, plot_names, without_totals
from tidewood.species.species_columns import (
    has_species_columns,
    is_total,
    listed_species,
    not_whole,
    recognised_species,
)
from tidewood.species.tree_rows import SPECIES_HEADINGS, dead_trees, row_amounts

MOST_SPECIES = 100
FROM_COLUMNS = "columns"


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
    # The columns that they were worked out from, or "stems" or `FROM_COLUMNS`.
    basis: str


def read_shares(sheet: Sheet, columns: Columns) -> Shares:
    sheet = without_totals(sheet, columns.plot)
    names = plot_names(sheet, columns.plot)
    if species := _column_of_species(sheet, columns, names):
        found = _from_tree_rows(sheet, columns, species)
    else:
        found = _from_species_columns(sheet, columns, names)
    totals = found.values.sum(axis=1, keepdims=True)
    return replace(found, values=found.values / np.where(totals > 0, totals, 1.0))


def _column_of_species(sheet: Sheet, columns: Columns, names: list[str]) -> str | None:
    """None for a sheet with a column a species."""
    said_to_hold_trees = columns.species_name or columns.amount or columns.diameter
    found = (
        sheet.column(columns.species_name) if columns.species_name else sheet.find(SPECIES_HEADINGS)
    )
    if said_to_hold_trees and (columns.species or not found):
        raise TidewoodError(
            "The columns of species names, amounts and diameters are for a sheet with a row a "
            "tree; name the one with each tree's species in {path}, and list no species columns.",
            path=sheet.name,
        )
    if columns.species or not found:
        return None
    # A sheet with a row a plot may name the dominant species beside the columns of all.
    has_a_row_a_plot = not said_to_hold_trees and len(_distinct(names)[0]) == len(names)
    return None if has_a_row_a_plot and has_species_columns(sheet, columns.plot) else found


def _from_species_columns(sheet: Sheet, columns: Columns, plots: list[str]) -> Shares:
    _, members = _distinct(plots)
    if (repeats := np.bincount(members) > 1).any():
        raise TidewoodError(
            "{path} has several rows for plot {name}; give each plot its own name, or name the "
            "column of species if each row is a tree.",
            path=sheet.name,
            name=plots[np.flatnonzero(repeats[members])[0]],
        )
    species = listed_species(sheet, columns.species) or recognised_species(sheet, columns.plot)
    _check_species_count(sheet, len(species))
    amounts = np.nan_to_num(np.column_stack([sheet.amounts(name) for name in species]))
    if (odd := not_whole(amounts.sum(axis=1))) is not None and odd.any():
        feedback.warn(
            "The shares of these plots do not add up as the others do, and were rescaled; check "
            "them for typing errors: {names}.",
            names=", ".join(np.array(plots)[odd]),
        )
    return Shares(plots, species, amounts, FROM_COLUMNS)


def _from_tree_rows(sheet: Sheet, columns: Columns, species: str) -> Shares:
    sheet = sheet.only([not is_total(label) for label in sheet.columns[species]])
    plots, plot_of = _distinct(plot_names(sheet, columns.plot, required=True))
    if len(plots) == len(plot_of) and not columns.plot:
        _refuse_trees_as_plots(sheet)
    labels = np.array(sheet.columns[species])
    pairs = [(p, name_key(s)) for p, s in zip(plot_of, labels, strict=True) if s]
    repeats = len(set(pairs)) < len(pairs)
    amounts, basis = row_amounts(sheet, columns.amount, columns.diameter, plot_of, repeats)
    counted = np.ones(len(labels), bool)
    if not columns.include_dead and (dead := dead_trees(sheet)).any():
        counted &= ~dead
        feedback.info("{count} dead trees are left out.", count=int(dead.sum()))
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
    if basis == "stems":
        feedback.info("Shares are of stems; name the diameter column for shares of basal area.")
    else:
        feedback.info("Shares are worked out from {columns}.", columns=basis)
    return Shares(plots, [names[i] for i in order], table[:, order], basis)


def _refuse_trees_as_plots(sheet: Sheet) -> None:
    """The names never repeat. If those of another column do, the first may number the trees."""
    names = dict.fromkeys(filter(None, (sheet.find([key]) for key in PLOT_HEADINGS)))
    if any(len(set(sheet.columns[name])) < len(sheet.row_numbers) for name in names):
        raise TidewoodError(
            "Several columns of {path} could name the plots ({names}); name the right one.",
            path=sheet.name,
            names=", ".join(names),
        )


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
