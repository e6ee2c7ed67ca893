"""Reading each form of Jambelí, and the speed of the three imagery commands.

`python -m benchmarks.imagery [PART]` runs one of PARTS, or all of them.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from benchmarks import imagery_speed, imagery_wald
from benchmarks.imagery_forms import COMMON, JAMBELI, LOSSLESS, RESAMPLED, Original
from benchmarks.imagery_sundarbans import SUNDARBANS, mangrove_shares
from benchmarks.timing import SHARED_DATA, WORK, print_row
from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource, open_scene, radiometry
from tidewood.imagery.discovery import describe
from tidewood.imagery.files import open_raster
from tidewood.imagery.product import Band, Calibration
from tidewood.imagery.selection import select
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.inference.mapping import Mapper

FOLDER = WORK / "imagery"
FORMS = LOSSLESS | RESAMPLED
ROWS = 512


def form_path(name: str, copies: int = 1) -> str:
    """Jambelí in that form, `copies` times over each way."""
    folder = FOLDER / "forms" / f"{''.join(filter(str.isalnum, name))}-{copies}"
    note = folder.with_suffix(".txt")
    if not note.exists():
        scene = Original.read()
        scene = replace(scene, counts=np.tile(scene.counts, (1, copies, copies)))
        note.write_text(str(FORMS[name](scene, folder)), encoding="utf-8")
    return note.read_text(encoding="utf-8")


def forms(copies: str = "1", *names: str) -> None:
    """CPU time on one thread. Tidewood's includes finding the files and checking the pixels."""
    print_row("Form", "Tidewood, ms", "To GDAL's values", "To its values and nodata mask")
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


def maps(model: str = "fast", word: str = "") -> None:
    """Of the forms that have `word` in their name."""
    mapper = Mapper(MapSettings(model=model))
    reference = FOLDER / "reference.tif"
    hectares = mapper.map(ImageSource(JAMBELI), MapOutputs(reference))["hectares"]
    print_row("Form", "Pixels that agree", "Mangrove area")
    for name in (name for name in FORMS if word in name):
        found = mapper.map(ImageSource(form_path(name)), MapOutputs(FOLDER / "map.tif"))["hectares"]
        agreement = _agreement(FOLDER / "map.tif", reference)
        print_row(name, f"{agreement:.3%}", f"{found / hectares - 1:+.2%}")


def _agreement(path: Path, reference: Path) -> float:
    with rasterio.open(reference) as first, rasterio.open(path) as second:
        place = {key: first.profile[key] for key in ("crs", "transform", "width", "height")}
        with WarpedVRT(second, resampling=Resampling.nearest, **place) as warped:
            return float((first.read(1) == warped.read(1)).mean())


def sundarbans(*models: str) -> None:
    print_row("Model", "Forest", "Villages, ponds and fields", "Village trees")
    for model in models or ("accurate", "fast"):
        output = FOLDER / "sundarbans.tif"
        Mapper(MapSettings(model=model)).map(ImageSource(SUNDARBANS), MapOutputs(output))
        print_row(model, *(f"{share:.1%}" for share in mangrove_shares(output)))


def offsets() -> None:
    """How often the pixels settle the offset, on every Sentinel-2 and Landsat image in hand."""
    patterns = ("evaluation/*[15t].tif", "no-mangrove/*/*.tif", "mangrove-chips/images/*.tif")
    tags = Calibration(1e-4, -0.1, "tags")
    cases = {
        "No offset, no tags": (0, None),
        "Offset, no tags": (1000, None),
        "Offset and tags": (1000, tags),
        "Tags, but offset removed": (0, tags),
    }
    outcomes: Counter[tuple[str, str]] = Counter()
    for path in (path for pattern in patterns for path in SHARED_DATA.glob(pattern)):
        with open_raster(str(path)) as dataset:
            counts = dataset.read([1, 2, 3, 4, 5], out_dtype="float32")
        sample = counts[:, counts.all(axis=0)]
        sample = sample[:, :: sample.shape[1] // 8000 + 1]
        for case, (added, stated) in cases.items():
            bands = [Band("", 1, name, name, "uint16", stated) for name in COMMON]
            try:
                (found, *_) = radiometry.calibrate(bands, sample + added, ImageSource(path), "")
                outcomes[case, "right" if found.offset == -added / 1e4 else "wrong"] += 1
            except TidewoodError:
                outcomes[case, "asks"] += 1
    print_row("Stored as", "Right", "Asks", "Wrong")
    for case in cases:
        print_row(case, *(outcomes[case, outcome] for outcome in ("right", "asks", "wrong")))


PARTS: dict[str, Callable[..., None]] = {
    "forms": forms,
    "maps": maps,
    "sundarbans": sundarbans,
    "offsets": offsets,
    "wald": imagery_wald.main,
    "wide": imagery_speed.wide,
    "speed": imagery_speed.main,
}

if __name__ == "__main__":
    (FOLDER / "forms").mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:2] or PARTS:
        PARTS[part](*sys.argv[2:])
