"""Read rasters and write others of the same size and format, with no work between.

Usage: copy_rasters FOLDER OUTPUTS INPUT..., where OUTPUTS such as 5,0 stands for a raster of five
float bands and a class raster.
"""

import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import rasterio

from tidewood.grid import Grid
from tidewood.rasters import class_raster, float_raster, legend

WINDOW_SIZE = 512


def copy(folder: str, outputs: str, *inputs: str) -> None:
    with ExitStack() as stack:
        threads = psutil.cpu_count(logical=False)
        stack.enter_context(rasterio.Env(GDAL_NUM_THREADS=threads, GDAL_CACHEMAX=96 << 20))
        sources = [stack.enter_context(rasterio.open(path)) for path in inputs]
        grid, targets = Grid.of(sources[0]), []
        for number, bands in enumerate(map(int, outputs.split(","))):
            path = Path(folder) / f"copy{number}.tif"
            if bands:
                targets.append(stack.enter_context(float_raster(path, grid, ["band"] * bands, {})))
            else:
                targets.append(stack.enter_context(class_raster(path, grid, legend("ab"), {})))
        for window in grid.windows(WINDOW_SIZE):
            values, *_ = (source.read(window=window) for source in sources)
            for target in targets:
                if target.dtypes[0] == "uint8":
                    target.write(values[:1] > np.float32(0.04), window=window)
                else:
                    target.write(values[np.arange(target.count) % len(values)], window=window)


if __name__ == "__main__":
    copy(*sys.argv[1:])
