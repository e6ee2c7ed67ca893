"""From imagery to a class raster, its hectares, and optionally probabilities and polygons."""

from collections.abc import Generator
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
from tidewood.inference.tiling import Tiler
from tidewood.inference.writing import classified, write_rasters
from tidewood.language import translated
from tidewood.outputs import staged_outputs
from tidewood.rasters import legend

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
            vectorise = bool(staged.polygons or settings.min_patch_hectares)
            if vectorise:
                from tidewood.inference import patches

                patches.check_polygon_name(staged.polygons)
            device = self.device()
            feedback.info("Running {model} on {device}.", model=card.name, device=device)
            card.warn_of_biased_areas()
            record = provenance(scene, source, self.model, settings, device)
            journal = Journal(tiler, fingerprint(record), bool(outputs.probability))
            with feedback.stage(0, 0.9 if vectorise else 1):
                blocks = stack.enter_context(closing(self._blocks(source, tiler, journal)))
                hectares = write_rasters(blocks, scene, tiler, staged, record)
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
                (tile.row, classified(block, journal.with_probabilities))
                for tile, block in tiler.blend(batches)
            )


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
