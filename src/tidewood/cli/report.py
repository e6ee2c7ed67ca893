"""`tidewood report`."""

import os
from pathlib import Path
from typing import Any

import click

from tidewood.cli import measure_options as shared
from tidewood.cli.running import Result, reported

PATH_METAVARS = ("MAP...", "IMAGE", "LAYER", "POLYGONS", "RASTER")


@click.command("report")
@click.option("-o", "--output", required=True, type=shared.FILE, help="The report (.html).")
@click.option("--title", help="The report's heading.")
@click.option("--image", metavar="IMAGE", help="Shown under the map. Default: the map's own.")
@click.option("--change-sample", metavar="LAYER", help="A labelled sample of the change map.")
@reported
@shared.zone_options
@shared.reference_options
@shared.series_options
def command(output: Path, **options: Any) -> Result:
    """Write a monitoring report on the last MAP, as one printable page.

    Earlier maps, oldest first, add change. Reference data add accuracy, and a validation sample
    adds a confidence interval.

    \b
    Example:
      tidewood report map_2021.tif map_2025.tif --reference sample.gpkg -o report.html
    """
    from tidewood.measure.report import ReportJob, write_report

    reuse_sample = click.get_current_context().params["reuse_sample"]  # For --change-sample too.
    job = ReportJob(arguments=_arguments(), reuse_sample=reuse_sample, **options)
    return write_report(job, output)


def _arguments() -> list[tuple[str, str]]:
    """What the user gave, but for the output: each flag and value, with absolute paths."""
    context = click.get_current_context()
    arguments = []
    for parameter in sorted(context.command.params, key=lambda p: isinstance(p, click.Option)):
        name = str(parameter.name)
        is_given = context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        if not is_given or name in ("output", "as_json"):
            continue
        flag = parameter.opts[-1] if isinstance(parameter, click.Option) else ""
        given = context.params[name]
        for value in given if isinstance(given, tuple) else [given]:
            text = "" if value is True else str(value)
            is_path = parameter.metavar in PATH_METAVARS and os.path.exists(text.split("|")[0])
            arguments.append((flag, os.path.abspath(text) if is_path else text))
    return arguments
