"""A float32 network on ONNX Runtime, a tile at a time, overlapping by 15%.

This is the work that Deepness does with its defaults, without QGIS around it.
Usage: tile_loop NETWORK IMAGE OUTPUT
"""

import sys

import numpy as np
import onnxruntime
import rasterio
from rasterio.windows import Window

OVERLAP_SHARE = 0.15


def main(network: str, image: str, output: str) -> None:
    session = onnxruntime.InferenceSession(network, providers=["CPUExecutionProvider"])
    _, bands, _, side = session.get_inputs()[0].shape
    overlap = round(OVERLAP_SHARE * side)
    with rasterio.open(image) as source:
        scale = np.float32(10_000 if source.dtypes[0] == "uint16" else 1)
        classes = np.zeros(source.shape, np.uint8)
        for top in range(0, source.height - overlap, side - overlap):
            for left in range(0, source.width - overlap, side - overlap):
                pixels = source.read(window=Window(left, top, side, side))
                _, height, width = pixels.shape
                tile = np.zeros((1, bands, side, side), np.float32)
                tile[0, :, :height, :width] = pixels / scale
                probabilities = session.run(None, {"bands": tile})[0][0, :, :height, :width]
                down, across = (overlap // 2 * (edge > 0) for edge in (top, left))
                kept = probabilities.argmax(axis=0)[down:, across:]
                classes[top + down : top + height, left + across : left + width] = kept
        profile = source.profile | {"count": 1, "dtype": "uint8", "nodata": 255}
    with rasterio.open(output, "w", **profile) as target:
        target.write(classes, 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
