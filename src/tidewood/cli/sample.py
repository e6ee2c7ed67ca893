"""`tidewood sample`."""

from pathlib import Path
from typing import Any

import click

from tidewood.cli import measure_options as shared
from tidewood.cli.running import Result, reported


@click.command("sample", context_settings={"show_default": True})
@click.argument("path", metavar="MAP")
@click.option("-o", "--output", required=True, type=shared.FILE, help="The points (.gpkg).")
@click.option(
    "--precision",
    type=click.FloatRange(1, 100),
    default=5.0,
    metavar="PERCENT",
    help="The 95% margin wanted, in percent of the class's area.",
)
@click.option(
    "--expected-accuracy",
    type=click.FloatRange(50, 99),
    default=90.0,
    metavar="PERCENT",
    help="How accurate you expect the class to be.",
)
@click.option("--points", type=click.IntRange(2), help="This many points, whatever the precision.")
@click.option("--minimum", type=click.IntRange(2), default=50, help="Points in each class.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed, the same points.")
@click.option(
    "--class",
    "wanted",
    multiple=True,
    help="The class that the precision is for; repeatable. Default: the largest but 0.",
)
@reported
@shared.map_options()
def command(
    path: str,
    output: Path,
    precision: float,
    expected_accuracy: float,
    seed: int,
    reading: shared.Reading,
    **options: Any,
) -> Result:
    """Draw a validation sample: random points, stratified by the map's classes.

    Fill in the field `reference` in the order of `point`, then run `tidewood assess`.

    \b
    Example:
      tidewood sample map.tif -o sample.gpkg --precision 10
    """
    from tidewood.measure.maps import MapSource
    from tidewood.measure.sample import draw_sample
    from tidewood.measure.sampling import SamplePlan

    plan = SamplePlan(precision / 100, expected_accuracy / 100, **options)
    return draw_sample(MapSource(path, **reading), output, plan, seed)
