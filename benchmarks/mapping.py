"""How mapping grows with the scene: `python -m benchmarks.mapping [memory] [tile]`."""

import sys

from benchmarks.algorithms.job import process
from benchmarks.algorithms.mapping import MAP, POLYGONS, PROBABILITY, tile_loop
from benchmarks.algorithms.patchworks import coast
from benchmarks.timing import Measured, print_header, print_row, tidewood
from tidewood.inference.model import SHIPPED

SENTINEL2_TILE = (10_980, 10_980)
SIDES = (4096, 16_384)


def mapped(image: object, model: str, *options: object) -> Measured:
    return process(*tidewood("map", image, "-o", MAP, "--model", model, *options)).median(1)


def cost(run: Measured) -> str:
    return f"{run.seconds:.1f} s, {run.peak_megabytes:,.0f} MB"


def tile() -> None:
    print_header("Run", "Tiled", "Striped")
    images = coast(SENTINEL2_TILE), coast(SENTINEL2_TILE, tiled=False)
    baseline = tile_loop("accurate", images[0]).median(1)
    print_row("Baseline", cost(baseline), "")
    for model in SHIPPED:
        runs = [mapped(image, model) for image in images]
        print_row(f"`{model}`", *(f"{cost(r)} ({baseline.seconds / r.seconds:.1f}x)" for r in runs))


def memory() -> None:
    print_header("Run", *(f"{side} x {side}" for side in SIDES))
    for model, option, path in (
        ("accurate", "probability", PROBABILITY),
        ("fast", "probability", PROBABILITY),
        ("fast", "polygons", POLYGONS),
    ):
        runs = (mapped(coast((side, side)), model, f"--{option}", path) for side in SIDES)
        print_row(f"`{model}`, `--{option}`", *map(cost, runs))


if __name__ == "__main__":
    for shipped in SHIPPED:  # Fills the cache of compiled networks.
        mapped(coast((300, 300)), shipped)
    for part in sys.argv[1:] or ("memory", "tile"):
        {"memory": memory, "tile": tile}[part]()
