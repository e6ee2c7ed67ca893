"""`tidewood sentinel2`."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from tidewood.cli.preparing_options import composite_options, output_option, parse_numbers
from tidewood.cli.running import Result, reported
from tidewood.errors import TidewoodError

EARTH_SEARCH = "https://earth-search.aws.element84.com/v1"
# The first is the better processed, and the second has the years that it lacks.
COLLECTIONS = ("sentinel-2-c1-l2a", "sentinel-2-l2a")
# Year first, because 01/02/2024 is two different days.
DATE = click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"])


@click.command("sentinel2")
@click.option("--area", metavar="POLYGONS", help="The outline of the estuary.")
@click.option("--extent", metavar="W,S,E,N", help="Or a box, in degrees.")
@click.option("--start", required=True, type=DATE, metavar="YYYY-MM-DD", help="The first day.")
@click.option("--end", required=True, type=DATE, metavar="YYYY-MM-DD", help="The last day.")
@output_option
@composite_options
@click.option(
    "--looks",
    type=click.IntRange(1, 50),
    default=12,
    show_default=True,
    help="Stop adding scenes once every place has been seen clear this often.",
)
@click.option(
    "--max-cloud",
    type=click.FloatRange(0, 100),
    default=80,
    show_default=True,
    metavar="PERCENT",
    help="Skip scenes with more cloud over their whole tile.",
)
@click.option("--catalogue", default=EARTH_SEARCH, show_default=True, help="A STAC API.")
@click.option(
    "--collection",
    "collections",
    multiple=True,
    default=COLLECTIONS,
    show_default=True,
    help="Repeat it for several, the preferred one first.",
)
@reported
def command(
    area: str | None,
    extent: str | None,
    start: datetime,
    end: datetime,
    output: Path,
    count: Path | None,
    looks: int,
    max_cloud: float,
    catalogue: str,
    collections: tuple[str, ...],
    **options: Any,
) -> Result:
    """Download a cloud-free Sentinel-2 composite of an area.

    The catalogue is sent the dates and the area's bounding box.

    \b
    Example:
      tidewood sentinel2 --area estuary.gpkg --start 2024-01-01 --end 2024-12-31 -o 2024.tif
    """
    from tidewood.imagery.preparation.outline import Outline
    from tidewood.imagery.preparation.prepare import PrepareSettings, StackPaths
    from tidewood.imagery.preparation.sentinel2 import Query, get_composite
    from tidewood.vectors import VectorSource

    if bool(area) == bool(extent):
        raise TidewoodError("Give either --area or --extent, and not both.")
    outline = Outline(VectorSource.parse(area) if area else _extent(extent or ""))
    query = Query(outline, start.date(), end.date(), catalogue, collections, max_cloud, looks)
    return get_composite(query, StackPaths(output, count), PrepareSettings(**options))


def _extent(text: str) -> tuple[float, float, float, float]:
    numbers = parse_numbers(text, "--extent")
    if len(numbers) == 4:
        west, south, east, north = numbers
        if max(abs(west), abs(east)) <= 360 and west != east and -90 <= south < north <= 90:
            return west, south, east, north
    raise TidewoodError(
        "--extent cannot be {text!r}; give west, south, east and north in degrees.", text=text
    )
