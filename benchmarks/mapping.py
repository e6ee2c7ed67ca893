"""Whole-process time and memory of mapping, beside a plain float32 loop over TAHRNet.

Usage: python -m benchmarks.mapping [speed] [memory] [tile]
"""

import os
import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from benchmarks.timing import SHARED_DATA, WORK, measure, print_row, qgis_process, tidewood
from tidewood.inference.graphs import float_graph
from tidewood.inference.model import SHIPPED, open_model

MAP = WORK / "map.tif"
SENTINEL2_TILE = 10_980


def scene(height: int, width: int, striped: bool = False) -> Path:
    """Jambelí in 2025, mirrored to any size, with data in every pixel."""
    path = WORK / f"scene-{height}x{width}-{'striped' if striped else 'tiled'}.tif"
    if path.exists():
        return path
    with rasterio.open(SHARED_DATA / "evaluation" / "jambeli_2025.tif") as source:
        pixels, names = source.read(), source.descriptions
        profile = source.meta | {"height": height, "width": width, "compress": "deflate"}
    pixels = pixels.clip(min=1)
    rows, columns = (
        np.pad(np.arange(have), (0, want), "symmetric")[:want]
        for have, want in zip(pixels.shape[1:], (height, width), strict=True)
    )
    WORK.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    options = {"tiled": not striped, "predictor": 2, "zlevel": 1, "bigtiff": "if_safer"}
    with rasterio.open(partial, "w", **profile, **options) as target:
        target.descriptions = names
        for top in range(0, height, 256):
            strip = pixels[:, rows[top : top + 256]][:, :, columns]
            target.write(strip, window=Window(0, top, width, strip.shape[1]))
    return partial.rename(path)


def baseline(image: Path) -> float:
    network = WORK / "tahrnet-float32.onnx"
    network.write_bytes(float_graph(open_model("accurate").content).SerializeToString())
    command = [sys.executable, "-m", "benchmarks.plain_loop", network, image, MAP]
    run = measure(list(map(str, command)))
    print_row(image.stem, "plain loop", f"{run.seconds:.1f}", "1.0", f"{run.peak_megabytes:.0f}")
    return run.seconds


def compare(image: Path, seconds: float, name: str, command: list[str], **options: object) -> None:
    run = measure(command, **options)  # type: ignore[arg-type]
    ratio = f"{seconds / run.seconds:.1f}"
    print_row(image.stem, name, f"{run.seconds:.1f}", ratio, f"{run.peak_megabytes:.0f}")


def speed() -> None:
    print_row("Scene", "Run", "Seconds", "Times the baseline's speed", "Peak MB")
    for image, repeats in ((scene(1280, 1920), 3), (scene(8192, 8192), 1)):
        seconds = baseline(image)
        for model in SHIPPED:
            command = tidewood("map", image, "-o", MAP, "--model", model)
            in_qgis = qgis_process(
                "tidewood:mapmangroveextent", INPUT=image, MODEL=model, OUTPUT=MAP
            )
            compare(image, seconds, f"{model}, command", command, repeats=repeats)
            compare(image, seconds, f"{model}, qgis_process", in_qgis, repeats=repeats)
            if repeats > 1:
                plain = os.environ | {"TIDEWOOD_RUNTIME": "onnxruntime"}
                name = f"{model}, command, ONNX Runtime"
                compare(image, seconds, name, command, repeats=repeats, environment=plain)


def tile() -> None:
    print_row("Scene", "Run", "Seconds", "Times the baseline's speed", "Peak MB")
    seconds = baseline(scene(SENTINEL2_TILE, SENTINEL2_TILE))
    for striped in (False, True):
        image = scene(SENTINEL2_TILE, SENTINEL2_TILE, striped)
        for model in SHIPPED:
            command = tidewood("map", image, "-o", MAP, "--model", model)
            compare(image, seconds, f"{model}, command", command)


def memory() -> None:
    print_row("Scene", "Run", "Seconds", "Seconds for 100 million pixels", "Peak MB")
    probability = ["--probability", WORK / "probability.tif"]
    runs = {
        "accurate, probabilities": ["--model", "accurate", *probability],
        "fast, probabilities": ["--model", "fast", *probability],
        "fast, polygons": ["--model", "fast", "--polygons", WORK / "patches.gpkg"],
    }
    for name, options in runs.items():
        for side in (4096, 16_384):
            image = scene(side, side)
            run = measure(tidewood("map", image, "-o", MAP, *options))
            rate = f"{run.seconds / side**2 * 1e8:.1f}"
            print_row(image.stem, name, f"{run.seconds:.1f}", rate, f"{run.peak_megabytes:.0f}")


if __name__ == "__main__":
    for shipped in SHIPPED:  # Fills the cache of compiled networks.
        measure(tidewood("map", scene(1280, 1920), "-o", MAP, "--model", shipped))
    for part in sys.argv[1:] or ("speed", "memory", "tile"):
        {"speed": speed, "memory": memory, "tile": tile}[part]()
