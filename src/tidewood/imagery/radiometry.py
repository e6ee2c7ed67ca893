"""Stored values -> reflectance. Metadata proposes a scale and offset, and the pixels check them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery.product import Band, Calibration
from tidewood.imagery.source import ImageSource
from tidewood.language import translated

# Leaves out -9999, -32768 and 65535, which are fill or saturation whether tagged or not.
STORED_LIMITS = (-9000.0, 65534.0)
# Glint and cloud pass 1, and over-corrected water dips below 0, but not by this much.
REFLECTANCE_LIMITS = (-0.5, 3.2)
# Sentinel-2 has added this, as 1000 counts, since processing baseline 04.00.
SENTINEL2_SHIFT = 0.1
# How dark the darkest pixels are. With the shift in them they cannot be BLACK, and are seldom
# DARK. Without it, only cloud and bare ground are never DIM.
BLACK, DARK, DIM = 0.04, 0.08, 0.2
# Bases under which the numbers are exact, and no shift can hide in the pixels.
SETTINGS, PREPARED, LANDSAT = "your settings", "Tidewood's own tags", "Landsat's metadata"
GAINS = "your gains"
PIXELS, TAGS, BROWSER = "the pixel values", "the file's tags", "the browser's 16-bit convention"
COUNTS, FRACTIONS = Calibration(1e-4, 0.0, PIXELS), Calibration(1.0, 0.0, PIXELS)
# These see more of the atmosphere than of the ground, and its correction can overshoot in them.
_NO_EVIDENCE = ("coastal", "blue", "cirrus", "nir09")


def calibrate(
    bands: Sequence[Band], stored: np.ndarray, source: ImageSource, name: str
) -> list[Calibration]:
    """A calibration for each band, given a (band, n) sample of its valid stored values."""
    unscaled = [band for band in bands if band.calibration is None]
    if source.scale is None and any(band.dtype == "uint8" for band in unscaled):
        raise TidewoodError(
            "{name} is an 8-bit picture, not reflectance; download the 16-bit or float bands, or "
            "give --scale if these really are scaled reflectance.",
            name=name,
        )
    fractions = _are_fractions(stored)
    # Labels and tags outlive the arithmetic that turns counts into fractions.
    calibrations = [
        _proposed(
            FRACTIONS
            if fractions and (not band.calibration or band.calibration.scale < 0.01)
            else band.calibration or COUNTS,
            source,
        )
        for band in bands
    ]
    if stored.size == 0:
        return calibrations
    proposed = _by_name([band.name for band in bands], applied(calibrations, stored))
    if _is_impossible(proposed):
        raise _impossible(name, stored, calibrations)
    shift = _shift(proposed, calibrations, name) if may_hide_shift(calibrations, source) else 0
    if shift:
        calibrations = [
            Calibration(c.scale, round(c.offset - shift, 9), PIXELS) for c in calibrations
        ]
    if np.mean(_darkest(proposed) - shift < -0.05) > 0.25:
        raise _impossible(name, stored, calibrations)
    return calibrations


def may_hide_shift(calibrations: Sequence[Calibration], source: ImageSource) -> bool:
    exact = any(c.basis in (PREPARED, LANDSAT, GAINS) for c in calibrations)
    return source.offset is None and not exact


def check_same_shift(names: Sequence[str], samples: dict[str, np.ndarray]) -> None:
    """Tiles from before and after January 2022 look alike. Takes each one's reflectance."""
    tiles = {tile: _by_name(names, sample) for tile, sample in samples.items() if sample.size}
    clean = [tile for tile, bands in tiles.items() if _floor(bands) < BLACK]
    shifted = [tile for tile, bands in tiles.items() if _is_clearly_shifted(bands)]
    if clean and shifted:
        raise TidewoodError(
            "The pixels of {shifted} seem to carry Sentinel-2's offset of 1000, and those of "
            "{clean} do not; give the tiles one by one to Prepare imagery, or set --offset.",
            shifted=shifted[0],
            clean=clean[0],
        )


