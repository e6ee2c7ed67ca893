"""What a band's label means. Numbers mean nothing until the sensor is known."""

import functools
import re
from collections.abc import Sequence

HEIGHT = "height"

# In order of wavelength, which is also Sentinel-2's order.
REFLECTIVE = (
    *("coastal", "blue", "green", "red", "rededge1", "rededge2", "rededge3", "nir", "nir08"),
    *("nir09", "cirrus", "swir1", "swir2"),
)
SENTINEL2_NUMBERS = ("1", "2", "3", "4", "5", "6", "7", "8", "8a", "9", "10", "11", "12")
# Central wavelengths in nanometres.
WAVELENGTHS = dict(
    zip(
        REFLECTIVE,
        (443, 490, 560, 665, 705, 740, 783, 842, 865, 945, 1375, 1610, 2190),
        strict=True,
    )
)
_LANDSAT_8_AND_9 = (
    *("coastal", "blue", "green", "red", "nir", "swir1", "swir2", "pan", "cirrus"),
    *("thermal", "thermal2"),
)
_LANDSAT_4_TO_7 = ("blue", "green", "red", "nir", "swir1", "thermal", "swir2", "pan")
NUMBERING = {
    "sentinel2": dict(zip(SENTINEL2_NUMBERS, REFLECTIVE, strict=True)),
    "landsat8": {str(number): name for number, name in enumerate(_LANDSAT_8_AND_9, 1)},
    "landsat7": {str(number): name for number, name in enumerate(_LANDSAT_4_TO_7, 1)},
}

_SPELLINGS = {
    "coastal": "coastal|coastal_?aerosol|(?<!qa_)aerosols?",
    "blue": "blue|bleu",
    "green": "green|vert",
    "red": "red|rouge",
    "rededge1": "red_?edge(_?1)?|re1",
    "rededge2": "red_?edge_?2|re2",
    "rededge3": "red_?edge_?3|re3",
    "nir": "nir(_?1|_broad)?|near_?(infra_?red|ir)|infra_?red|pir",
    "nir08": "nir_?08|nir_?2|nir_narrow|narrow_nir|red_?edge_?4",
    "nir09": "nir_?09|water_?vapou?r",
    "cirrus": "cirrus",
    "swir1": "swir_?(1|16|1_6|1600|1610)|short_?wave_infra_?red_?1",
    "swir2": "swir_?(2|22|2_2)|short_?wave_infra_?red_?2",
    "pan": "pan|panchromatic",
    HEIGHT: "height|n?dsm|chm|mn[hs]",
    # The rest are masks, which `masks.RULES` reads.
    "scl": "scl|scene_classification(_map)?",
    "qa_pixel": "qa_?pixel",
    "bqa": "bqa",
    "qa60": "qa60",
    "fmask": "fmask",
    "cloud_mask": "cloud_?mask|clm",
    "data_mask": "data_?mask|valid(ity)?_?mask",
}
# Too common in file names and longer labels to count unless they are the whole label.
_WHOLE_LABELS = {
    "swir": "swir1",
    "r": "red",
    "g": "green",
    "b": "blue",
    "n": "nir",
    "ir": "nir",
    "alpha": "data_mask",
    "mask": "data_mask",
    "valid": "data_mask",
    "cloud": "cloud_mask",
    "clouds": "cloud_mask",
}
_NUMBER = re.compile(r"(?<![^_])(?:sr_|st_|toa_)?b(?:and)?_?0?(8a|1[0-2]|[1-9])(?![^_])")
_WORDS = {name: re.compile(f"(?<![^_])(?:{words})(?![^_])") for name, words in _SPELLINGS.items()}
_OTHER_LIGHT = re.compile(r"pan|yellow|(b|band)?_?\d.*")
_PRODUCT_NAMES = {
    "landsat8": r"l[co]0?[89]|landsat_?[89]|hls_l30",
    "landsat7": r"l[et]0?[457]|landsat_?[457]",
    "sentinel2": r"s2[a-d]|sentinel_?2[a-d]?|hls_s30|t\d\d[a-z]{3}_\d{8}t\d{6}",
}


