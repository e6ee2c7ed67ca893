"""One value a pixel from several looks at it, shaped (look, band, row, column)."""

from collections.abc import Sequence

import numpy as np

from tidewood.errors import TidewoodError

MEDIAN, LOW_TIDE = "median", "low-tide"
# Low tide is the median of this share of a pixel's looks: the driest.
DRIEST_SHARE = 0.25
# Cloud that the mask missed looks drier than water. It is this much bluer than the pixel's
# darkest look, and whiter than sand.
HAZE_EXCESS, HAZE_BLUE_OVER_RED = 0.04, 0.85


def check_bands(method: str, bands: Sequence[str]) -> None:
    if method == LOW_TIDE and not ("green" in bands and {"swir1", "nir"} & set(bands)):
        raise TidewoodError(
            "A low-tide composite needs the green band, and swir1 or nir, for its water index; "
            "keep those bands, or use the median."
        )


def composite(
    looks: np.ndarray, clear: np.ndarray, bands: Sequence[str], method: str, is_reflectance: bool
) -> np.ndarray:
    """(band, row, column), and 0 where no look is `clear` (look, row, column)."""
    if len(looks) == 1:
        return looks[0]
    if method == LOW_TIDE:
        clear = _driest(dict(zip(bands, looks.swapaxes(0, 1), strict=True)), clear, is_reflectance)
    return _median(looks, clear)


def _median(looks: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """NumPy's own nanmedian takes several times as long."""
    count = chosen.sum(axis=0).ravel()
    pixel = np.arange(count.size)
    lower, upper = (
        np.maximum(count - 1, 0) // 2 * count.size + pixel,
        count // 2 * count.size + pixel,
    )
    last = np.where(chosen, np.float32(0), np.float32(np.inf))
    medians = np.empty(looks.shape[1:], np.float32)
    for median, band in zip(medians, looks.swapaxes(0, 1), strict=True):
        ranked = _sorted(band + last)
        median.ravel()[:] = np.where(count, (ranked.take(lower) + ranked.take(upper)) / 2, 0)
    return medians


def _sorted(planes: np.ndarray) -> np.ndarray:
    """In place along the first axis, by Batcher's merge exchange (Knuth, algorithm 5.2.2 M).

    Comparing whole planes is far quicker than sorting each pixel's few values in turn.
    """
    spare = np.empty_like(planes[0])
    top = 1 << (len(planes) - 1).bit_length() - 1
    bit = top
    while bit:
        span, parity, distance = top, 0, bit
        while distance:
            for first in range(len(planes) - distance):
                if first & bit == parity:
                    low, high = planes[first], planes[first + distance]
                    np.minimum(low, high, out=spare)
                    np.maximum(low, high, out=high)
                    low[:] = spare
            span, parity, distance = span // 2, bit, span - bit
        bit //= 2
    return planes


def _driest(bands: dict[str, np.ndarray], clear: np.ndarray, is_reflectance: bool) -> np.ndarray:
    """By Xu's MNDWI, which also feels the water under a canopy, or without swir1 by NDWI."""
    if is_reflectance and {"blue", "red"} <= bands.keys():
        blue = np.where(clear, bands["blue"], np.inf)
        hazy = (blue > blue.min(axis=0) + HAZE_EXCESS) & (blue > HAZE_BLUE_OVER_RED * bands["red"])
        clear = clear & ~hazy
    green = np.maximum(bands["green"], 1e-4)
    infrared = np.maximum(bands["swir1" if "swir1" in bands else "nir"], 1e-4)
    wetness = np.where(clear, (green - infrared) / (green + infrared), np.inf)
    wanted = np.ceil(clear.sum(axis=0) * DRIEST_SHARE).astype(np.intp)
    wettest = np.take_along_axis(_sorted(wetness.copy()), np.maximum(wanted - 1, 0)[None], axis=0)
    return clear & (wetness <= wettest)
