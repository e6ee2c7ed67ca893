"""Find Sentinel-2 Level 2A scenes in a STAC catalogue."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import urlsplit

import shapely
from pystac import STACError, STACTypeError
from pystac_client import Client
from pystac_client.exceptions import APIError
from pystac_client.stac_api_io import StacApiIO
from pystac_client.warnings import PystacClientWarning
from urllib3 import Retry

from tidewood.errors import TidewoodError
from tidewood.imagery import names
from tidewood.imagery.radiometry import SENTINEL2_SHIFT

MOST_ITEMS = 5000
PAGE_ITEMS = 100
TIMEOUT_SECONDS = 60
RETRIES = 4
FIRST_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Asset:
    url: str
    scale: float
    offset: float


@dataclass(frozen=True)
class Item:
    id: str
    collection: str
    # The satellite and the day: the tiles of one pass show the same moment.
    overpass: tuple[str, str]
    cloud_percent: float
    baseline: float
    footprint: shapely.Geometry  # in degrees
    assets: dict[str, Asset]  # by Tidewood's band names


def search(
    url: str, collections: Sequence[str], region: shapely.Geometry, dates: tuple[date, date]
) -> list[Item]:
    """Every item, the clearest passes first, and within a pass the first collection's."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise TidewoodError(
            "{url} is not a web address; give the catalogue as https://...", url=url
        )
    # A search changes nothing, so its POST is as safe to repeat as a GET.
    retry = Retry(
        RETRIES,
        backoff_factor=FIRST_WAIT_SECONDS,
        status_forcelist=(429, 500, 502, 503, 504),
        allowed_methods=None,
    )
    try:
        with warnings.catch_warnings(action="ignore", category=PystacClientWarning):
            io = StacApiIO(max_retries=retry)
            found = Client.open(url, stac_io=io, timeout=TIMEOUT_SECONDS).search(
                collections=list(collections),
                intersects=shapely.geometry.mapping(region),
                datetime=f"{dates[0]}/{dates[1]}",
                limit=PAGE_ITEMS,
                max_items=MOST_ITEMS + 1,
            )
            items = [_item(feature) for feature in found.items_as_dicts() if feature["geometry"]]
    except APIError as error:
        raise TidewoodError(
            "The catalogue {url} did not answer ({reason}); check the address, the connection and "
            "the proxy, or try again later.",
            url=url,
            reason=f"HTTP {error.status_code}" if hasattr(error, "status_code") else _cause(error),
        ) from error
    except (
        STACError,
        STACTypeError,
        PystacClientWarning,
        LookupError,
        ValueError,
        TypeError,
    ) as error:
        raise TidewoodError(
            "{url} does not answer as a STAC catalogue with search does; check the address, and "
            "whether the network asks you to log in.",
            url=url,
        ) from error
    if len(items) > MOST_ITEMS:
        raise TidewoodError(
            "More than {limit} scenes match; choose fewer dates or a smaller area.",
            limit=MOST_ITEMS,
        )
    clouds = defaultdict(list)
    for item in items:
        clouds[item.overpass].append(item.cloud_percent)
    rank = {name: position for position, name in enumerate(collections)}
    return sorted(
        items,
        key=lambda item: (
            sum(clouds[item.overpass]) / len(clouds[item.overpass]),
            item.overpass,
            rank.get(item.collection, len(rank)),
            -item.baseline,
            item.id,
        ),
    )


def _cause(error: BaseException) -> str:
    """Only the kind of fault, because the text may spell out the proxy's password."""
    return type(error.__context__ or error).__name__


def _item(feature: dict[str, Any]) -> Item:
    properties = feature["properties"]
    baseline = float(properties.get("s2:processing_baseline") or 0)
    assets: dict[str, Asset] = {}
    for key, asset in feature["assets"].items():
        name = names.canonical(key)
        # Earth Search also lists each band as a JPEG 2000 file in a bucket that charges.
        if name and name not in assets and urlsplit(asset["href"]).scheme in ("http", "https"):
            stated = (asset.get("raster:bands") or [{}])[0]
            scale = stated.get("scale", asset.get("raster:scale", 1e-4))
            usual = -SENTINEL2_SHIFT if baseline >= 4 else 0
            offset = stated.get("offset", asset.get("raster:offset", usual))
            if properties.get("earthsearch:boa_offset_applied"):
                offset = 0
            assets[name] = Asset(asset["href"], float(scale), float(offset))
    return Item(
        str(feature["id"]),
        feature.get("collection", ""),
        (properties["datetime"][:10], properties.get("platform", "").casefold()),
        float(properties.get("eo:cloud_cover") or 0),
        baseline,
        shapely.make_valid(shapely.geometry.shape(feature["geometry"])),
        assets,
    )
