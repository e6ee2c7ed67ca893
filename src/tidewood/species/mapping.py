"""From features and a species model to rasters of shares, classes and doubt, and their hectares."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.io import DatasetWriter

from tidewood import feedback
from tidewood.cores import available_cores
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, Scene
from tidewood.inference.card import ModelCard
from tidewood.inference.model import Model, open_model
from tidewood.inference.runtime import open_runtime
from tidewood.inference.tiling import Block
from tidewood.measure.area import pixel_hectares
from tidewood.measure.maps import MapSource, open_map
from tidewood.measure.tables import check_table_name, write_table
from tidewood.outputs import staged_outputs
from tidewood.rasters import (
    NOT_OBSERVED,
    OTHER,
    OTHER_COLOUR,
    MapClass,
    class_raster,
    float_raster,
)
from tidewood.species.communities import Communities
from tidewood.species.extent import Extent
from tidewood.species.feature_raster import has_small_blocks, open_features
from tidewood.species.hectares import Hectares
from tidewood.species.prediction import UNCERTAINTY_BANDS, SpeciesTiler
from tidewood.species.threads import using_threads
from tidewood.species.weaknesses import warn_of_weaknesses
from tidewood.vectors import VectorSource

FLAGS = (MapClass(0, "like the plots", OTHER_COLOUR), MapClass(1, "unlike any plot", "#d55e00"))
# Pixels that differ by more than this factor from the fitted ones mix the stands differently.
PIXEL_SIZE_FACTOR = 1.5


@dataclass(frozen=True)
class SpeciesOutputs:
    probability: Path
    dominant: Path | None = None
    community: Path | None = None
    uncertainty: Path | None = None
    outside: Path | None = None
    table: Path | None = None


@dataclass(frozen=True)
class SpeciesSettings:
    model: str | Path
    extent: MapSource | None = None
    # Names or values; needed if the extent has more classes than one beside 0.
    extent_classes: Sequence[str] = ()
    area: VectorSource | None = None
    threads: int | None = None
    decimal_comma: bool = False


def map_species(
    source: ImageSource, outputs: SpeciesOutputs, settings: SpeciesSettings
) -> dict[str, Any]:
    model = _open_species_model(settings.model)
    card = model.card
    check_table_name(outputs.table)
    if settings.extent_classes and not settings.extent:
        raise TidewoodError("Classes of an extent map were named; give that map too.")
    with ExitStack() as stack:
        stack.enter_context(using_threads(settings.threads))
        scene = stack.enter_context(open_features(source, card.bands))
        warn_of_weaknesses(card)
        _warn_of_pixel_size(card, scene.grid)
        extent = None
        if settings.extent:
            extent_map = stack.enter_context(open_map(settings.extent))
            extent = Extent(extent_map, settings.extent_classes, scene.grid)
        inputs = [*scene.files, model.path, settings.area.path if settings.area else None]
        staging = stack.enter_context(staged_outputs([*inputs, *(extent.files if extent else [])]))
        staged = SpeciesOutputs(**{k: v and staging.path(v) for k, v in vars(outputs).items()})
        tiler = SpeciesTiler(scene, card, settings.area, extent, has_small_blocks(source))
        writer = _Writer(card, scene.grid, extent, tiler)
        writer.open(staged, _provenance(scene, model, settings), tiler.card.tile_size, stack)
        # Reading and writing are most of the work, so they keep half the cores.
        runtime = open_runtime(model, "cpu", max(1, (settings.threads or available_cores()) // 2))
        for block in tiler.blocks(runtime):
            writer.write(block)
        hectares = writer.finish()
        if staged.table:
            write_table(staged.table, hectares.table(), settings.decimal_comma)
    hectares.warn(has_extent=extent is not None)
    return hectares.result() | {"outputs": {k: v and str(v) for k, v in vars(outputs).items()}}


class _Writer:
    """Writes each block to the rasters that were asked for, and counts its hectares."""

    def __init__(
        self, card: ModelCard, grid: Grid, extent: Extent | None, tiler: SpeciesTiler
    ) -> None:
        self._species, self._grid, self._extent = card.classes, grid, extent
        self._communities = Communities(card.classes, card.statistics["mean_shares"])
        self._hectares = Hectares(card, self._communities)
        self._rasters: dict[str, DatasetWriter] = {}
        self._tiler = tiler

    def open(
        self, paths: SpeciesOutputs, record: dict[str, Any], block: int, stack: ExitStack
    ) -> None:
        kinds: dict[str, tuple[Any, Sequence[object]]] = {
            "probability": (float_raster, self._species),
            "dominant": (class_raster, self._communities.species),
            "community": (class_raster, self._communities.classes),
            "uncertainty": (float_raster, UNCERTAINTY_BANDS),
            "outside": (class_raster, FLAGS),
        }
        for name, (create, names) in kinds.items():
            if path := getattr(paths, name):
                raster = create(path, self._grid, names, record, block)
                self._rasters[name] = stack.enter_context(raster)

    def write(self, block: Block) -> None:
        window, mapped = block.window, block.valid
        shares, uncertainty = np.split(block.probabilities, [len(self._species)])
        areas = pixel_hectares(self._grid, window)
        other = np.zeros_like(mapped)
        if self._extent:
            stands, other = self._extent.read(window)
            mapped = mapped & stands
        if (inside := self._tiler.in_area(window)) is not None:
            other, areas = other & inside, areas * inside
        dominant, community = self._communities.classify(shares)
        outside = uncertainty[UNCERTAINTY_BANDS.index("dissimilarity")] > 1
        if mapped.any():
            self._hectares.add(areas * mapped, shares, outside, community)
        self._hectares.unobserved += float(areas[~(mapped | other)].sum())

        unmapped = np.where(other, np.uint8(OTHER), np.uint8(NOT_OBSERVED))
        layers: dict[str, tuple[np.ndarray, np.ndarray | float]] = {
            "probability": (shares, np.nan),
            "dominant": (dominant[None], unmapped),
            "community": (community[None], unmapped),
            "uncertainty": (uncertainty, np.nan),
            "outside": (outside[None].view(np.uint8), NOT_OBSERVED),
        }
        for name, raster in self._rasters.items():
            values, fill = layers[name]
            raster.write(values if mapped.all() else np.where(mapped, values, fill), window=window)

    def finish(self) -> Hectares:
        if not self._hectares.expected.any():
            raise TidewoodError(
                "No pixel can be mapped; check that the features are observed inside the extent "
                "map and the area of interest, and that all are of one place."
            )
        if self._tiler.area:
            self._hectares.unobserved += self._tiler.area.off_image_hectares
        elif self._extent:
            self._hectares.add_beyond_edge(self._extent.hectares_beyond())
        return self._hectares


def _open_species_model(path: str | Path) -> Model:
    model = open_model(path)
    if model.card.kind != "distribution":
        raise TidewoodError(
            "{path} is a segmentation model; choose one that Fit species probability model wrote "
            "(tidewood species fit).",
            path=model.path,
        )
    return model


def _warn_of_pixel_size(card: ModelCard, grid: Grid) -> None:
    size, fitted = math.sqrt(math.prod(grid.ground_pixel_size())), card.training["pixel_size"]
    if not 1 / PIXEL_SIZE_FACTOR < size / fitted < PIXEL_SIZE_FACTOR:
        feedback.warn(
            "The model was fitted on {fitted:.3g} m pixels and these are {size:.3g} m, so its "
            "scores do not hold here.",
            fitted=fitted,
            size=size,
        )


def _provenance(scene: Scene, model: Model, settings: SpeciesSettings) -> dict[str, Any]:
    card = {name: value for name, value in vars(model.card).items() if name != "statistics"}
    return {
        "model": {"name": model.card.name, "sha256": model.sha256, "card": card},
        "inputs": [scene.description],
        "settings": {
            "extent": settings.extent and settings.extent.path,
            "extent_classes": list(settings.extent_classes),
            "area": settings.area and str(settings.area),
        },
    }
