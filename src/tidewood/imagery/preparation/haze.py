"""Dark-object subtraction (Chavez 1988): haze is what lifts the darkest ground above 1%."""

from collections.abc import Sequence

import numpy as np

from tidewood.imagery.names import WAVELENGTHS

DARKEST_PERCENT = 0.1
DARK_OBJECT_REFLECTANCE = 0.01


def haze(bands: Sequence[str], sample: np.ndarray) -> np.ndarray:
    """The reflectance to take off each band, given a (band, n) sample of the scene."""
    found = np.zeros(len(bands), np.float32)
    light = [position for position, band in enumerate(bands) if band in WAVELENGTHS]
    if not light or not sample.size:
        return found
    darkest = np.percentile(sample[light], DARKEST_PERCENT, axis=1)
    lifted = np.maximum(darkest - DARK_OBJECT_REFLECTANCE, 0)
    # A scene without deep water has nothing dark in the infrared. Haze falls at least as fast as
    # the wavelength grows, so the shortest band sets a ceiling on the others.
    wavelengths = np.array([WAVELENGTHS[bands[position]] for position in light])
    shortest = wavelengths.argmin()
    found[light] = np.minimum(lifted, lifted[shortest] * wavelengths[shortest] / wavelengths)
    return found
