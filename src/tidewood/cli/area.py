"""`tidewood area`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidewood.cli import measure_options as shared
from tidewood.cli.running import Result, reported

if TYPE_CHECKING:
    from tidewood.measure.zones import Zones


@click.command("area")
@click.argument("paths", metavar="MAP...", nargs=-1, required=True)
@click.option("-o", "--output", type=shared.FILE, help="The table: .csv or .xlsx.")
@shared.html_option
@shared.classes_option
@shared.decimal_comma_option
@reported
@shared.zone_options
@shared.map_options()
def command(
    paths: tuple[str, ...],
    output: Path | None,
    html: Path | None,
    wanted: tuple[str, ...],
    decimal_comma: bool,
    zones: "Zones | None",
    reading: shared.Reading,
) -> Result:
    """Summarize area in hectares, by class and zone.

    Each MAP is a class raster, or a probability raster for expected hectares.

    \b
    Example:
      tidewood area map.tif --zones estuaries.gpkg -o hectares.xlsx --html hectares.html
    """
    from tidewood.measure.maps import MapSource
    from tidewood.measure.summary import summarise_area

    sources = [MapSource(path, **reading) for path in paths]
    return summarise_area(sources, output, html, zones, wanted, decimal_comma)
