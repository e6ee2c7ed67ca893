"""What providers' metadata files say about stored values."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from defusedxml import ElementTree

from tidewood.errors import TidewoodError
from tidewood.imagery import names
from tidewood.imagery.product import Calibration
from tidewood.imagery.radiometry import LANDSAT

SENTINEL2_FILE = re.compile(r"MTD_MSIL(1C|2A)\.xml", re.IGNORECASE)
LANDSAT_LEVEL1_FILE = re.compile(r"L\w{3}_L1.*_MTL\.txt", re.IGNORECASE)


@dataclass(frozen=True)
class Metadata:
    # By band number, as `names.band_number` spells it.
    calibrations: dict[str, Calibration]
    top_of_atmosphere: bool


@contextmanager
def parsing(name: str) -> Iterator[None]:
    try:
        yield
    except (ElementTree.ParseError, LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise TidewoodError(
            "The metadata file {name} is damaged or incomplete; download the product again.",
            name=name,
        ) from error


def sentinel2_metadata(content: bytes, name: str) -> Metadata:
    """Old scenes are reprocessed with the offset, so only the file can tell, never the date."""
    level1 = "1C" in name.upper()
    with parsing(name):
        root = ElementTree.fromstring(content)
        count = float(root.findtext(f".//{'' if level1 else 'BOA_'}QUANTIFICATION_VALUE"))
        offsets = {
            int(element.get("band_id")): float(element.text)
            for element in root.iter("RADIO_ADD_OFFSET" if level1 else "BOA_ADD_OFFSET")
        }
        calibrations = {
            number: Calibration(1 / count, offsets.get(position, 0) / count, name)
            for position, number in enumerate(names.SENTINEL2_NUMBERS)
        }
    return Metadata(calibrations, level1)


def landsat_level1_metadata(content: bytes, name: str) -> Metadata:
    with parsing(name):
        fields = dict(re.findall(r"(\w+) = (\S+)", content.decode()))
        sun = math.sin(math.radians(float(fields["SUN_ELEVATION"])))
        numbers = re.findall(r"REFLECTANCE_MULT_BAND_(\d+)", " ".join(fields))
        calibrations = {
            number: Calibration(
                float(fields[f"REFLECTANCE_MULT_BAND_{number}"]) / sun,
                float(fields[f"REFLECTANCE_ADD_BAND_{number}"]) / sun,
                LANDSAT,
            )
            for number in numbers
        }
    return Metadata(calibrations, top_of_atmosphere=True)
