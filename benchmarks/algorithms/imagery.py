"""The algorithms that prepare imagery. The dates, their clouds and the pan band are simulated."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.warp import transform_bounds

from benchmarks.algorithms.job import INPUTS, OUT, Job, made_once, process, script
from benchmarks.algorithms.patchworks import Shape, coast_in_memory, describe
from benchmarks.imagery_catalogue import serving
from benchmarks.imagery_forms import NAMES
from benchmarks.imagery_items import write_item
from benchmarks.timing import WITH_QGIS

SCENES = {"small": (750, 550), "large": (2700, 2150)}
PAN_BANDS = {"small": (1500, 1100), "large": (7700, 6300)}
DATES = [f"2025-0{month}-01" for month in range(1, 7)]
CLOUD, CLOUD_SIDE = 9, 50
OUTPUT = OUT / "output.tif"


def write_dates(shape: Shape, folder: Path) -> None:
    real, random = coast_in_memory(shape), np.random.default_rng(2)
    for day in DATES:
        date = replace(real, counts=np.ceil(real.counts * random.uniform(0.9, 1)).astype("uint16"))
        cloudy = random.random(np.floor_divide(shape, CLOUD_SIDE)) < 0.2
        cloud = np.kron(cloudy, np.ones((CLOUD_SIDE, CLOUD_SIDE), bool))
        classes = np.where(cloud, np.uint8(CLOUD), date.classes)
        planes = np.concatenate([date.counts, [classes]])
        date.write(folder / "dates" / f"{day}.tif", planes, (*NAMES, "SCL"), nodata=0)
        write_item(date, folder / "catalogue", day, "48QXH", classes, block=1024)


def write_pan_pair(shape: Shape, folder: Path) -> None:
    real = coast_in_memory(shape)
    fine = real.counts[:4]
    coarse = fine.reshape(4, shape[0] // 4, 4, -1, 4).mean(axis=(2, 4), dtype="float32")
    colour = replace(real, transform=real.transform @ Affine.scale(4))
    colour.write(folder / "colour.tif", coarse.astype("uint16"), NAMES[:4], nodata=0)
    real.write(
        folder / "pan.tif", fine.mean(axis=0, dtype="float32").astype("uint16"), None, nodata=0
    )


def jobs(size: str) -> Iterator[Job]:
    folder = made_once(INPUTS / f"dates-{size}", partial(write_dates, SCENES[size]))
    dates, detail = sorted(folder.glob("dates/*")), f"{describe(SCENES[size])}, six dates"
    yield Job(
        "prepareimagery",
        detail,
        {"FOLDER": folder / "dates", "OUTPUT": OUTPUT},
        ["prepare", folder / "dates", "-o", OUTPUT],
        script("median", OUTPUT, *dates),
    )

    with rasterio.open(dates[0]) as date:
        west, south, east, north = transform_bounds(date.crs, "EPSG:4326", *date.bounds)
    with serving(folder / "catalogue") as catalogue:
        items = [f"{catalogue.url}/{p.parent.name}/{p.name}" for p in folder.glob("catalogue/*/*")]
        bands = ("B02", "B03", "B04", "B08", "B11", "B12", "SCL")
        yield Job(
            "getsentinel2",
            f"{detail}, on loopback",
            {"EXTENT": f"{west},{east},{south},{north} [EPSG:4326]", "CATALOGUE": catalogue.url}
            | {"START": DATES[0], "END": DATES[-1], "OUTPUT": OUTPUT},
            [
                *("sentinel2", f"--extent={west},{south},{east},{north}", "-o", OUTPUT),
                *("--catalogue", catalogue.url, "--start", DATES[0], "--end", DATES[-1]),
            ],
            script("median", OUTPUT, *("|".join(f"{i}/{b}.tif" for b in bands) for i in items)),
        )

    folder = made_once(INPUTS / f"pan-{size}", partial(write_pan_pair, PAN_BANDS[size]))
    colour, pan = folder / "colour.tif", folder / "pan.tif"
    options = ("TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=2", "NUM_THREADS=ALL_CPUS")
    yield Job(
        "pansharpen",
        describe(PAN_BANDS[size]),
        {"INPUT": colour, "PAN": pan, "OUTPUT": OUTPUT},
        ["pansharpen", colour, "--pan", pan, "-o", OUTPUT],
        process(
            *(WITH_QGIS, "gdal_pansharpen", pan, colour, OUTPUT, "-threads", "ALL_CPUS"),
            *(word for option in options for word in ("-co", option)),
        ),
    )
