"""Tell the columns that hold a species from those that describe the plot."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from tidewood.errors import TidewoodError
from tidewood.sheet_points import COORDINATE_HEADINGS
from tidewood.sheets import Sheet, heading_key
from tidewood.species.locations import PLOT_HEADINGS, TOTALS
from tidewood.species.tree_rows import AMOUNT_HEADINGS, SPECIES_HEADINGS

# A numeric column with one of these words in its heading describes the plot.
NOT_SPECIES = {
    *TOTALS,
    *("id", "fid", "objectid", "plot", "site", "transect", "zone", "year", "month", "day", "date"),
    *("elevation", "elev", "altitude", "height", "depth", "slope", "salinity", "ph", "dbh"),
    *("diameter", "radius", "shape", "gps", "accuracy", "ndvi", "lai", "agb", "biomass", "carbon"),
    *("canopy", "distance", "age", "dead", "area", "size", "tide", "temp", "time", "no", "nr"),
    *("ec", "tds", "soc", "toc", "hdop", "pdop", "wpt", "utm", "epsg", "row", "col", "wgs"),
    *("lat", "lon", "long", "latitude", "longitude", "easting", "northing", "coord"),
}
# These look like codes of species, and may be, but are more often measurements of the plot.
DOUBTFUL = {*AMOUNT_HEADINGS, "alt", "altm", "ele", "h", "ht", "cc", "sal", "dens", "density"}
# In capitals, these soil measurements may also be codes, as for Phoenix.
SOIL_OR_CODE = ("PH", "EC")
DOUBTFUL |= set(map(str.casefold, SOIL_OR_CODE))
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


def listed_species(sheet: Sheet, patterns: Sequence[str]) -> list[str]:
    species = []
    for pattern in patterns:
        matches = [
            name for name in sheet.columns if fnmatchcase(name.casefold(), pattern.casefold())
        ]
        # A pivot table calls every column "Sum of ...".
        species += [n for n in matches if not is_total(n)] or matches or [sheet.column(pattern)]
    return list(dict.fromkeys(species))


def recognised_species(sheet: Sheet, plot_column: str | None) -> list[str]:
    """Judged by the headings, and by what the numbers add up to."""
    amounts = {name: np.nan_to_num(sheet.numbers(name)) for name in _candidates(sheet, plot_column)}
    # A total is known by its values too, in any language.
    half = sum(amounts.values()) / 2
    candidates = [
        name
        for name, values in amounts.items()
        if len(amounts) < 3 or not np.allclose(values, half, rtol=0.01)
    ]
    named = [name for name in candidates if _looks_like_a_species(name)]
    misfits = {}
    for species in (candidates, named):
        totals = np.sum([amounts[name] for name in species], axis=0)
        if len(species) > 1 and not_whole(totals) is not None:
            misfits[tuple(species)] = np.minimum(abs(totals - 1), abs(totals / 100 - 1)).sum()
    if misfits:
        return list(min(misfits, key=misfits.__getitem__))
    # Counts cannot be checked by their sum, so the headings must leave no doubt.
    if len(candidates) < 2 or (named == candidates and not _measured_twice(named)):
        return candidates
    raise TidewoodError(
        "It is not clear which columns of {path} are species ({names}); list them, with a "
        "wildcard such as *_BA if that helps.",
        path=sheet.name,
        names=", ".join(candidates),
    )


def has_species_columns(sheet: Sheet, plot_column: str | None) -> bool:
    return sum(map(_looks_like_a_species, _candidates(sheet, plot_column))) > 1


def is_total(label: str) -> bool:
    return bool(_words(label) & TOTALS)


def not_whole(totals: np.ndarray) -> np.ndarray | None:
    """If most plots sum to 1, or to 100, the plots that do not."""
    for whole in (1, 100):
        odd = (totals > 0) & (np.abs(totals / whole - 1) > ROUNDING)
        if odd.sum() < np.count_nonzero(totals) / 4:
            return odd
    return None


def _candidates(sheet: Sheet, plot_column: str | None) -> list[str]:
    """The columns of numbers that are not known to hold something other than a species."""
    taken = {*PLOT_HEADINGS, *COORDINATE_HEADINGS, *SPECIES_HEADINGS}
    names = plot_column and sheet.column(plot_column)
    return [
        name
        for name in sheet.columns
        if name != names
        and heading_key(name) not in taken
        and (name in SOIL_OR_CODE or not _words(name) & NOT_SPECIES)
        # A species with a few numbers among marks such as "+" must be refused, not overlooked.
        and sheet.numeric_part(name) > (0 if SPECIES_NAME.fullmatch(name) else 0.5)
    ]


def _looks_like_a_species(heading: str) -> bool:
    return bool(SPECIES_NAME.fullmatch(heading)) and heading_key(heading) not in DOUBTFUL


def _measured_twice(headings: list[str]) -> bool:
    """As in KO_BA and KO_TD. "Avicennia alba" and "Avicennia marina" share only their genus."""
    parts = [heading.replace("_", " ").rpartition(" ") for heading in headings]
    stems = [stem for stem, _, _ in parts if stem]
    measures = {measure for stem, _, measure in parts if stem}
    distinct = set(stems)
    are_codes = all(re.fullmatch("[A-Z]{2,}", stem) for stem in stems)
    has_every_pair = len(distinct) * len(measures) == len(stems)
    return 1 < len(distinct) < len(stems) and (are_codes or has_every_pair)


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", heading.casefold()))
