"""`tidewood change`."""

from pathlib import Path
from typing import Any

import click

from tidewood.cli import measure_options as shared
from tidewood.cli.running import Result, reported


@click.command("change")
@click.option("-o", "--output", type=shared.FILE, help="The change map (.tif).")
@click.option("--table", type=shared.FILE, help="Transitions by zone: .csv or .xlsx.")
@click.option("--series", type=shared.FILE, help="Hectares by date and zone: .csv or .xlsx.")
@shared.html_option
@shared.decimal_comma_option
@reported
@shared.zone_options
@shared.series_options
def command(
    maps: list[Any],
    output: Path | None,
    table: Path | None,
    series: Path | None,
    html: Path | None,
    **options: Any,
) -> Result:
    """Map gain and loss from the first MAP to the last.

    Give the maps oldest first. With more than two, the page plots area by date.

    \b
    Example:
      tidewood change map_2021.tif map_2025.tif -o change.tif --table change.csv
    """
    from tidewood.measure.change import ChangeOutputs, map_change

    if len(maps) < 2:
        raise click.UsageError("Give at least two maps, oldest first.")
    return map_change(maps, ChangeOutputs(output, table, series, html), **options)
