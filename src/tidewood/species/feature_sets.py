"""The combinations of sensors that the paper compares, as far as a raster has them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from tidewood.errors import TidewoodError
from tidewood.species import optical, polarimetry
from tidewood.species.radar import SENTINEL1_FEATURES

GROUPS = {
    "s2": optical.BANDS,
    "vis": tuple(optical.INDICES),
    "s1": SENTINEL1_FEATURES,
    "quad4": polarimetry.CHANNELS,
    "quad": polarimetry.CHANNELS + polarimetry.DECOMPOSITIONS,
}
COMPARED = ("S2", "S2+VIs", "S1+S2+VIs", "S2+VIs+Quad4", "S2+VIs+Quad", "S1+S2+VIs+Quad")


def choose_features(terms: str, bands: Sequence[str]) -> list[int]:
    """The bands that `terms` names: groups, or band names with wildcards, joined by + or commas."""
    chosen: set[int] = set()
    for term in filter(None, map(str.strip, terms.replace(",", "+").split("+"))):
        found = _matches(term, bands)
        if not found:
            raise TidewoodError(
                "The raster has no feature called {term}; choose among S2, VIs, S1, Quad4, Quad "
                "and its bands ({bands}).",
                term=term,
                bands=", ".join(bands),
            )
        chosen.update(found)
    return sorted(chosen) or list(range(len(bands)))


def feature_sets(bands: Sequence[str]) -> dict[str, list[int]]:
    sets = {
        name: choose_features(name, bands)
        for name in COMPARED
        if all(_matches(term, bands) for term in name.split("+"))
    }
    if (everything := list(range(len(bands)))) not in sets.values():
        sets["all bands"] = everything
    return sets


def _matches(term: str, bands: Sequence[str]) -> list[int]:
    patterns = GROUPS.get(term.casefold(), [term])
    return [
        index
        for index, band in enumerate(bands)
        if any(fnmatchcase(band.casefold(), pattern.casefold()) for pattern in patterns)
    ]
