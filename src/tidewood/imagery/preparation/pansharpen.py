"""Give an image the detail of its panchromatic band, window by window."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.windows import Window

from tidewood import feedback
from tidewood.cores import available_cores
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import block_cache
from tidewood.imagery.names import HEIGHT
from tidewood.imagery.opening import open_scene
from tidewood.imagery.preparation import fusion
from tidewood.imagery.preparation.fusion import HALO, Relation
from tidewood.imagery.preparation.inputs import Contents, Input, open_input
from tidewood.imagery.preparation.layout import covering
from tidewood.imagery.preparation.outline import Outline, windows_inside
from tidewood.imagery.preparation.stack import stack_raster
from tidewood.imagery.resampling import bounds_on, footprint
from tidewood.imagery.sampling import spread_order
from tidewood.imagery.scene import Scene
from tidewood.imagery.source import ImageSource
from tidewood.language import translated
from tidewood.outputs import staged_outputs
from tidewood.rasters import BLOCK

PAN = "pan"
RATIOS = range(2, 9)
# The relation is fitted on about this many coarse pixels, in windows of this side.
FITTED_PIXELS, FITTED_SIDE = 1 << 16, 64
# Below this, the two do not show the same ground.
LEAST_EXPLAINED = 0.5


@dataclass(frozen=True)
class Patch:
    """A window with its halo. Values that are not valid are arbitrary."""

    bands: np.ndarray
    coarse_valid: np.ndarray
    pan: np.ndarray
    pan_valid: np.ndarray


def pansharpen(
    source: ImageSource,
    pan: str | None,
    output: Path,
    method: str,
    outline: Outline | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    threads = threads or available_cores()
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(GDAL_NUM_THREADS=threads))
        contents = Contents.of(source)
        pan_scene = stack.enter_context(open_scene(_pan_source(source, contents, pan), [PAN]))
        bands = contents.ground_bands or [b for b in contents.bands if b not in (PAN, HEIGHT)]
        pair = _Pair(open_input(source, contents, bands or contents.bands, stack), pan_scene)
        grid, shape = pair.output_grid(outline)
        files = [*pair.image.scene.files, *pan_scene.files, outline.file if outline else None]
        path = stack.enter_context(staged_outputs(files)).path(output)
        relation = pair.relation()
        record = {
            "inputs": [pair.image.description, pan_scene.description],
            "method": method,
            "pan_weights": relation.weights.tolist(),
        }
        bands = pair.image.scene.bands
        written = stack.enter_context(stack_raster(path, grid, bands, pair.image.kind, record))
        pool = stack.enter_context(ThreadPoolExecutor(threads))

        def finished(patch: Patch, within: np.ndarray) -> np.ndarray:
            sharp = _sharpened(patch, relation, fusion.METHODS[method])
            values, valid = (part[..., : within.shape[0], : within.shape[1]] for part in sharp)
            return written.stored(values, valid & within)

        # GDAL reads and writes on this thread, while the others sharpen.
        jobs = (
            (window, pool.submit(finished, patch, within))
            for window, within, patch in pair.patches(grid, shape)
        )
        waiting = list(islice(jobs, threads))
        while waiting:
            waiting += islice(jobs, 1)
            window, job = waiting.pop(0)
            written.dataset.write(job.result(), window=window)
    feedback.progress(1)
    size = max(grid.ground_pixel_size())
    return {
        "summary": f"{output}: {', '.join(bands)}\n"
        + translated("pixel size: {size:.3g} m", size=size),
        "output": str(output),
        "bands": bands,
        "pixel_size": size,
        "explained": relation.explained,
    }


def _pan_source(source: ImageSource, contents: Contents, pan: str | None) -> ImageSource:
    if pan is None and PAN not in contents.bands:
        raise TidewoodError(
            "{name} has no panchromatic band; give one as --pan.", name=contents.name
        )
    # The other bands' masks already hide the cloud, and a lone band does not show that 0 is fill.
    source = replace(source, keep_clouds=True, nodata=source.nodata or 0, height=None)
    if pan is None:
        return source
    source = replace(source, path=pan, bands={})
    return source if PAN in Contents.of(source).bands else replace(source, bands={PAN: 1})


class _Pair:
    def __init__(self, image: Input, pan: Scene) -> None:
        self.image, self._pan = image, pan
        coarse, fine = (max(scene.grid.ground_pixel_size()) for scene in (image.scene, pan))
        self._ratio = round(coarse / fine)
        if self._ratio not in RATIOS:
            raise TidewoodError(
                "The panchromatic pixels ({fine:.3g} m) must be 2 to 8 times finer than the "
                "others ({coarse:.3g} m); check which raster is which.",
                fine=fine,
                coarse=coarse,
            )
        if not (under := footprint(image.scene.grid, pan.grid)):
            raise TidewoodError(
                "{pan} does not overlap {name}; choose the two rasters of one scene.",
                pan=pan.name,
                name=image.scene.name,
            )
        self._shared = pan.grid.crop(under)
        # The pan band's own grid, moved by whole pixels to a corner of a coarse pixel.
        left, top = (round(edge) for edge in bounds_on(image.scene.grid, pan.grid)[:2])
        self._lines = pan.grid.crop(Window(left, top, 1, 1))

    def output_grid(self, outline: Outline | None) -> tuple[Grid, shapely.Geometry | None]:
        return covering(self._lines, [self._shared], outline, self._ratio)

    def relation(self) -> Relation:
        """Fitted on all the ground that the two share, so that an area does not change it."""
        grid = self.output_grid(None)[0]
        windows, samples, count = list(grid.windows(FITTED_SIDE * self._ratio)), [], 0
        for position in spread_order(len(windows)):
            patch = self._patch(grid, windows[position], halo=1)
            whole = patch.coarse_valid & (fusion.coarsened(patch.pan_valid * 1.0, self._ratio) == 1)
            usable = (fusion.box_sums(whole.astype(np.uint8), 1) == 9)[1:-1, 1:-1]
            planes = Relation.samples(patch.bands, patch.pan, self._ratio)
            samples.append(planes[:, 1:-1, 1:-1][:, usable])
            if (count := count + int(usable.sum())) >= FITTED_PIXELS:
                break
        relation = Relation.fit(np.concatenate(samples, axis=-1), self._ratio) if count else None
        if relation is None or relation.explained < LEAST_EXPLAINED:
            raise TidewoodError(
                "{pan} does not match {name}, which explains {explained:.0%} of it; check that "
                "they are of one scene, clear of cloud, and line up.",
                pan=self._pan.name,
                name=self.image.scene.name,
                explained=relation.explained if relation else 0,
            )
        feedback.info(
            "The bands explain {explained:.0%} of the panchromatic one, which is {ratio} times "
            "finer.",
            explained=relation.explained,
            ratio=self._ratio,
        )
        return relation

    def patches(
        self, grid: Grid, shape: shapely.Geometry | None
    ) -> Iterator[tuple[Window, np.ndarray, Patch]]:
        # Whole blocks of the output, and whole coarse pixels.
        side = math.lcm(2 * BLOCK, self._ratio) if self._ratio % 2 == 0 else BLOCK * self._ratio
        coarse_side = side // self._ratio + 2 * HALO
        block_cache.reserve(
            self.image.scene.bytes_to_keep(coarse_side, coarse_side)
            + self._pan.bytes_to_keep(coarse_side * self._ratio, coarse_side * self._ratio)
        )
        for window, within in windows_inside(list(grid.windows(side)), shape):
            yield window, within, self._patch(grid, window, HALO)

    def _patch(self, grid: Grid, window: Window, halo: int) -> Patch:
        ratio = self._ratio
        width, height = (-(-side // ratio) + 2 * halo for side in (window.width, window.height))
        left, top = window.col_off - halo * ratio, window.row_off - halo * ratio
        fine = grid.crop(Window(left, top, width * ratio, height * ratio))
        coarse = Grid(fine.crs, fine.transform @ Affine.scale(ratio), width, height)
        (pan,), pan_valid = self._pan.read(fine.window, fine)
        return Patch(*self.image.interpolated(coarse), pan, pan_valid)


def _sharpened(
    patch: Patch, relation: Relation, method: fusion.Method
) -> tuple[np.ndarray, np.ndarray]:
    ratio, bands, pan, valid = relation.ratio, patch.bands, patch.pan, patch.pan_valid
    inner = slice(HALO * ratio, -HALO * ratio)
    core = (..., inner, inner)
    if not (patch.coarse_valid.all() and valid.all()):
        share = fusion.coarsened(valid.astype(np.float32), ratio)
        known = patch.coarse_valid & (share > 0)
        valid = valid & _repeated(known, ratio)
        if not valid[core].any():
            return np.zeros((len(bands), *valid[core].shape), np.float32), valid[core]
        coarse_pan = fusion.coarsened(pan, ratio) / np.maximum(share, np.float32(1e-6))
        filled = _filled(np.concatenate([bands, [coarse_pan]]), known, relation.means)
        bands, pan = filled[:-1], np.where(valid, pan, _repeated(filled[-1], ratio))
    return method(bands, pan, relation)[core], valid[core]


def _repeated(plane: np.ndarray, ratio: int) -> np.ndarray:
    return plane.repeat(ratio, axis=1).repeat(ratio, axis=0)


def _filled(planes: np.ndarray, known: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Carry values two pixels into each gap, so that its rim is neither darkened nor ringed."""
    for _ in range(2):
        counts = fusion.box_sums(known.astype(np.float32), 1)
        nearby = fusion.box_sums(planes * known, 1) / np.maximum(counts, 1)
        planes, known = np.where(known, planes, nearby), counts > 0
    return np.where(known, planes, means[:, None, None])