def looks_uncorrected(names: Sequence[str], reflectance: np.ndarray) -> bool:
    """Above the air nothing is dark in the blue, and most leaves are bluer than they are green."""
    bands = _by_name(names, reflectance)
    if not {"blue", "green", "red", "nir"} <= bands.keys():
        return False
    plants = (bands["nir"] > 3 * bands["red"]) & (bands["nir"] > 0.15)
    if np.count_nonzero(plants) < 50:
        return False
    blue, green = bands["blue"][plants], bands["green"][plants]
    return bool(np.mean(bands["blue"] < 0.055) < 0.001 and np.mean(blue > green) > 0.5)


def basis_for_people(basis: str) -> str:
    """Anything else is the name of a metadata file."""
    phrases = {
        Calibration().basis: translated("the values as stored"),
        SETTINGS: translated("your settings"),
        GAINS: translated("your gains"),
        PREPARED: translated("Tidewood's own tags"),
        LANDSAT: translated("Landsat's metadata"),
        PIXELS: translated("the pixel values"),
        TAGS: translated("the file's tags"),
        BROWSER: translated("the browser's 16-bit convention"),
    }
    return phrases.get(basis, basis)


def applied(calibrations: Sequence[Calibration], stored: np.ndarray) -> np.ndarray:
    scales, offsets = np.array([(c.scale, c.offset) for c in calibrations], np.float32).T
    return stored * scales[:, None] + offsets[:, None]


def stored_limits(calibrations: Sequence[Calibration]) -> tuple[float, float]:
    """The stored values that can be reflectance."""
    low, high = REFLECTANCE_LIMITS
    # Products that have an offset all keep 0 for fill.
    lowest = min(1e-9 if c.offset < -0.05 else (low - c.offset) / c.scale for c in calibrations)
    highest = max((high - c.offset) / c.scale for c in calibrations)
    return max(lowest, STORED_LIMITS[0]), min(highest, STORED_LIMITS[1])


def _are_fractions(stored: np.ndarray) -> bool:
    if np.array_equal(stored, stored.round()):
        return False
    return bool(np.mean(np.abs(stored) <= REFLECTANCE_LIMITS[1]) > 0.99)


def _proposed(calibration: Calibration, source: ImageSource) -> Calibration:
    if source.scale is not None:
        calibration = replace(calibration, scale=source.scale, basis=SETTINGS)
    if source.offset is not None:
        calibration = replace(calibration, offset=source.offset, basis=SETTINGS)
    if not 0 < calibration.scale < np.inf or not -np.inf < calibration.offset < 1:
        raise TidewoodError(
            "A scale of {scale:g} and an offset of {offset:g} cannot give reflectance; it is the "
            "stored value times --scale plus --offset, such as 0.0001 and -0.1.",
            scale=calibration.scale,
            offset=calibration.offset,
        )
    if calibration.offset < -1:  # in counts, as ESA writes it
        calibration = replace(calibration, offset=calibration.offset * calibration.scale)
    return calibration


def _by_name(names: Sequence[str], values: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(names, values, strict=True))


def _is_impossible(bands: dict[str, np.ndarray]) -> bool:
    values = np.array(list(bands.values()))
    wrong = np.mean(values > 2) > 0.5 or np.mean(values > REFLECTANCE_LIMITS[1]) > 0.1
    if "nir" in bands and "red" in bands:
        nir, red = bands["nir"], bands["red"]
        # Cloud can be this bright, but it is white. Water can be this dark, but it is not at its
        # brightest in the near infrared.
        wrong |= np.mean((nir > 0.95) & (nir > 1.3 * red)) > 0.02
        plants = (nir > 1.5 * np.abs(red)) & (nir >= values.max(axis=0))
        wrong |= nir.size > 100 and values.max() < 0.0256 and np.mean(plants) > 0.05
    return bool(wrong)


def _impossible(
    name: str, stored: np.ndarray, calibrations: Sequence[Calibration]
) -> TidewoodError:
    if calibrations[0].basis == GAINS:
        return TidewoodError(
            "With these coefficients {name} cannot be reflectance; check --gains, which are "
            "usually 0.03 to 0.25, and --biases.",
            name=name,
        )
    low, high = np.percentile(stored, [1, 99])
    return TidewoodError(
        "The values in {name} ({low:.5g} to {high:.5g}) cannot be reflectance as they are scaled; "
        "use a surface reflectance product, or give its --scale, --offset and --nodata.",
        name=name,
        low=float(low),
        high=float(high),
    )


