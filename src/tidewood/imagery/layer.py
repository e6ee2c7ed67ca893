"""The bands and masks that one raster contributes to a scene."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader
from rasterio.windows import Window

from tidewood.grid import Grid
from tidewood.imagery.block_cache import StoredBlocks
from tidewood.imagery.files import reading
from tidewood.imagery.masks import RULES
from tidewood.imagery.product import Band, Calibration, Mask
from tidewood.imagery.resampling import Pixels, blank

# Few enough that each step finds the previous one's pixels in the processor's cache.
CHUNK_PIXELS = 1 << 16
# Wider than any measurement, but inside the huge numbers that stand for nodata.
FINITE = (-1e30, 1e30)


@dataclass
class Layer:
    dataset: DatasetReader
    grid: Grid
    bands: list[Band]
    masks: list[Mask]
    nodata: float | None = None  # the user's, besides the file's own
    # Stored values outside these cannot be measurements.
    limits: tuple[float, float] = FINITE
    # Whether a pixel is fill when none of its bands is above zero, as stored or calibrated.
    dark_is_fill: bool = False
    calibrations: list[Calibration] = field(init=False)

    def __post_init__(self) -> None:
        self.calibrations = [Calibration()] * len(self.bands)
        self._indexes = [band.index for band in self.bands]
        self._indexes += [index for mask in self.masks for index in mask.indexes]
        self._buffer = np.empty(0)
        self.blocks = StoredBlocks(self.dataset, self._indexes)
        declared = [self.dataset.nodatavals[band.index - 1] for band in self.bands]
        declared += [self.nodata, *(band.fill for band in self.bands)]
        self.fills = {
            float(value) for value in declared if value is not None and np.isfinite(value)
        }
        # An alpha band is among `masks` if it really is one, so only a true mask counts here.
        self._has_mask = self.dataset.mask_flag_enums[self._indexes[0] - 1] == [
            MaskFlags.per_dataset
        ]

    def read(self, window: Window) -> Pixels:
        values = blank(len(self.bands), self.grid.crop(window))[0]
        return values, self.read_into(window, list(values))

    def read_into(self, window: Window, planes: Sequence[np.ndarray]) -> np.ndarray:
        """Fill a plane for each band, or none if only the validity is wanted, and return that."""
        with reading(self.dataset.name):
            stored = self._stored(window)
            valid = (
                self.dataset.read_masks(self._indexes[0], window=window) > 0
                if self._has_mask
                else np.ones(stored.shape[1:], bool)
            )
        rows = max(1, CHUNK_PIXELS // stored.shape[2])
        with np.errstate(over="ignore", invalid="ignore"):
            for top in range(0, len(valid), rows):
                part = slice(top, top + rows)
                self._convert(stored[:, part], valid[part], [plane[part] for plane in planes])
        return valid

    def _stored(self, window: Window) -> np.ndarray:
        if len({self.dataset.dtypes[index - 1] for index in self._indexes}) == 1:
            shape = (len(self._indexes), int(window.height), int(window.width))
            if self._buffer.size < math.prod(shape):  # new memory costs as much as converting it
                self._buffer = np.empty(math.prod(shape), self.dataset.dtypes[self._indexes[0] - 1])
            out = self._buffer[: math.prod(shape)].reshape(shape)
            return self.dataset.read(self._indexes, window=window, out=out)
        # A VRT may stack bands of several types, which rasterio will not read together.
        return np.stack([self.dataset.read(index, window=window) for index in self._indexes])

    def _convert(self, stored: np.ndarray, valid: np.ndarray, planes: list[np.ndarray]) -> None:
        position = len(self.bands)
        if position:
            self._keep_measured(stored[:position], valid)
        for mask in self.masks:
            valid &= RULES[mask.rule](stored[position : position + len(mask.indexes)])
            position += len(mask.indexes)
        for plane, band, calibration in zip(planes, stored, self.calibrations, strict=False):
            if band.dtype == plane.dtype:
                np.multiply(band, np.float32(calibration.scale), out=plane)
            else:
                plane[:] = band
                if calibration.scale != 1:
                    plane *= np.float32(calibration.scale)
            if calibration.offset:
                plane += np.float32(calibration.offset)
        if planes and not valid.all():
            zero_hidden(planes, valid)

    def _keep_measured(self, stored: np.ndarray, valid: np.ndarray) -> None:
        """Most chunks hold no doubtful value, which their extremes show at little cost."""
        low, high = self.limits
        lowest = stored[0] if len(stored) == 1 else stored.min(axis=0)
        least, most = float(lowest.min()), float(stored.max())
        if has_nan := math.isnan(least):
            least, most = float(np.fmin.reduce(lowest, None)), float(np.fmax.reduce(stored, None))
        if has_nan or least < low:
            valid &= lowest >= _as_stored(low, stored, math.ceil)
        if most > high:
            valid &= stored.max(axis=0) <= _as_stored(high, stored, math.floor)
        for fill in self.fills:
            if least <= fill <= most and low <= fill <= high:
                # In a photograph, one band alone reaches 0 or 255 in shadow and glare.
                if stored.dtype == np.uint8:
                    valid &= (stored != _as_stored(fill, stored)).any(axis=0)
                elif fill == least:
                    valid &= lowest != _as_stored(fill, stored)
                else:
                    valid &= (stored != _as_stored(fill, stored)).all(axis=0)
        # People add an offset to the fill as well. The margin absorbs its rounding.
        black = max(0, min(-c.offset / c.scale for c in self.calibrations)) * (1 + 1e-6)
        if self.dark_is_fill and least <= black:
            black = _as_stored(black, stored, math.floor)
            if (valid & (lowest <= black)).any():
                valid &= stored.max(axis=0) > black


def zero_hidden(planes: Iterable[np.ndarray], valid: np.ndarray) -> None:
    """Keeping every bit where valid, and none elsewhere, is the quickest way. It clears NaN too."""
    kept = -valid.astype(np.int32)
    for plane in planes:
        np.bitwise_and(plane.view(np.int32), kept, out=plane.view(np.int32))


def _as_stored(number: float, stored: np.ndarray, whole: Callable[[float], int] = round) -> float:
    """Compared with a float, integers would first be converted, which is many times slower."""
    return number if stored.dtype.kind == "f" else whole(number)
