"""From imagery to a class raster, its hectares, and optionally probabilities and polygons."""

from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource, Scene, open_scene
from tidewood.inference.familiarity import check_familiar
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.inference.journal import Journal, MapBlock
from tidewood.inference.model import Model, open_model
from tidewood.inference.provenance import fingerprint, provenance
from tidewood.inference.runtime import Runtime, open_runtime
from tidewood.inference.tiling import Block, Tiler
from tidewood.language import translated
from tidewood.measure.area import pixel_hectares
from tidewood.outputs import staged_outputs
from tidewood.rasters import BLOCK, NOT_OBSERVED, class_raster, float_raster, legend

# Finer steps mean nothing, and their noise doubles the time and size of compression.
PROBABILITY_STEPS = 1024
# Eight hundred Sentinel-2 tiles. A larger raster is almost always a mosaic with a stray file.
MOST_PIXELS = 100_000_000_000


def map_image(
    source: ImageSource, outputs: MapOutputs, settings: MapSettings | None = None
) -> dict[str, Any]:
    return Mapper(settings or MapSettings()).map(source, outputs)


class Mapper:
    """One model on one device, for any number of images."""

    def __init__(self, settings: MapSettings) -> None:
        self.settings = settings
        self.model = open_model(settings.model)
        if self.model.card.kind != "segmentation":
            raise TidewoodError(
                "{path} gives species shares; use it with Map species probabilities "
                "(tidewood species map).",
                path=self.model.path,
            )
        self._runtime: Future[Runtime] | None = None
        if settings.cluster is None:
            # Loading the network takes as long as opening and checking the imagery.
            loader = ThreadPoolExecutor(1)
            self._runtime = loader.submit(
                open_runtime, self.model, settings.device, settings.threads, settings.exact
            )
            loader.shutdown(wait=False)

    def device(self) -> str:
        """Waits until the network is loaded."""
        return self._runtime.result().description if self._runtime else "Dask"

    def map(self, source: ImageSource, outputs: MapOutputs) -> dict[str, Any]:
        card, settings = self.model.card, self.settings
        with ExitStack() as stack:
            scene = stack.enter_context(open_scene(source, card.bands, card.units))
            tiler = self._plan(scene)
            inputs = [*scene.files, self.model.path, settings.area.path if settings.area else None]
            staging = stack.enter_context(staged_outputs(inputs))
            staged = MapOutputs(
                **{name: path and staging.path(path) for name, path in vars(outputs).items()}
            )
            if staged.polygons or settings.min_patch_hectares:
                from tidewood.inference import patches

                patches.check_polygon_name(staged.polygons)
            device = self.device()
            feedback.info("Running {model} on {device}.", model=card.name, device=device)
            card.warn_of_biased_areas()
            record = provenance(scene, source, self.model, settings, device)
            journal = Journal(tiler, fingerprint(record), bool(outputs.probability))
            vectorise = bool(staged.polygons or settings.min_patch_hectares)
            with feedback.stage(0, 0.9 if vectorise else 1):
                blocks = stack.enter_context(closing(self._blocks(source, tiler, journal)))
                hectares = _write(blocks, scene, tiler, staged, record)
            if vectorise:
                hectares += patches.refine(staged, settings.min_patch_hectares, card.classes)
        journal.discard()
        feedback.progress(1)
        return _result(hectares, tiler, self.model, outputs, device)

    def _plan(self, scene: Scene) -> Tiler:
        if scene.grid.width * scene.grid.height > MOST_PIXELS:
            raise TidewoodError(
                "The image is {width} by {height} pixels, past the limit of 100 billion; map its "
                "parts as separate images.",
                width=scene.grid.width,
                height=scene.grid.height,
            )
        tiler = Tiler(scene, self.model.card, self.settings.area)
        if not self.settings.trust_imagery:
            check_familiar(scene.sample(), self.model.card)
        if tiler.resampled:
            feedback.info(
                "Resampling from {given:.3g} m to {used:.3g} m for the network; the map keeps the "
                "image's own grid.",
                given=max(scene.grid.ground_pixel_size()),
                used=max(tiler.grid.ground_pixel_size()),
            )
        return tiler

    def _blocks(
        self, source: ImageSource, tiler: Tiler, journal: Journal
    ) -> Generator[MapBlock, None, None]:
        yield from journal.replay()
        # The last finished row of tiles is run again, for the strip that overlaps the next.
        first_row = max(0, journal.finished_rows - 1)
        if self._runtime:
            batches = tiler.predict_locally(self._runtime.result(), first_row)
        else:
            from tidewood.inference.cluster import predict_on_cluster

            batches = predict_on_cluster(source, tiler, self.model, self.settings, first_row)
        with closing(batches):
            yield from journal.record(
                (tile.row, _classified(block, journal.with_probabilities))
                for tile, block in tiler.blend(batches)
            )


