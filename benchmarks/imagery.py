"""How right the maps of each form of imagery are, and how right its preparation is.

`python -m benchmarks.imagery [PART]` runs one of PARTS, or all of them.
"""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from benchmarks import imagery_wald
from benchmarks.imagery_forms import COMMON, JAMBELI
from benchmarks.imagery_sundarbans import SUNDARBANS, mangrove_shares
from benchmarks.reading import FOLDER, FORMS, form_path
from benchmarks.timing import SHARED_DATA, print_row
from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource, radiometry
from tidewood.imagery.files import open_raster
from tidewood.imagery.product import Band, Calibration
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.inference.mapping import Mapper


def maps(model: str = "accurate", word: str = "") -> None:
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
    "maps": maps,
    "sundarbans": sundarbans,
    "offsets": offsets,
    "wald": imagery_wald.main,
}

if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:2] or PARTS:
        PARTS[part](*sys.argv[2:])
