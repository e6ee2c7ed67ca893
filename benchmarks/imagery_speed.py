"""The three imagery commands, each beside a peer, on a small and a large input."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.transform import array_bounds
from rasterio.warp import transform_bounds

from benchmarks.imagery_catalogue import serving
from benchmarks.imagery_forms import NAMES, Original
from benchmarks.imagery_items import write_item
from benchmarks.timing import ROOT, SHARED_DATA, WORK, measure, print_row, qgis_process, tidewood

FOLDER = WORK / "imagery" / "speed"
OUTPUT = FOLDER / "output.tif"
# Sides in pixels: of the six dates, and of the pan band.
SIZES = {"small": (512, 1024), "large": (2048, 6144)}
DATES = [f"2025-0{month}-01" for month in range(1, 7)]

# What an analyst writes with rasterio and NumPy: each argument is one date's rasters.
PLAIN_MEDIAN = """
import sys, warnings, numpy as np, rasterio
warnings.simplefilter("ignore")
output, side, *dates = sys.argv[1:]
looks = []
for date in dates:
    planes = []
    for path in date.split("|"):
        with rasterio.open(path) as file:
            profile = file.profile
            planes += list(file.read(out_shape=(file.count, int(side), int(side))))
    clear = np.isin(planes[-1], (2, 4, 5, 6, 7, 11))
    looks.append(np.where(clear, np.float32(planes[:-1]), np.nan))
median = np.nan_to_num(np.nanmedian(looks, axis=0)).astype("uint16")
profile.update(count=len(median), width=int(side), height=int(side), dtype="uint16", zlevel=1)
with rasterio.open(output, "w", **profile) as file:
    file.write(median)
"""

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

Case = tuple[str, list[str], list[str], list[str]]


def main(*sizes: str) -> None:
    print_row("Job", "Command, s", "MB", "qgis_process, s", "Peer, s", "MB", "Peer / command")
    for size in sizes or SIZES:
        folder = _inputs(size)
        with serving(folder / "catalogue") as catalogue:
            for name, *commands in _cases(folder, *SIZES[size], catalogue.url):
                ours, plugin, peer = map(measure, commands)
                print_row(
                    name,
                    *(f"{ours.seconds:.1f}", f"{ours.peak_megabytes:.0f}", f"{plugin.seconds:.1f}"),
                    *(f"{peer.seconds:.1f}", f"{peer.peak_megabytes:.0f}"),
                    f"{peer.seconds / ours.seconds:.1f}",
                )


def wide() -> None:
    """Strips 16384 pixels wide, read in the overlapping runs that mapping asks for."""
    print_row("Rows", "Bytes read / file size", "Peak MB")
    real = Original.read()
    for rows in (1536, 4608):
        path = FOLDER / f"striped_{rows}.tif"
        if not path.exists():
            counts = np.tile(real.counts[:, 512:1024], (1, rows // 512, 9))[..., :16384]
            real.write(path, counts, tiled=None, interleave="pixel", nodata=0)
        run = measure([sys.executable, "-c", READ_IN_RUNS, str(path)])
        print_row(rows, f"{int(run.output) / path.stat().st_size:.2f}", f"{run.peak_megabytes:.0f}")


def _cases(folder: Path, side: int, pan_side: int, url: str) -> Iterator[Case]:
    plain = [sys.executable, "-c", PLAIN_MEDIAN, str(OUTPUT), str(side)]
    yield (
        f"Median of 6 dates, {side} px",
        tidewood("prepare", folder / "dates", "-o", OUTPUT),
        qgis_process("tidewood:prepareimagery", FOLDER=folder / "dates", OUTPUT=OUTPUT),
        [*plain, *map(str, (folder / "dates").iterdir())],
    )
    with rasterio.open(next((folder / "dates").iterdir())) as date:
        bounds = array_bounds(side, side, date.transform)
        west, south, east, north = transform_bounds(date.crs, "EPSG:4326", *bounds)
    items = [item.relative_to(folder / "catalogue") for item in folder.glob("catalogue/*/*")]
    files = ("B02", "B03", "B04", "B08", "B11", "B12", "SCL")
    yield (
        f"The same from a catalogue, {side} px",
        tidewood(
            *("sentinel2", f"--extent={west},{south},{east},{north}", f"--catalogue={url}"),
            *(f"--start={DATES[0]}", f"--end={DATES[-1]}", "-o", OUTPUT),
        ),
        qgis_process(
            "tidewood:getsentinel2",
            EXTENT=f"{west},{east},{south},{north} [EPSG:4326]",
            START=DATES[0],
            END=DATES[-1],
            CATALOGUE=url,
            OUTPUT=OUTPUT,
        ),
        [*plain, *("|".join(f"{url}/{item.as_posix()}/{f}.tif" for f in files) for item in items)],
    )
    colour, pan = folder / "colour.tif", folder / "pan.tif"
    options = ("TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=2", "NUM_THREADS=ALL_CPUS")
    yield (
        f"Pan-sharpen, {pan_side} px",
        tidewood("pansharpen", colour, "--pan", pan, "-o", OUTPUT),
        qgis_process("tidewood:pansharpen", INPUT=colour, PAN=pan, OUTPUT=OUTPUT),
        [
            *map(str, (ROOT / "scripts/with_qgis.sh", "gdal_pansharpen", pan, colour, OUTPUT)),
            *("-threads", "ALL_CPUS", *(word for option in options for word in ("-co", option))),
        ],
    )


def _inputs(size: str) -> Path:
    """Jambelí in 2025, mirrored to size. The dates, their clouds and the pan band are simulated."""
    folder, (side, pan_side) = FOLDER / size, SIZES[size]
    if (folder / "pan.tif").exists():
        return folder
    real = Original.read(SHARED_DATA / "evaluation" / "jambeli_2025.tif")

    def sized(side: int) -> np.ndarray:
        counts = real.counts[:, :side, :side]
        return np.pad(counts, [(0, 0), *((0, side - n) for n in counts.shape[1:])], "symmetric")

    random = np.random.default_rng(0)
    for day in DATES:
        date = replace(real, counts=(sized(side) * random.uniform(0.9, 1.1)).astype("uint16"))
        cloud = np.kron(random.random((side // 64,) * 2) < 0.2, np.ones((64, 64), bool))
        classes = np.where(cloud, np.uint8(9), date.classes)
        planes = np.concatenate([date.counts, [classes]])
        date.write(folder / "dates" / f"{day}.tif", planes, (*NAMES, "SCL"), nodata=0)
        write_item(date, folder / "catalogue", day, classes=classes, block=1024)
    fine = sized(pan_side)[:4]
    coarse = fine.reshape(4, pan_side // 4, 4, -1, 4).mean(axis=(2, 4), dtype="float32")
    colour = replace(real, transform=real.transform @ Affine.scale(4))
    colour.write(folder / "colour.tif", coarse.astype("uint16"), NAMES[:4], nodata=0)
    real.write(folder / "pan.tif", fine.sum(axis=0, dtype="uint16") // 4, None, nodata=0)
    return folder
