"""The baseline: a float32 network on ONNX Runtime, a tile at a time, overlapping by 15%.

This is the work that Deepness does with its defaults, without QGIS around it.
Usage: plain_loop.py NETWORK IMAGE OUTPUT
"""

import sys

import numpy as np
import onnxruntime
import rasterio
from rasterio.windows import Window

OVERLAP_SHARE = 0.15


def main(network: str, image: str, output: str) -> None:
    session = onnxruntime.InferenceSession(network, providers=["CPUExecutionProvider"])
    side = session.get_inputs()[0].shape[-1]
    overlap = round(OVERLAP_SHARE * side)
    with rasterio.open(image) as source:
        classes = np.zeros(source.shape, np.uint8)
        for top in range(0, source.height - overlap, side - overlap):
            for left in range(0, source.width - overlap, side - overlap):
                pixels = source.read([1, 2, 3, 4, 5], window=Window(left, top, side, side))
                _, height, width = pixels.shape
                tile = np.zeros((1, 5, side, side), np.float32)
                tile[0, :, :height, :width] = pixels / np.float32(10_000)
                other, mangrove = session.run(None, {"bands": tile})[0][0, :, :height, :width]
                down, across = (overlap // 2 * (edge > 0) for edge in (top, left))
                kept = (mangrove > other)[down:, across:]
                classes[top + down : top + height, left + across : left + width] = kept
        profile = source.profile | {"count": 1, "dtype": "uint8", "nodata": 255}
    with rasterio.open(output, "w", **profile) as target:
        target.write(classes, 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