def plain(label: str) -> str:
    """Lower-case words joined by underscores."""
    return re.sub(r"[\W_]+", "_", label.casefold()).strip("_")


@functools.lru_cache(maxsize=1024)
def band_token(label: str) -> re.Match[str] | None:
    """The part of `plain(label)` that names a band: the last, or of those the longest."""
    text = plain(label)
    found = [match for pattern in (_NUMBER, *_WORDS.values()) for match in pattern.finditer(text)]
    return max(found, key=lambda match: (match.end(), len(match[0])), default=None)


def band_number(label: str) -> str | None:
    token = band_token(label)
    return token[1] if token and token.re is _NUMBER else None


def canonical(label: str, sensor: str | None = "sentinel2") -> str | None:
    """Tidewood's name for a band, such as `red` for B04; None if the label does not tell."""
    if number := band_number(label):
        return NUMBERING[sensor].get(number) if sensor else None
    if token := band_token(label):
        return next(name for name, pattern in _WORDS.items() if pattern is token.re)
    return _WHOLE_LABELS.get(plain(label))


def has_words(text: str, pattern: str) -> bool:
    return bool(re.search(f"(?<![^_])(?:{pattern})(?![^_])", plain(text)))


def is_colour_infrared(file_name: str) -> bool:
    """IGN's infrared orthophotos say red, green, blue inside, like any three-band picture."""
    return has_words(file_name, "irc|cir")


def at_wavelength(wavelength: float) -> str | None:
    """The band that lies within 3% of this many nanometres or micrometres."""
    nanometres = wavelength * 1000 if wavelength < 20 else wavelength
    nearest = min(WAVELENGTHS, key=lambda name: abs(WAVELENGTHS[name] - nanometres))
    return nearest if abs(nanometres / WAVELENGTHS[nearest] - 1) < 0.03 else None


def light_among(bands: Sequence[str]) -> list[str]:
    """Beside bands that are known to be light, an index or a temperature is something else."""
    light = [band for band in bands if band in REFLECTIVE or _OTHER_LIGHT.fullmatch(band)]
    return light or [band for band in bands if band != HEIGHT]


def by_wavelength(name: str) -> int:
    return REFLECTIVE.index(name) if name in REFLECTIVE else len(REFLECTIVE)


def guess_sensor(labels: Sequence[str], file_name: str) -> str | None:
    """Whose numbering the labels follow, or None where two sensors would fit."""
    numbers = [number for label in labels if (number := band_number(label))]
    present = set(numbers)
    if "8a" in present:
        return "sentinel2"
    landsat = any(has_words(label, r"s[rt]_b\d+|qa_pixel|bqa") for label in labels)
    # B1, B2, B3... in one file may be nothing but positions in a stack of any bands.
    positional = numbers == [str(position + 1) for position in range(len(numbers))]
    positional &= not any(has_words(labels[0], words) for words in _PRODUCT_NAMES.values())
    if "12" in present and not positional:
        return "sentinel2"
    named = [sensor for sensor, words in _PRODUCT_NAMES.items() if has_words(file_name, words)]
    if len(named) == 1 and (landsat or not positional or len(numbers) == 1):
        return None if landsat and named == ["sentinel2"] else named[0]
    if landsat:
        if "10" in present or any(has_words(label, "sr_b6") for label in labels):
            return "landsat8"
        thermal = any(has_words(label, "st_b6") for label in labels)
        return (
            "landsat7" if thermal or (present >= {"1", "5", "7"} and "6" not in present) else None
        )
    if positional:
        return None
    if any(has_words(label, "scl|qa60") for label in labels):
        return "sentinel2"
    if "10" in present:
        return "landsat8"
    if present >= {"8", "11"}:
        return "sentinel2"
    padded = any(has_words(label, r"b0\d") for label in labels)
    return (
        "sentinel2" if not present & {"5", "6", "7"} and (present & {"8", "11"} or padded) else None
    )
