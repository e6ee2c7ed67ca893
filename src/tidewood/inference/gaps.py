"""Keep nodata and the image's edge from misleading the network."""

import numpy as np


def fill_tile(tile: np.ndarray, values: np.ndarray, valid: np.ndarray, mirror: bool) -> None:
    """Fill gaps and the rest of the tile by mirroring, so the network sees only real ground."""
    height, width = valid.shape
    if not mirror:
        tile[:, height:] = tile[:, :, width:] = 0
        tile[:, :height, :width] = values
        return
    if not valid.all():
        values = _mirror_into_gaps(values, valid)
    if valid.shape != tile.shape[1:]:
        padding = ((0, 0), (0, tile.shape[1] - height), (0, tile.shape[2] - width))
        values = np.pad(values, padding, "symmetric")
    tile[:] = values


def _mirror_into_gaps(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    gaps = np.nonzero(~valid)
    nearest = distance_transform_edt(~valid, return_distances=False, return_indices=True)[:, *gaps]
    opposite = (2 * nearest - gaps).clip(0, np.array(valid.shape)[:, None] - 1)
    filled = values.copy()
    rows, columns = np.where(valid[*opposite], opposite, nearest)
    filled[:, ~valid] = values[:, rows, columns]
    return filled
