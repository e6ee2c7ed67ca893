"""One image, or a composite of several, as a stack on one grid."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

from tidewood import feedback
from tidewood.cores import available_cores
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import block_cache, names
from tidewood.imagery.preparation import compositing
from tidewood.imagery.preparation.folders import images_in
from tidewood.imagery.preparation.inputs import Input, open_inputs
from tidewood.imagery.preparation.layout import covering, lattice
from tidewood.imagery.preparation.outline import Outline, windows_inside
from tidewood.imagery.preparation.stack import stack_raster
from tidewood.imagery.raster_bands import PICTURE
from tidewood.imagery.resampling import bounds_on
from tidewood.imagery.source import ImageSource
from tidewood.language import translated
from tidewood.outputs import Staging, staged_outputs
from tidewood.rasters import BLOCK, check_raster_name, float_raster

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
            check_raster_name(path)
        return StackPaths(staging.path(self.stack), self.count and staging.path(self.count))


def prepare_imagery(
    sources: Sequence[ImageSource], paths: StackPaths, settings: PrepareSettings
) -> dict[str, Any]:
    images = [image for source in sources for image in images_in(source)]
    with ExitStack() as stack:
        looks = [[image] for image in open_inputs(images, settings.bands, stack)]
        files = [file for (image,) in looks for file in image.scene.files]
        with staged_outputs(
            [*files, settings.outline.file if settings.outline else None]
        ) as staging:
            figures = write_composite(looks, paths.staged(staging), settings, {})
    return result(paths, figures)


def write_composite(
    looks: Sequence[Sequence[Input]],
    paths: StackPaths,
    settings: PrepareSettings,
    record: Mapping[str, object],
) -> dict[str, Any]:
    """The images of one look are tiles of one pass, and count once where they overlap."""
    inputs = [image for look in looks for image in look]
    grids, bands = [image.scene.grid for image in inputs], inputs[0].scene.bands
    compositing.check_bands(settings.method, bands)
    lines = lattice(grids, settings.output_crs, settings.resolution)
    grid, shape = covering(lines, grids, settings.outline)
    record = {
        **record,
        "inputs": [image.description for image in inputs],
        "method": settings.method,
        "area": settings.outline and str(settings.outline.source),
    }
    threads = settings.threads or available_cores()
    placed = [[(image, bounds_on(image.scene.grid, grid)) for image in look] for look in looks]
    wanted = observed = clear_looks = 0
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(GDAL_NUM_THREADS=threads))
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        written = stack.enter_context(
            stack_raster(paths.stack, grid, bands, inputs[0].kind, record)
        )
        counts = paths.count and stack.enter_context(
            float_raster(paths.count, grid, ["clear looks"], record)
        )
        for window, within in windows_inside(_windows(grid, inputs), shape):
            near = [[image for image, reach in look if _meet(reach, window)] for look in placed]
            near = [look for look in near if look] or [inputs[:1]]
            values, count = _composited(near, grid.crop(window), settings.method, pool)
            count *= within
            written.dataset.write(written.stored(values, count > 0), window=window)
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


def _windows(grid: Grid, inputs: Sequence[Input]) -> list[Window]:
    planes = len(inputs) * len(inputs[0].scene.bands)
    side = 2 * BLOCK if planes * 4 * (2 * BLOCK) ** 2 <= MOST_WINDOW_BYTES else BLOCK
    row_bytes = sum(image.scene.bytes_to_keep(side, side) for image in inputs)
    block_cache.reserve(row_bytes)
    # Where a row of every image's blocks cannot be kept, each block is finished before the next.
    in_rows = row_bytes <= block_cache.MOST_BYTES
    return list(grid.windows(side)) if in_rows else sorted(grid.windows(side), key=_z_order)


def _z_order(window: Window) -> int:
    """The bits of the row and the column, in turn."""
    return 2 * int(f"{window.row_off:b}", 4) + int(f"{window.col_off:b}", 4)


def _meet(bounds: tuple[float, float, float, float], window: Window) -> bool:
    """With a block to spare, since an edge in another CRS is curved."""
    left, top, right, bottom = bounds
    across = left - window.width - BLOCK < window.col_off < right + BLOCK
    return bool(across and top - window.height - BLOCK < window.row_off < bottom + BLOCK)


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
