"""One image, or a composite of several, as a stack on one grid."""

import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import block_cache, names
from tidewood.imagery.preparation import compositing
from tidewood.imagery.preparation.folders import images_in
from tidewood.imagery.preparation.inputs import Contents, Input, open_input
from tidewood.imagery.preparation.layout import covering, lattice
from tidewood.imagery.preparation.outline import Outline, windows_inside
from tidewood.imagery.preparation.stack import stack_raster
from tidewood.imagery.raster_bands import PICTURE
from tidewood.imagery.source import ImageSource
from tidewood.language import translated
from tidewood.outputs import Staging, staged_outputs
from tidewood.rasters import BLOCK, float_raster

MOST_IMAGES = 200
# Windows shrink to one block when all their looks would take more than this.
MOST_WINDOW_BYTES = 128 << 20
# Few enough that the looks at them stay in the processor's cache while they are sorted.
CHUNK_PIXELS = 1 << 14


@dataclass(frozen=True)
class PrepareSettings:
    method: str = compositing.MEDIAN
    outline: Outline | None = None
    keep: tuple[str, ...] = ()
    output_crs: str | None = None
    resolution: float | None = None
    threads: int | None = None

    @property
    def bands(self) -> list[str]:
        """Those to keep, each once, by Tidewood's names."""
        return list(dict.fromkeys(names.canonical(band) or band for band in self.keep))


@dataclass(frozen=True)
class StackPaths:
    stack: Path
    count: Path | None = None

    def staged(self, staging: Staging) -> "StackPaths":
        """A wrong extension is refused now, and not after the download."""
        for path in filter(None, (self.stack, self.count)):
            if path.suffix.lower() not in (".tif", ".tiff"):
                raise TidewoodError(
                    "Rasters are written as GeoTIFF; give {name} the extension .tif.",
                    name=path.name,
                )
        return StackPaths(staging.path(self.stack), self.count and staging.path(self.count))


def prepare_imagery(
    sources: Sequence[ImageSource], paths: StackPaths, settings: PrepareSettings
) -> dict[str, Any]:
    images = [image for source in sources for image in images_in(source)]
    with ExitStack() as stack:
        looks = [[image] for image in open_inputs(images, settings, stack)]
        files = [file for (image,) in looks for file in image.scene.files]
        with staged_outputs(
            [*files, settings.outline.file if settings.outline else None]
        ) as staging:
            figures = write_composite(looks, paths.staged(staging), settings, {})
    return result(paths, figures)


def open_inputs(
    sources: Sequence[ImageSource], settings: PrepareSettings, stack: ExitStack
) -> list[Input]:
    """With the bands that the settings keep, or else the ground bands that all of them have."""
    if len(sources) > MOST_IMAGES:
        raise TidewoodError(
            "{count} images are past the limit of {limit} for one composite; choose fewer dates.",
            count=len(sources),
            limit=MOST_IMAGES,
        )
    _allow_many_open_files()
    # Each band file stands for its scene, and a date that counted twice would pull the median.
    distinct: dict[object, tuple[ImageSource, Contents]] = {}
    for source in sources:
        contents = Contents.of(source)
        distinct.setdefault(contents.origin, (source, contents))
    bands = settings.bands or _common_bands([contents for _, contents in distinct.values()])
    compositing.check_bands(settings.method, bands)
    inputs = [open_input(*pair, bands, stack) for pair in distinct.values()]
    if other := next((image for image in inputs if image.kind != inputs[0].kind), None):
        raise TidewoodError(
            "{first} and {second} hold different kinds of value ({kinds}), so they cannot be "
            "combined; prepare each on its own.",
            first=inputs[0].scene.name,
            second=other.scene.name,
            kinds=f"{inputs[0].kind}, {other.kind}",
        )
    return inputs


