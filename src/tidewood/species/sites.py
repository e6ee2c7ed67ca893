"""Test sites for the rank-order test: places known only by the order of their species."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import Scene
from tidewood.sheets import heading_key, read_sheet
from tidewood.species.locations import plot_names, shapes_in_pixels, without_totals
from tidewood.species.measures import Ranking
from tidewood.species.plots import Plots, cover, reading_order
from tidewood.vectors import VectorSource

RANKING_HEADINGS = ("community", "ranking", "order", "class", "species", "label")


@dataclass(frozen=True)
class Sites:
    """Each observed pixel of a site is one sample."""

    rankings: list[Ranking]
    features: np.ndarray


def read_sites(
    source: VectorSource, column: str | None, crs: str | None, scene: Scene, plots: Plots
) -> Sites:
    sheet = without_totals(read_sheet(source), None)
    found = sheet.column(column) if column else sheet.find(RANKING_HEADINGS)
    if found is None:
        raise TidewoodError(
            'No column of {path} is recognised as the order of species, such as "KO > AC"; name '
            "that column.",
            path=sheet.name,
        )
    if not all(labelled := list(map(bool, sheet.columns[found]))):
        feedback.warn(
            "Test sites with no class are left out: {count}.", count=labelled.count(False)
        )
        sheet = sheet.only(labelled)
    orders = [parse_ranking(c, plots.species, plots.species_columns) for c in sheet.columns[found]]
    shapes = shapes_in_pixels(sheet, scene.grid, crs)
    names = plot_names(sheet, None)
    training = shapely.STRtree(plots.shapes)
    rankings: list[Ranking] = []
    features, unused = [], []
    for index in reading_order(shapes):
        samples = _separate_pixels(scene, shapes[index], training)
        features.append(samples)
        rankings += [orders[index]] * len(samples)
        if not len(samples):
            unused.append(index)
    if unused:
        feedback.warn(
            "Test sites left out, off the image, under cloud or on a training plot: {names}.",
            names=", ".join(names[index] for index in sorted(unused)),
        )
    if not rankings:
        raise TidewoodError(
            "No test site in {path} can be used; choose observed sites away from the plots.",
            path=sheet.name,
        )
    return Sites(rankings, np.concatenate(features))


def parse_ranking(text: str, species: list[str], numbered: Sequence[str]) -> Ranking:
    """Read "KO > AC", "KO-AC", or the paper's "2-3", which counts `numbered` from 1."""
    places = {str(n): species.index(name) for n, name in enumerate(numbered, 1) if name in species}
    for key in (heading_key, str.casefold):
        keys = list(map(key, species))
        places |= {name: place for place, name in enumerate(keys) if keys.count(name) == 1}
    for separator in (">", "[>,;/+-]"):
        parts = [part.strip() for part in re.split(separator, text.casefold())]
        if set(parts) <= set(places) and len({places[part] for part in parts}) == len(parts):
            return tuple(places[part] for part in parts)
    raise TidewoodError(
        "The test site's class \"{text}\" is not an order of the plots' species ({species}); write "
        'it like "{example}".',
        text=text,
        species=", ".join(species),
        example=" > ".join(species[:2]),
    )


def _separate_pixels(
    scene: Scene, shape: shapely.Geometry | None, training: shapely.STRtree
) -> np.ndarray:
    """The features of the pixels that are mostly in the site, and that no plot touches."""
    under = None if shape is None else cover(scene, shape)
    if under is None or not len(under.weights):
        return np.empty((0, len(scene.bands)))
    # A site smaller than a pixel is represented by the pixel that holds most of it.
    kept = under.weights >= under.weights.max() / 2
    inner = shapely.box(*(under.pixels + 1e-6).T, *(under.pixels + 1 - 1e-6).T)
    kept[training.query(inner, predicate="intersects")[0]] = False
    return under.features[kept]
