"""From what the user points at to the product that it is."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath

from tidewood.errors import TidewoodError
from tidewood.imagery import gaofen, names
from tidewood.imagery.band_files import describe_band_files, is_band_file, scene_key
from tidewood.imagery.bundle import ARCHIVE_SUFFIXES, Bundle
from tidewood.imagery.files import display_name, files_behind, open_raster
from tidewood.imagery.metadata import SENTINEL2_FILE
from tidewood.imagery.mosaic import Tile, mosaic, several_images
from tidewood.imagery.product import Band, Product
from tidewood.imagery.raster_bands import describe_raster, tagged_band
from tidewood.imagery.source import ImageSource

RASTER_SUFFIXES = (".tif", ".tiff", ".jp2", ".img", ".asc")
# A band lies at PRODUCT.SAFE/GRANULE/tile/IMG_DATA/R10m/.
_SAFE_DEPTH = 5
_SUB_LAYER = re.compile(r'SENTINEL2_L(?:1C|2A):"?(.+?)"?:\w+:EPSG_\d+')
_IN_ARCHIVE = re.compile(
    r"/vsi(?:zip|tar)/\{?(.+?\.(?:zip|tar|tar\.gz|tgz))\}?(?:[/\\](.*))?", re.I
)
_METADATA = re.compile(rf"{SENTINEL2_FILE.pattern}|manifest\.safe|(.+)_MTL\.(txt|xml|json)", re.I)
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_]?(0[1-9]|1[0-2])[-_]?([0-3]\d)(?!\d)")
# Previews, quality masks, bare-earth models and Landsat 7's two thermal gains come with imagery.
_AUXILIARY = r"msk_\w+|tci|pvi|aot|wvp|thumb(nail)?|preview|mnt|dtm|vcid_\d"


class NoImageryError(TidewoodError):
    pass


def describe(source: ImageSource) -> Product:
    text = str(source.path)
    # GDAL's Sentinel-2 sub-layers hold one resolution each, and a model needs several.
    if sub_layer := _SUB_LAYER.fullmatch(text):
        text = sub_layer[1]
    if not os.path.exists(text) and (inside := _IN_ARCHIVE.fullmatch(text)):
        bundle = Bundle.open(Path(inside[1]))
        if not inside[2]:
            return _describe_bundle(bundle, source)
        member = PurePosixPath(inside[2].replace("\\", "/"))
        product = _describe_around(bundle, member, source)
        return product or _with_files(describe_raster(text, member.name, source), [bundle.path])
    path = Path(os.path.abspath(text))
    if _is_bundle(path):
        return _describe_bundle(Bundle.open(path), source)
    is_part = _METADATA.fullmatch(path.name) or gaofen.IMAGE_FILE.fullmatch(path.name)
    if os.path.isfile(path) and (is_part or names.band_token(path.stem)):
        bundle = _surroundings(path)
        member = PurePosixPath(path.relative_to(bundle.path).as_posix())
        if product := _describe_around(bundle, member, source):
            return product
    return describe_raster(text, display_name(text), source)


def describe_height(path: str) -> tuple[Band, list[Path]]:
    """The height band in a raster or a folder of tiles, and the files that hold it."""
    if not _is_bundle(Path(path)):
        with open_raster(path) as dataset:
            return _height_band(path, Path(path).stem), list(map(Path, files_behind(dataset)))
    bundle = Bundle.open(Path(path))
    members = _rasters(bundle)
    members = [member for member in members if _is_height(member)] or members
    return _height_mosaic(bundle, members), [bundle.file(member) for member in members]


def is_imagery_file(path: PurePath) -> bool:
    return _is_raster(path) and not _is_height(path)


def _is_raster(path: PurePath) -> bool:
    return path.suffix.lower() in RASTER_SUFFIXES and not names.has_words(path.stem, _AUXILIARY)


def _is_bundle(path: Path) -> bool:
    archive = os.path.isfile(path) and path.name.lower().endswith(ARCHIVE_SUFFIXES)
    return archive or os.path.isdir(path)


def _surroundings(file: Path) -> Bundle:
    for folder in file.parents[:_SAFE_DEPTH]:
        in_granule = folder == file.parent or file.relative_to(folder).parts[0] == "GRANULE"
        if in_granule and (folder / "GRANULE").is_dir():
            return Bundle.open(folder)
    beside = sorted(name for name in os.listdir(file.parent) if not name.startswith("."))
    return Bundle(file.parent, tuple(map(PurePosixPath, beside)))


def _describe_around(bundle: Bundle, member: PurePosixPath, source: ImageSource) -> Product | None:
    """QGIS offers files and not folders, so a metadata or band file stands for its whole scene."""
    if metadata := _METADATA.fullmatch(member.name):
        stem = metadata[2] or ""
        beside = [m for m in bundle.members if m.is_relative_to(member.parent)]
        return _describe_bundle(bundle.only([m for m in beside if m.name.startswith(stem)]), source)
    if _is_raw_gaofen(bundle, member):
        parts = [other for other in bundle.members if gaofen.same_product(member, other)]
        return gaofen.describe_gaofen(bundle.only(parts), source)
    if source.bands or not is_band_file(member, Tile.of(bundle.raster(member))):
        return None
    key = scene_key(member.stem)
    # Only SAFE spreads a scene over folders; elsewhere another folder is another date.
    root = member.parent
    if "GRANULE" in member.parts:
        root = PurePosixPath(*member.parts[: member.parts.index("GRANULE")])
    related = [
        other
        for other in bundle.members
        if other.is_relative_to(root)
        and (
            (names.band_token(other.stem) and scene_key(other.stem) == key)
            or SENTINEL2_FILE.fullmatch(other.name)
            or names.plain(other.name) == f"{key}_mtl_txt"
        )
    ]
    if len(_rasters(bundle.only(related), required=False)) < 2:
        return None
    return _describe_bundle(bundle.only(related), source)


def _describe_bundle(bundle: Bundle, source: ImageSource) -> Product:
    if any(_is_raw_gaofen(bundle, member) for member in bundle.members):
        return gaofen.describe_gaofen(bundle, source)
    if not _rasters(bundle, required=False) and (archives := _archives(bundle)):
        if len(archives) > 1:
            raise several_images(bundle.path.name, archives[0].name, archives[1].name)
        return _describe_bundle(Bundle.open(archives[0]), source)
    members = _rasters(bundle)
    heights = [member for member in members if _is_height(member)]
    tiles = {m: Tile.of(bundle.raster(m)) for m in members if not _is_height(m)}
    tiles = {member: tile for member, tile in tiles.items() if not tile.is_result}
    if not tiles:
        raise _no_imagery(bundle)
    bands = {member: tile for member, tile in tiles.items() if is_band_file(member, tile)}
    stacks = {m: tile for m, tile in tiles.items() if m not in bands and len(tile.bands) > 1}
    if len(bands) >= 3 or (bands and not stacks):
        tiles = bands
        _check_one_date(bundle, tiles)
        product = describe_band_files(bundle, tiles, source)
    else:
        tiles = stacks or tiles
        first = next(iter(tiles))
        _check_one_kind(bundle, tiles)
        if tiles[first].bands[0][0] != "uint8":  # orthophotos are flown over days, and balanced
            _check_one_date(bundle, tiles)
        raster = mosaic(list(tiles.values()), bundle.path.name)
        product = replace(describe_raster(raster, first.name, source), name=bundle.path.name)
        product.tile_bounds = {member.name: tile.bounds for member, tile in tiles.items()}
    if heights and not source.height:
        product.find_height = lambda: _height_mosaic(bundle, heights)
    metadata = [member for member in bundle.members if _METADATA.fullmatch(member.name)]
    return _with_files(product, [bundle.file(member) for member in (*tiles, *heights, *metadata)])


def _is_raw_gaofen(bundle: Bundle, member: PurePosixPath) -> bool:
    """An image that other software has orthorectified may keep its name."""
    if not gaofen.IMAGE_FILE.fullmatch(member.name):
        return False
    with open_raster(bundle.raster(member)) as dataset:
        return bool(dataset.rpcs or dataset.transform.is_identity)


def _archives(bundle: Bundle) -> list[Path]:
    files = map(bundle.file, bundle.members) if bundle.path.is_dir() else []
    return [file for file in files if file.name.lower().endswith(ARCHIVE_SUFFIXES)]


def _with_files(product: Product, files: list[Path]) -> Product:
    return replace(product, files=list(dict.fromkeys(files)))


def _rasters(bundle: Bundle, required: bool = True) -> list[PurePosixPath]:
    members = list(filter(_is_raster, bundle.members))
    if required and not members:
        raise _no_imagery(bundle)
    return members


def _no_imagery(bundle: Bundle) -> TidewoodError:
    return NoImageryError(
        "{path} holds no GeoTIFF or JPEG 2000 imagery; choose the folder or archive that has the "
        "image files, and check that it was downloaded in full.",
        path=bundle.path,
    )


def _check_one_date(bundle: Bundle, members: Iterable[PurePosixPath]) -> None:
    dated = {date.groups(): m.name for m in members if (date := _DATE.search(m.stem))}
    if len(dated) > 1:
        raise several_images(bundle.path.name, *list(dated.values())[:2])


def _check_one_kind(bundle: Bundle, members: Iterable[PurePosixPath]) -> None:
    """Colour and infrared orthophotos differ in nothing but their names."""
    kinds = {names.is_colour_infrared(member.name): member.name for member in members}
    if len(kinds) > 1:
        raise several_images(bundle.path.name, *kinds.values())


def _is_height(member: PurePath) -> bool:
    return names.canonical(member.stem) == names.HEIGHT


def _height_mosaic(bundle: Bundle, members: list[PurePosixPath]) -> Band:
    kinds = {names.has_words(member.stem, "mns|dsm"): member.name for member in members}
    if len(kinds) > 1:
        raise TidewoodError(
            "{name} mixes altitude ({altitude}) with height above ground ({height}); put the kind "
            "that the model was trained on in a folder of its own, and give it as --height.",
            name=bundle.path.name,
            altitude=kinds[True],
            height=kinds[False],
        )
    tiles = [Tile.of(bundle.raster(member)) for member in members]
    return _height_band(mosaic(tiles, bundle.path.name, as_floats=True), members[0].stem)


def _height_band(raster: str, label: str) -> Band:
    with open_raster(raster) as dataset:
        if not 1 <= dataset.count <= 2:  # a second band is alpha
            raise TidewoodError(
                "{name} has {count} bands, so it is not a height raster; choose one with a single "
                "band in metres.",
                name=display_name(raster),
                count=dataset.count,
            )
        return tagged_band(dataset, raster, 1, label, names.HEIGHT, "")
