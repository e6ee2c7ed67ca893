"""Copy the needed blocks of a cloud-optimised GeoTIFF, by range requests."""

from collections.abc import Callable
from pathlib import Path
from threading import Event

import rasterio
import requests.utils
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from tidewood.grid import Grid
from tidewood.imagery.preparation import catalogue
from tidewood.imagery.preparation.catalogue import Asset
from tidewood.imagery.resampling import footprint
from tidewood.rasters import BLOCK

# GDAL repeats a request that the server turns down, but not one that breaks off.
ATTEMPTS = 3


class DownloadError(Exception):
    pass


def download(
    asset: Asset, path: Path, area: Grid, needed: Callable[[Grid], bool], stop: Event
) -> bool:
    """Write the part of the asset under `area`, but for the blocks that are not `needed`.

    Returns False if the asset does not reach the area.
    """
    for _ in range(ATTEMPTS):
        try:
            with (
                rasterio.Env(**_options(asset.url)),
                # No other driver, so that a catalogue cannot point GDAL at anything but pixels.
                rasterio.open(f"/vsicurl/{asset.url}", driver="GTiff") as remote,
            ):
                return _copy(remote, asset, path, area, needed, stop)
        except RasterioIOError as error:
            failure = error
        if stop.is_set():
            break
    raise DownloadError from failure


def _options(url: str) -> dict[str, object]:
    # curl knows neither the proxy that Windows is set to, nor HTTP_PROXY in capitals.
    proxy = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url))
    return {
        "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
        "GDAL_HTTP_MAX_RETRY": catalogue.RETRIES,
        "GDAL_HTTP_RETRY_DELAY": catalogue.FIRST_WAIT_SECONDS,
        "GDAL_HTTP_CONNECTTIMEOUT": catalogue.TIMEOUT_SECONDS,
        "GDAL_HTTP_LOW_SPEED_TIME": catalogue.TIMEOUT_SECONDS,
        "GDAL_HTTP_LOW_SPEED_LIMIT": 100,
        # Or GDAL would remember a failure, and not ask again.
        "CPL_VSIL_CURL_NON_CACHED": f"/vsicurl/{url}",
        **({"GDAL_HTTP_PROXY": proxy, "GDAL_HTTPS_PROXY": proxy} if proxy else {}),
    }


def _copy(
    remote: DatasetReader,
    asset: Asset,
    path: Path,
    area: Grid,
    needed: Callable[[Grid], bool],
    stop: Event,
) -> bool:
    whole = Grid.of(remote)
    if (under := footprint(area, whole, margin=2)) is None:
        return False
    # Starting on a block of the copy, each remote block fills whole blocks of it.
    (top, bottom), (left, right) = under.toranges()
    left, top = left // BLOCK * BLOCK, top // BLOCK * BLOCK
    crop = Window(left, top, right - left, bottom - top)
    grid = whole.crop(crop)
    profile = {"width": grid.width, "height": grid.height, "count": 1, "dtype": remote.dtypes[0]}
    profile |= {"crs": grid.crs, "transform": grid.transform, "nodata": 0, "tiled": True}
    with rasterio.open(path, "w", "GTiff", **profile, compress="zstd", zstd_level=1) as copy:
        if remote.dtypes[0] != "uint8":
            copy.scales, copy.offsets = (asset.scale,), (asset.offset,)
        for _, block in remote.block_windows(1):
            if stop.is_set() or not rasterio.windows.intersect(block, crop):
                continue
            part = block.intersection(crop)
            if needed(whole.crop(part)):
                place = Window(part.col_off - left, part.row_off - top, part.width, part.height)
                copy.write(remote.read(1, window=part), 1, window=place)
    return True
