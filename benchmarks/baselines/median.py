"""A cloud-free median as an analyst writes it with rasterio and NumPy.

Usage: median OUTPUT DATE..., where a date is its rasters joined by |, the scene classes last.
"""

import sys
import warnings

import numpy as np
import rasterio

CLEAR = (2, 4, 5, 6, 7, 11)


def main(output: str, *dates: str) -> None:
    with rasterio.open(dates[0].split("|")[0]) as first:
        profile, shape = first.profile, first.shape
    looks = []
    for date in dates:
        planes = []
        for path in date.split("|"):
            with rasterio.open(path) as file:
                planes += list(file.read(out_shape=(file.count, *shape)))
        looks.append(np.where(np.isin(planes[-1], CLEAR), np.float32(planes[:-1]), np.nan))
    with warnings.catch_warnings(action="ignore"):
        median = np.nan_to_num(np.nanmedian(looks, axis=0)).astype("uint16")
    with rasterio.open(output, "w", **profile | {"count": len(median), "zlevel": 1}) as file:
        file.write(median)


if __name__ == "__main__":
    main(*sys.argv[1:])
