"""Which cells a model learns from and which it is scored on, decided by place on the ground."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from pyproj import Transformer
from rasterio.windows import Window
from scipy.spatial import KDTree

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.rasters import NOT_OBSERVED
from tidewood.training.cells import CELL, Cells
from tidewood.training.classes import tidy
from tidewood.training.inputs import TrainingData
from tidewood.training.labels import PolygonLabels, find_field
from tidewood.training.recipe import Recipe
from tidewood.vectors import VectorSource, read_polygons

BLOCKS_PER_FOLD = 4
SITE_FIELDS = ("site", "site_name", "name", "nom")
# The share of the training ground that early stopping and the plateau schedule watch is 1 in this.
WATCHED_ONE_IN = 6
NO_SITE = -1
# Each site is a whole training run.
MOST_SITES = 50
PHOTOGRAPH_SPACING_METRES = 1e8


@dataclass(frozen=True)
class Fold:
    name: str
    training: np.ndarray
    held_out: np.ndarray


def make_folds(cells: Cells, recipe: Recipe, data: TrainingData) -> list[Fold]:
    if recipe.validation == "none":
        return []
    if recipe.validation == "sites":
        names, groups = _sites(cells, data)
    else:
        names = [f"fold {number + 1}" for number in range(recipe.folds)]
        groups = _blocks(cells, cells.labelled, recipe.folds, recipe)
    folds = [
        _fold(cells, name, cells.labelled & (groups != NO_SITE), groups == number)
        for number, name in enumerate(names)
    ]
    if recipe.validation == "blocks":
        # The last fold is the least likely to hold a rare class's only block.
        folds = [Fold("held-out blocks", folds[-1].training, folds[-1].held_out)]
    for fold in folds:
        _check_fold(cells, fold)
    scored = np.any([cells.counts[fold.held_out].any(axis=0) for fold in folds], axis=0)
    if unscored := list(compress(cells.classes[1:], ~scored[1:])):
        feedback.warn(
            "No label of {classes} was held out, so the scores say nothing about them; label each "
            "class in more places.",
            classes=", ".join(unscored),
        )
    return folds


def watched_fold(cells: Cells, training: np.ndarray, recipe: Recipe) -> Fold:
    """Split training ground again, so that no choice in a run depends on what it is scored on."""
    groups = _blocks(cells, training, WATCHED_ONE_IN, recipe)
    fold = _fold(cells, "watched blocks", training, groups == WATCHED_ONE_IN - 1)
    _check_fold(cells, fold)
    return fold


def _fold(cells: Cells, name: str, usable: np.ndarray, chosen: np.ndarray) -> Fold:
    held_out = usable & chosen
    training = usable & ~chosen
    # Where images overlap, held-out ground must not come back in through another of them.
    if len(cells.grids) > 1:
        centres, images = _centres(cells), cells.places[:, 0]
        close = KDTree(centres[held_out]).sparse_distance_matrix(
            KDTree(centres), 0.95 * CELL * cells.pixel_size, p=np.inf, output_type="ndarray"
        )
        training[close["j"][images[held_out][close["i"]] != images[close["j"]]]] = False
    return Fold(name, training, held_out)


def _blocks(cells: Cells, usable: np.ndarray, folds: int, recipe: Recipe) -> np.ndarray:
    """Each cell's fold: square blocks, as large as still gives each fold a few of them."""
    centres, cell_metres = _centres(cells)[usable], CELL * cells.pixel_size
    sides = [cell_metres * count for count in (64, 48, 32, 24, 16, 12, 8, 6, 5, 4, 3, 2, 1)]
    for side in [recipe.block_size] if recipe.block_size else sides:
        _, blocks = np.unique(centres // side, axis=0, return_inverse=True)
        if blocks.max() + 1 >= BLOCKS_PER_FOLD * folds:
            break
    if blocks.max() + 1 < folds:
        raise TidewoodError(
            "The labels fill only {blocks} blocks of {side} m, too few to hold some out; label "
            "more ground, or pass --validation none.",
            blocks=int(blocks.max()) + 1,
            side=f"{side:.4g}",
        )
    shares = np.zeros((blocks.max() + 1, len(cells.classes)))
    np.add.at(shares, blocks, cells.counts[usable] / cells.counts[usable].sum(axis=0).clip(1))
    # Largest first, each to the fold that has least of its classes, so that folds are alike.
    jitter = np.random.default_rng(recipe.seed).uniform(0.8, 1, len(shares))
    filled, fold_of_block = np.zeros((folds, shares.shape[1])), np.zeros(len(shares), int)
    for block in np.argsort(-shares.max(axis=1) * jitter):
        fold_of_block[block] = np.argmin(filled @ shares[block] + 1e-9 * filled.sum(axis=1))
        filled[fold_of_block[block]] += shares[block]
    groups = np.full(len(usable), folds)
    groups[usable] = fold_of_block[blocks]
    return groups


def _centres(cells: Cells) -> np.ndarray:
    """Metres east and south of the first image's corner. Photographs are placed far apart."""
    centres = (cells.places[:, :0:-1] + 0.5) * CELL
    first = cells.grids[0]
    longitude, latitude = Transformer.from_crs(first.crs, 4326, always_xy=True).transform(
        *first.transform @ (0, 0)
    )
    local = f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +datum=WGS84 +axis=esu"
    to_local = {
        crs: Transformer.from_crs(crs, local, always_xy=True)
        for crs in {g.crs for g in cells.grids}
    }
    for image, grid in enumerate(cells.grids):
        own = cells.places[:, 0] == image
        if cells.located[image]:
            east, south = to_local[grid.crs].transform(*grid.transform @ tuple(centres[own].T))
            centres[own] = np.column_stack([east, south])
        else:
            centres[own] = centres[own] * cells.pixel_size + image * PHOTOGRAPH_SPACING_METRES
    return centres


def _sites(cells: Cells, data: TrainingData) -> tuple[list[str], np.ndarray]:
    """The sites that have labels, and for each cell the site with most of its labelled pixels."""
    if not data.sites:
        raise TidewoodError("Leaving one site out needs site polygons; give them as --sites.")
    source = VectorSource.parse(data.sites)
    layers = {crs: read_polygons(source, crs) for crs in {grid.crs for grid in cells.grids}}
    features = next(iter(layers.values()))
    field = find_field(source, features, data.site_field, SITE_FIELDS)
    labels = [tidy(label) for label in features[field]] if field else [""] * len(features)
    labels = [label or f"site {number}" for number, label in enumerate(labels, 1)]
    _, firsts, codes = np.unique(np.char.lower(labels), return_index=True, return_inverse=True)
    sites = {
        crs: PolygonLabels(layer.geometry.to_numpy(), (codes + 1).tolist())
        for crs, layer in layers.items()
    }
    groups = np.full(len(cells.places), NO_SITE)
    for number in np.flatnonzero(cells.labelled).tolist():
        image, row, column = cells.places[number]
        grid = cells.grids[image]
        drawn = sites[grid.crs].read(grid.crop(Window(column * CELL, row * CELL, CELL, CELL)))
        inside = drawn[(cells.file.read(number)[1] != NOT_OBSERVED) & (drawn > 0)]
        if inside.size:
            groups[number] = np.bincount(inside).argmax() - 1
    found = np.unique(groups[groups != NO_SITE])
    if len(found) < 2:
        raise TidewoodError(
            "Leaving one site out needs labels in two sites or more, and {path} has {count}; add "
            "sites, check the site field, or validate on blocks.",
            path=source,
            count=len(found),
        )
    if len(found) > MOST_SITES:
        raise TidewoodError(
            "{path} has {count} sites, and each would take a training run; give a site field that "
            "groups them into {most} at most.",
            path=source,
            count=len(found),
            most=MOST_SITES,
        )
    if cells.counts[groups == NO_SITE].any():
        feedback.warn("Some labels lie in no site, so only the final model learns from them.")
    renumbered = np.where(groups == NO_SITE, NO_SITE, np.searchsorted(found, groups))
    return [labels[firsts[code]] for code in found], renumbered


def _check_fold(cells: Cells, fold: Fold) -> None:
    learnt, scored = (cells.counts[part].any(axis=0) for part in (fold.training, fold.held_out))
    if learnt.sum() < 2:
        raise TidewoodError(
            "Without {fold}, fewer than two classes are left to learn from; label each class in "
            "several places, or pass --validation none.",
            fold=fold.name,
        )
    if unseen := list(compress(cells.classes, scored > learnt)):
        feedback.warn(
            "All labels of {classes} lie in {fold}, where they will score 0.",
            classes=", ".join(unseen),
            fold=fold.name,
        )
