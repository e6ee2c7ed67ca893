"""What reading costs beside GDAL's own: `python -m benchmarks.reading [forms|wide]`."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import rasterio
from rasterio.windows import Window

from benchmarks.imagery_forms import COMMON, LOSSLESS, RESAMPLED, Original
from benchmarks.timing import WORK, measure, print_header, print_row
from tidewood.imagery import ImageSource, open_scene
from tidewood.imagery.discovery import describe
from tidewood.imagery.files import open_raster
from tidewood.imagery.selection import select

FOLDER = WORK / "imagery"
FORMS = LOSSLESS | RESAMPLED
ROWS = 512

READ_IN_RUNS = """
import os, sys, psutil
os.environ["GDAL_CACHEMAX"] = "96"
from rasterio.windows import Window
from tidewood.imagery import ImageSource, open_scene
before = psutil.Process().io_counters().read_chars
with open_scene(ImageSource(sys.argv[1]), None, "reflectance") as scene:
    for top in range(0, scene.grid.height, 480):
        for left in range(0, scene.grid.width, 1920):
            scene.read(Window(left, top, 1952, 512).intersection(scene.grid.window))
print(psutil.Process().io_counters().read_chars - before)
"""


def form_path(name: str, copies: int = 1) -> str:
    """Jambelí in that form, `copies` times over each way."""
    folder = FOLDER / "forms" / f"{''.join(filter(str.isalnum, name))}-{copies}"
    note = folder.with_suffix(".txt")
    if not note.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        scene = Original.read()
        scene = replace(scene, counts=np.tile(scene.counts, (1, copies, copies)))
        note.write_text(str(FORMS[name](scene, folder)), encoding="utf-8")
    return note.read_text(encoding="utf-8")


def forms(copies: str = "1", *names: str) -> None:
    """CPU time on one thread. Tidewood's includes finding the files and checking the pixels."""
    print_header("Form", "Tidewood, ms", "To GDAL's values", "To its values and nodata mask")
    with rasterio.Env(GDAL_NUM_THREADS=1):
        for name in names or FORMS:
            source = ImageSource(form_path(name, int(copies)))
            gdal_readers = (_gdal_reader(source, masked) for masked in (False, True))
            ours, *gdals = _least_times(_tidewood_reader(source), *gdal_readers)
            print_row(name, f"{ours * 1000:.0f}", *(f"{ours / seconds:.2f}" for seconds in gdals))


def _least_times(*readers: Callable[[], None]) -> np.ndarray:
    times: list[list[float]] = []
    while len(times) < 5 and np.sum(times) < 1.2:
        times.append([])
        for reader in readers:
            start = time.process_time()
            reader()
            times[-1].append(time.process_time() - start)
    return np.min(times, axis=0)


def _bands_of_rows(width: int, height: int) -> list[Window]:
    return [Window(0, top, width, min(ROWS, height - top)) for top in range(0, height, ROWS)]


def _tidewood_reader(source: ImageSource) -> Callable[[], None]:
    def read() -> None:
        with open_scene(source, COMMON, "reflectance") as scene:
            for window in _bands_of_rows(scene.grid.width, scene.grid.height):
                scene.read(window)

    return read


def _gdal_reader(source: ImageSource, masked: bool) -> Callable[[], None]:
    """The same bands as float32 on the finest grid, and the mask bands as they are stored."""
    product = describe(source)
    bands = select(product.bands, COMMON, product)
    parts: dict[str, tuple[list[int], list[int]]] = {}
    for band in bands:
        parts.setdefault(band.raster, ([], []))[0].append(band.index)
    for mask in product.masks:
        parts.setdefault(mask.raster, ([], []))[1].extend(mask.indexes)

    def read() -> None:
        with ExitStack() as stack:
            datasets = [stack.enter_context(open_raster(raster)) for raster in parts]
            height, width = datasets[0].shape
            for window in _bands_of_rows(width, height):
                for dataset, both in zip(datasets, parts.values(), strict=True):
                    own = Window(*(np.array(window.flatten()) * dataset.width // width))
                    for indexes, dtype in zip(both, ("float32", None), strict=True):
                        if shape := indexes and (len(indexes), window.height, window.width):
                            dataset.read(indexes, window=own, out_shape=shape, out_dtype=dtype)
                            if masked and dtype:
                                dataset.read_masks(indexes, window=own, out_shape=shape)

    return read


def wide() -> None:
    """Strips 16384 pixels wide, read in the overlapping runs that mapping asks for."""
    print_header("Rows", "Bytes read / file size", "Peak MB")
    real = Original.read()
    for rows in (1536, 4608):
        path = FOLDER / f"striped_{rows}.tif"
        if not path.exists():
            counts = np.tile(real.counts[:, 512:1024], (1, rows // 512, 9))[..., :16384]
            real.write(path, counts, tiled=None, interleave="pixel", nodata=0)
        run = measure([sys.executable, "-c", READ_IN_RUNS, str(path)])
        print_row(rows, f"{int(run.output) / path.stat().st_size:.2f}", f"{run.peak_megabytes:.0f}")


if __name__ == "__main__":
    for part in sys.argv[1:2] or ("forms", "wide"):
        {"forms": forms, "wide": wide}[part](*sys.argv[2:])