def write_composite(
    looks: Sequence[Sequence[Input]],
    paths: StackPaths,
    settings: PrepareSettings,
    record: Mapping[str, object],
) -> dict[str, Any]:
    """The images of one look are tiles of one pass, and count once where they overlap."""
    inputs = [image for look in looks for image in look]
    grids, bands = [image.scene.grid for image in inputs], inputs[0].scene.bands
    lines = lattice(grids, settings.output_crs, settings.resolution)
    grid, shape = covering(lines, grids, settings.outline)
    record = {
        **record,
        "inputs": [image.description for image in inputs],
        "method": settings.method,
        "area": settings.outline and str(settings.outline.source),
    }
    threads = settings.threads or os.cpu_count() or 1
    wanted = observed = clear_looks = 0
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(GDAL_NUM_THREADS=threads))
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        write = stack.enter_context(stack_raster(paths.stack, grid, bands, inputs[0].kind, record))
        counts = paths.count and stack.enter_context(
            float_raster(paths.count, grid, ["clear looks"], record)
        )
        for window, within in windows_inside(grid, _window_side(inputs), shape):
            values, count = _composited(looks, grid.crop(window), settings.method, pool)
            count *= within
            write(window, values, count > 0)
            if counts:
                counts.write(np.where(within, count, np.nan).astype(np.float32), 1, window=window)
            wanted += int(np.count_nonzero(within))
            observed += int(np.count_nonzero(count))
            clear_looks += int(count.sum())
    if not observed:
        raise TidewoodError(
            "No pixel of the area was seen clear of cloud; add dates, check the area, or use "
            "--keep-clouds."
        )
    # The outline may reach past the images, and that part is not observed either.
    wanted = max(wanted, round(shape.area * 0.999)) if shape else wanted
    return {
        "bands": bands,
        "images": len(inputs),
        "unobserved_percent": 100 * (1 - observed / wanted),
        "mean_looks": clear_looks / observed,
    }


def result(paths: StackPaths, figures: dict[str, Any]) -> dict[str, Any]:
    feedback.progress(1)
    lines = [
        f"{paths.stack}: {', '.join(figures['bands'])}",
        translated("images: {count}", count=figures["images"]),
        translated("clear looks a pixel: {looks:.1f}", looks=figures["mean_looks"]),
        translated("not observed: {percent:.1f}%", percent=figures["unobserved_percent"]),
    ]
    return {"summary": "\n".join(lines), "output": str(paths.stack), **figures}


def _common_bands(contents: Sequence[Contents]) -> list[str]:
    for image in contents:
        if not image.ground_bands:
            raise image.unnamed()
    every = [*contents[0].ground_bands, names.HEIGHT]
    bands = [band for band in every if all(band in image.bands for image in contents)]
    if dropped := {band for image in contents for band in image.ground_bands} - set(bands):
        feedback.warn(
            "Not every image has {bands}, so the composite has none.",
            bands=", ".join(sorted(dropped, key=names.by_wavelength)),
        )
    # With none in common, the reader names the first image that lacks one.
    return bands or contents[0].ground_bands


def _allow_many_open_files() -> None:
    """Each band of each date may be a file, and macOS starts a process with room for 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 16 * MOST_IMAGES
        if 0 <= soft < wanted:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard)
            )


def _window_side(inputs: Sequence[Input]) -> int:
    planes = len(inputs) * len(inputs[0].scene.bands)
    side = 2 * BLOCK if planes * 4 * (2 * BLOCK) ** 2 <= MOST_WINDOW_BYTES else BLOCK
    block_cache.reserve(sum(image.scene.bytes_to_keep(side, side) for image in inputs))
    return side


def _composited(
    looks: Sequence[Sequence[Input]], grid: Grid, method: str, pool: ThreadPoolExecutor
) -> tuple[np.ndarray, np.ndarray]:
    """The values on `grid`, and how many clear looks each pixel had."""
    first = looks[0][0]
    read = list(pool.map(lambda look: _mosaicked(look, grid), looks))
    seen = [pixels for pixels in read if pixels[1].any()]
    if len(seen) < 2:
        values, valid = (seen or read)[0]
        return values, valid.astype(np.uint8)
    clear = np.stack([valid for _, valid in seen])
    composite, rows = np.empty_like(seen[0][0]), max(1, CHUNK_PIXELS // grid.width)

    def fill(top: int) -> None:
        part = slice(top, top + rows)
        chunk = np.stack([values[:, part] for values, _ in seen])
        composite[:, part] = compositing.composite(
            chunk, clear[:, part], first.scene.bands, method, first.kind != PICTURE
        )

    list(pool.map(fill, range(0, grid.height, rows)))
    return composite, clear.sum(axis=0, dtype=np.uint8)


def _mosaicked(look: Sequence[Input], grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    values, valid = look[0].nearest(grid)
    for tile in look[1:]:
        if valid.all():
            break
        more, also = tile.nearest(grid)
        np.copyto(values, more, where=also & ~valid)
        valid |= also
    return values, valid