def _classified(block: Block, with_probabilities: bool) -> MapBlock:
    probabilities = block.probabilities
    # Plane by plane, since argmax across the first axis is many times slower.
    classes, best = np.zeros(block.valid.shape, np.uint8), probabilities[0]
    for value, plane in enumerate(probabilities[1:], start=1):
        better = (plane > best).view(np.uint8)
        classes = np.maximum(classes, better * np.uint8(value))
        best = np.maximum(best, plane)
    classes[~block.valid] = NOT_OBSERVED
    if not with_probabilities:
        return MapBlock(block.window, classes, None)
    rounded = np.rint(probabilities * PROBABILITY_STEPS) / PROBABILITY_STEPS
    rounded[0] = np.maximum(1 - rounded[1:].sum(0), 0)
    np.copyto(rounded, np.nan, where=~block.valid)
    return MapBlock(block.window, classes, rounded)


def _write(
    blocks: Iterator[MapBlock],
    scene: Scene,
    tiler: Tiler,
    paths: MapOutputs,
    record: dict[str, Any],
) -> np.ndarray:
    """Write the rasters, and return the hectares of each class, then of what was not observed."""
    grid, names = scene.grid, tiler.card.classes
    hectares = np.zeros(len(names) + 1)
    # A block that is written whole, once, never waits in GDAL's cache for its other parts.
    stride = tiler.layout.rows.stride
    size = stride if stride % 16 == 0 and stride <= 2 * BLOCK and not tiler.resampled else BLOCK
    with ExitStack() as stack:
        classes = stack.enter_context(
            class_raster(paths.classes, grid, legend(names), record, size)
        )
        probability = paths.probability and stack.enter_context(
            float_raster(paths.probability, grid, names, record, size)
        )
        for block in blocks:
            classes.write(block.classes, 1, window=block.window)
            if probability:
                probability.write(block.probabilities, window=block.window)
            hectares += _block_hectares(block, scene, tiler)
    return hectares


def _block_hectares(block: MapBlock, scene: Scene, tiler: Tiler) -> np.ndarray:
    masks = [block.classes == value for value in (*range(len(tiler.card.classes)), NOT_OBSERVED)]
    if tiler.area is not None and masks[-1].any():
        inside = tiler.area.mask(tiler.scene.stored_window(block.window))
        masks[-1] &= tiler.scene.turned(inside)
    if not any(mask.any() for mask in masks):
        return np.zeros(len(masks))
    areas = pixel_hectares(scene.grid, block.window)
    return np.array([np.einsum("ij,ij", areas, mask) if mask.any() else 0.0 for mask in masks])


def _result(
    hectares: np.ndarray, tiler: Tiler, model: Model, outputs: MapOutputs, device: str
) -> dict[str, Any]:
    names = model.card.classes
    by_class = dict(zip(names, hectares[:-1].tolist(), strict=True))
    unobserved = float(hectares[-1])
    if tiler.area is not None and (off_image := tiler.area.off_image_hectares):
        unobserved += off_image
        feedback.warn(
            "{hectares:,.1f} ha of the area of interest lie off the image, and count as not "
            "observed.",
            hectares=off_image,
        )
    if not hectares[:-1].any():
        feedback.warn("No pixel was observed, so 0 ha says nothing about what grows there.")
    lines = [f"{name}: {by_class[name]:,.1f} ha" for name in (*names[1:], names[0])]
    lines.append(translated("not observed: {hectares:,.1f} ha", hectares=unobserved))
    return {
        "summary": "\n".join(lines),
        "hectares": float(hectares[1:-1].sum()),
        "class_hectares": by_class,
        "unobserved_hectares": unobserved,
        "classes": [asdict(entry) for entry in legend(names)],
        "device": device,
        "outputs": {name: path and str(path) for name, path in vars(outputs).items()},
    }