def _shift(bands: dict[str, np.ndarray], calibrations: Sequence[Calibration], name: str) -> float:
    """By how much the reflectance is too high: Sentinel-2's shift, nothing, or minus the shift."""
    darkest = _darkest(bands)
    if all(np.isclose(c.offset, -SENTINEL2_SHIFT) for c in calibrations):
        # Water may dip a little below zero, but land does not.
        land = bands.get("nir", darkest) > 0.05
        if _floor(bands) > -0.05 and np.mean(land & (darkest < -0.015)) < 0.05:
            return 0.0
        feedback.warn(
            "The metadata of {name} asks for an offset of -0.1, but its pixels have already had "
            "it; it is not applied twice.",
            name=name,
        )
        return -SENTINEL2_SHIFT
    floor = _floor(bands)
    # Without red, bright bands say nothing: a forest has no dark pixel in the near infrared.
    if floor < BLACK or "red" not in bands:
        return 0.0
    if _is_clearly_shifted(bands):
        feedback.warn(
            "The pixels of {name} still carry Sentinel-2's offset of 1000, which its metadata "
            "does not mention; it has been removed (--offset 0 would keep it).",
            name=name,
        )
        return SENTINEL2_SHIFT
    unshifted = _unshifted(bands)
    if "nir" not in bands:
        doubtful = DARK <= floor < DIM
    elif floor < DARK:
        # Over-corrected water can be this dark in spite of the shift, but a canopy cannot.
        doubtful = np.mean(_canopy(unshifted)) > max(0.05, 10 * np.mean(_canopy(bands)))
    else:
        # With no plant under either reading, as in cloud or desert, the map is the same.
        plants = (unshifted["nir"] > 2.5 * unshifted["red"]) & (unshifted["nir"] > 0.1)
        doubtful = floor < DIM and np.mean(plants) > 0.001
    settled = all(c.basis != PIXELS for c in calibrations) or np.mean(darkest < BLACK) > 0.001
    if doubtful and not settled:
        raise TidewoodError(
            "{name} has no dark pixels, so it is either hazy or still carries Sentinel-2's offset "
            "of 1000; set --offset to -0.1 if it does, or to 0 if it does not.",
            name=name,
        )
    return 0.0


def _darkest(bands: dict[str, np.ndarray]) -> np.ndarray:
    ground = [values for band, values in bands.items() if band not in _NO_EVIDENCE]
    return np.min(ground or list(bands.values()), axis=0)


def _floor(bands: dict[str, np.ndarray]) -> float:
    darkest = _darkest(bands)
    return float(np.partition(darkest, darkest.size // 50)[darkest.size // 50])


def _unshifted(bands: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {band: values - np.float32(SENTINEL2_SHIFT) for band, values in bands.items()}


def _is_clearly_shifted(bands: dict[str, np.ndarray]) -> bool:
    """Water and canopy are nearly black in some band, so the darkest pixels must turn into them."""
    if _floor(bands) < DARK or not {"red", "nir"} <= bands.keys():
        return False
    darkest, unshifted = _darkest(bands), _unshifted(bands)
    natural = _water(unshifted) | _canopy(unshifted)
    return bool(np.mean(natural[darkest <= np.percentile(darkest, 10)]) > 0.5)


def _water(bands: dict[str, np.ndarray]) -> np.ndarray:
    infrared, green = bands.get("swir1", bands["nir"]), bands.get("green", bands["red"])
    return (infrared < 0.04) & (infrared < green + 0.01) & (bands["nir"] < 0.1)


def _canopy(bands: dict[str, np.ndarray]) -> np.ndarray:
    red, nir = bands["red"], bands["nir"]
    green = bands.get("green", red)
    canopy = (np.abs(red) < 0.07) & (nir > 3 * red) & (nir > 0.1) & (green >= red)
    return canopy & (green > bands["blue"]) if "blue" in bands else canopy  # haze is blue
