"""Gaofen-1, -2 and -6 Level 1A: raw counts in sensor geometry, with RPCs and an XML sheet."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath

from defusedxml import ElementTree

from tidewood.errors import TidewoodError
from tidewood.imagery.bundle import Bundle
from tidewood.imagery.files import open_raster
from tidewood.imagery.metadata import parsing
from tidewood.imagery.mosaic import several_images
from tidewood.imagery.orthorectification import map_grid, orthorectified
from tidewood.imagery.product import Band, Calibration, Product
from tidewood.imagery.radiometry import GAINS
from tidewood.imagery.source import ImageSource

IMAGE_FILE = re.compile(r"(GF[126][B-D]?_.*L1A\d+)(?:-(MSS\d?|MUX\d?|PAN\d?))?\.tiff?", re.I)
BANDS = ("blue", "green", "red", "nir")
# Mean solar irradiance in W/m2/um, by satellite. Its cameras differ by under 1%.
IRRADIANCES = {
    "GF1": (1945.0, 1854.0, 1543.0, 1081.0),
    "GF2": (1942.0, 1854.0, 1542.0, 1086.0),
    "GF6": (1946.0, 1832.0, 1558.0, 1091.0),
}
PAN_PIXELS = 4  # along each side of a multispectral pixel
BEIJING_HOURS = 8
# The sun's elevation is worked out to better than this.
SUN_DEGREES = 3


def describe_gaofen(bundle: Bundle, source: ImageSource) -> Product:
    images = [member for member in bundle.members if IMAGE_FILE.fullmatch(member.name)]
    pans = [member for member in images if "-PAN" in member.name.upper()]
    spectral = [member for member in images if member not in pans]
    if len(spectral) > 1:
        raise several_images(bundle.path.name, spectral[0].name, spectral[1].name)
    if not spectral:
        raise _incomplete(pans[0].name)
    image, elevation = spectral[0], source.elevation or 0.0
    if not source.gains:
        raise TidewoodError(
            "{name} holds Gaofen's raw Level 1A counts; give it to Prepare imagery or Pan-sharpen "
            "with the gains of its camera and year (--gains).",
            name=image.name,
        )
    sheet = next((m for m in bundle.members if m == image.with_suffix(".xml")), None)
    if sheet is None:
        raise _incomplete(image.name)
    with parsing(sheet.name):
        fields = {entry.tag: entry.text for entry in ElementTree.fromstring(bundle.read(sheet))}
        pixel_size, zenith = float(fields["ImageGSD"]), float(fields["SolarZenith"])
        time = datetime.fromisoformat(fields["CenterTime"])
    product = Product(image.name, [], top_of_atmosphere=True)
    with open_raster(bundle.raster(image)) as dataset:
        if not dataset.rpcs or dataset.count != len(BANDS):
            raise _incomplete(image.name)
        zenith = _true_zenith(zenith, time, dataset.rpcs.long_off, dataset.rpcs.lat_off)
        day = time.timetuple().tm_yday
        calibrations = _calibrations(source, image.name[:3].upper(), zenith, day)
        grid = map_grid(dataset, pixel_size, elevation)
        raster = orthorectified(dataset, grid, elevation)
        for index, (name, calibration) in enumerate(zip(BANDS, calibrations, strict=True), 1):
            product.bands.append(
                Band(raster, index, f"B{index}", name, dataset.dtypes[0], calibration)
            )
    for pan in pans[:1]:
        with open_raster(bundle.raster(pan)) as dataset:
            if not dataset.rpcs:
                raise _incomplete(pan.name)
            fine = grid.resized(grid.width * PAN_PIXELS, grid.height * PAN_PIXELS)
            raster = orthorectified(dataset, fine, elevation)
            product.bands.append(Band(raster, 1, "PAN", "pan", dataset.dtypes[0]))
    product.files = list(dict.fromkeys(map(bundle.file, (*images, sheet))))
    if isinstance(elevation, str):
        product.files.append(Path(elevation))
    return product


def same_product(member: PurePosixPath, other: PurePosixPath) -> bool:
    named = IMAGE_FILE.fullmatch(member.name)
    return bool(named and other.parent == member.parent and other.name.startswith(named[1]))


def _true_zenith(stated: float, time: datetime, longitude: float, latitude: float) -> float:
    """Some sheets give the sun's elevation as SolarZenith. Their time is Beijing's."""
    year = 2 * math.pi * (time.timetuple().tm_yday - 81) / 365
    declination, latitude = math.radians(23.45) * math.sin(year), math.radians(latitude)
    sundial_minutes = 9.87 * math.sin(2 * year) - 7.53 * math.cos(year) - 1.5 * math.sin(year)
    hours = time.hour - BEIJING_HOURS + (time.minute + sundial_minutes) / 60
    from_noon = math.radians(15 * (hours - 12) + longitude)
    sine = math.sin(latitude) * math.sin(declination)
    sine += math.cos(latitude) * math.cos(declination) * math.cos(from_noon)
    elevation = math.degrees(math.asin(sine))
    is_elevation = abs(stated - elevation) < min(SUN_DEGREES, abs(90 - stated - elevation))
    return 90 - stated if is_elevation else stated


def _calibrations(
    source: ImageSource, satellite: str, zenith: float, day: int
) -> list[Calibration]:
    """Radiance is gain x count + bias, and reflectance its share of what the sun gives."""
    gains = _one_for_each_band(source.gains or (), "--gains")
    biases = _one_for_each_band(source.biases or (0.0,) * len(BANDS), "--biases")
    irradiances = _one_for_each_band(source.irradiances or IRRADIANCES[satellite], "--irradiances")
    if min(*gains, *irradiances) <= 0:
        raise TidewoodError("--gains and --irradiances must be above zero; correct them.")
    sun_distance = 1 - 0.01672 * math.cos(math.radians(0.9856 * (day - 4)))
    factor = math.pi * sun_distance**2 / math.cos(math.radians(zenith))
    return [
        Calibration(gain * factor / irradiance, bias * factor / irradiance, GAINS)
        for gain, bias, irradiance in zip(gains, biases, irradiances, strict=True)
    ]


def _one_for_each_band(numbers: Sequence[float], option: str) -> Sequence[float]:
    if len(numbers) != len(BANDS):
        raise TidewoodError(
            "{option} has {count} numbers; give four, for blue, green, red and near infrared, and "
            "none for the panchromatic band.",
            option=option,
            count=len(numbers),
        )
    return numbers


def _incomplete(name: str) -> TidewoodError:
    return TidewoodError(
        "{name} is not a whole Gaofen product; keep the four-band image, its .xml and every .rpb "
        "together, as they were delivered.",
        name=name,
    )
