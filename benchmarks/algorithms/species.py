"""The species algorithms on simulated stands, beside plain reading, writing and fitting."""

from collections.abc import Iterator
from functools import partial

from benchmarks.algorithms.job import INPUTS, OUT, Job, made_once, script
from benchmarks.algorithms.patchworks import describe
from benchmarks.timing import measure, tidewood
from scripts.simulated_stands import write_stands

SIDES = {"small": 1150, "large": 2750}
EXTRAS = {name: OUT / f"{name}.tif" for name in ("dominant", "community", "uncertainty", "outside")}


def jobs(size: str) -> Iterator[Job]:
    pixels = describe((SIDES[size], SIDES[size]))
    folder = made_once(INPUTS / f"stands-{size}", partial(write_stands, size=SIDES[size], seed=3))
    optical, radar, quad, extent = (
        folder / f"{name}.tif" for name in ("sentinel2", "sentinel1", "quad_pol", "extent")
    )
    plots, raster, new_model = folder / "plots.csv", OUT / "output.tif", OUT / "model.onnx"

    build = ["species", "features", optical, "--sentinel1", radar, "--quad-pol", quad, "-o"]
    features = made_once(folder / "features.tif", lambda path: measure(tidewood(*build, path)))
    yield Job(
        "buildspeciesfeatures",
        f"{pixels}, 29 features",
        {"INPUT": optical, "SENTINEL1": radar, "QUAD_POL": quad, "OUTPUT": raster},
        [*build, raster],
        script("copy_rasters", OUT, 29, features),
    )

    fit = ["species", "fit", features, "--plots", plots, "-o"]
    model = made_once(folder / "model.onnx", lambda path: measure(tidewood(*fit, path)))
    yield Job(
        "fitspeciesmodel",
        f"{pixels}, 55 plots",
        {"INPUT": features, "PLOTS": plots, "OUTPUT": new_model},
        [*fit, new_model],
        script("logistic_fit", features, plots),
    )

    yield Job(
        "mapspeciesprobability",
        f"{pixels}, five rasters",
        {"INPUT": features, "MODEL": model, "EXTENT_MAP": extent, "OUTPUT": raster}
        | {name.upper(): path for name, path in EXTRAS.items()},
        ["species", "map", features, "--model", model, "--extent", extent, "-o", raster]
        + [f"--{name}={path}" for name, path in EXTRAS.items()],
        script("copy_rasters", OUT, "5,2,0,0,0", features, extent),
    )
