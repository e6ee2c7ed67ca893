"""Products with a file for each band: Sentinel-2 SAFE, Landsat, browser downloads, COGs."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePath, PurePosixPath

from tidewood.imagery import metadata, names
from tidewood.imagery.bundle import Bundle
from tidewood.imagery.files import open_raster
from tidewood.imagery.masks import DATA_MASK, RULES
from tidewood.imagery.mosaic import Tile, mosaic, several_images
from tidewood.imagery.product import Calibration, Mask, Product
from tidewood.imagery.radiometry import BROWSER
from tidewood.imagery.raster_bands import is_top_of_atmosphere, tagged_band
from tidewood.imagery.source import ImageSource

# EO Browser and Copernicus Browser stretch reflectance from 0 to 1 over all 16 bits.
BROWSER_RAW = Calibration(1 / 65535, 0.0, BROWSER)


def is_band_file(member: PurePath, tile: Tile) -> bool:
    """Browsers add a validity band to each file, and deliver the scene classes as a picture."""
    picture = len(tile.bands) <= 4 and not tile.is_stack and names.canonical(member.stem) == "scl"
    return picture or (len(tile.bands) <= 2 and bool(names.band_token(member.stem)))


def scene_key(stem: str) -> str:
    """What the names of one scene's band files have in common."""
    text, token = names.plain(stem), names.band_token(stem)
    rest = f"{text[: token.start()]}_{text[token.end() :]}" if token else text
    return names.plain(re.sub(r"(?<![^_])(r?\d0m|raw)(?![^_])", "", rest))


def describe_band_files(
    bundle: Bundle, tiles: dict[PurePosixPath, Tile], source: ImageSource
) -> Product:
    # Theia delivers each band twice: with (FRE) and without (SRE) a correction for slope.
    if any(names.has_words(member.stem, "fre") for member in tiles):
        tiles = {m: tile for m, tile in tiles.items() if not names.has_words(m.stem, "sre")}
    stems = [member.stem for member in tiles]
    stated = _metadata(bundle)
    # The files' names are the better witness: a folder may be called anything.
    sensor = source.sensor or next(
        filter(None, (names.guess_sensor(stems, name) for name in (stems[0], bundle.path.name))),
        None,
    )
    product = Product(bundle.path.name, [], sensor=sensor)
    by_name: dict[str, dict[str, Tile]] = defaultdict(dict)
    for member, tile in tiles.items():
        token = names.band_token(member.stem)
        name = names.canonical(member.stem, sensor) or (token[0] if token else member.stem)
        by_name[name][str(member)] = tile
    for name in sorted(by_name, key=names.by_wavelength):
        finest = min(tile.pixel_size[0] for tile in by_name[name].values())
        chosen = {m: t for m, t in by_name[name].items() if t.pixel_size[0] < finest * 1.4}
        raster = mosaic(list(chosen.values()), product.name)
        if name == "red":
            product.tile_bounds = {member: tile.bounds for member, tile in chosen.items()}
        _add(product, raster, PurePosixPath(next(iter(chosen))).stem, name, stated)
    product.top_of_atmosphere = (
        stated.top_of_atmosphere
        if stated
        else is_top_of_atmosphere(f"{stems[0]} {product.name}", product)
    )
    return product


def _add(
    product: Product, raster: str, stem: str, name: str, stated: metadata.Metadata | None
) -> None:
    with open_raster(raster) as dataset:
        if name in RULES:
            product.masks.append(Mask(raster, (1, 2, 3) if dataset.count >= 3 else (1,), name))
            return
        token = names.band_token(stem)
        band = tagged_band(dataset, raster, 1, token[0].upper() if token else stem, name, stem)
        if dataset.count == 2:
            product.masks.append(Mask(raster, (2,), DATA_MASK))
        elif dataset.nodata is None and band.dtype != "uint8":
            band = replace(band, fill=0)
    if stated and (calibration := stated.calibrations.get(names.band_number(stem) or "")):
        band = replace(band, calibration=calibration, fill=0)
    elif "(raw)" in stem.casefold() and band.dtype == "uint16" and not band.calibration:
        band = replace(band, calibration=BROWSER_RAW)
    product.bands.append(band)


def _metadata(bundle: Bundle) -> metadata.Metadata | None:
    for pattern, parse in (
        (metadata.SENTINEL2_FILE, metadata.sentinel2_metadata),
        (metadata.LANDSAT_LEVEL1_FILE, metadata.landsat_level1_metadata),
    ):
        found = [member for member in bundle.members if pattern.fullmatch(member.name)]
        if len(found) > 1:
            first, second = (str(member).replace("/", " ") for member in found[:2])
            raise several_images(bundle.path.name, first, second)
        if found:
            return parse(bundle.read(found[0]), found[0].name)
    return None
