"""`tidewood assess`."""

from typing import TYPE_CHECKING, Any

import click

from tidewood.cli import measure_options as shared
from tidewood.cli.running import Result, reported
from tidewood.errors import TidewoodError

if TYPE_CHECKING:
    from tidewood.measure.reference import Reference


@click.command("assess")
@click.argument("path", metavar="MAP")
@click.option("-o", "--output", "table", type=shared.FILE, help="Figures by class: .csv or .xlsx.")
@click.option("--matrix", type=shared.FILE, help="The error matrix: .csv or .xlsx.")
@shared.html_option
@shared.classes_option
@shared.decimal_comma_option
@reported
@shared.reference_options
@shared.map_options()
def command(
    path: str, reference: "Reference | None", reading: shared.Reading, **options: Any
) -> Result:
    """Assess accuracy and area against reference data.

    A random sample gives hectares with 95% intervals. A full raster or polygons give IoU, F1 and
    area bias.

    \b
    Examples:
      tidewood assess map.tif --reference sample.gpkg -o accuracy.xlsx --html accuracy.html
      tidewood assess map.tif --reference labels.tif
    """
    from tidewood.measure.assess import assess_map
    from tidewood.measure.maps import MapSource

    if reference is None:
        raise TidewoodError("There is nothing to assess the map against; give --reference.")
    return assess_map(MapSource(path, **reading), reference, **options)
