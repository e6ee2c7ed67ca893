"""`tidewood prepare`."""

from pathlib import Path
from typing import Any

import click

from tidewood.cli.imagery_options import SourceMaker, imagery_options
from tidewood.cli.preparing_options import composite_options, gaofen_options, output_option
from tidewood.cli.running import Result, reported
from tidewood.errors import TidewoodError


@click.command("prepare")
@click.argument("images", nargs=-1, metavar="IMAGE...")
@output_option
@click.option("--area", metavar="POLYGONS", help="Clip to these polygons.")
@composite_options
@reported
@imagery_options
@gaofen_options
def command(
    images: tuple[str, ...],
    output: Path,
    count: Path | None,
    area: str | None,
    imagery: SourceMaker,
    **options: Any,
) -> Result:
    """Write imagery as one stack of named bands, or several dates as a cloud-free composite.

    Level 1 imagery (Sentinel-2, Landsat, Gaofen) gets a dark-object correction.

    \b
    Examples:
      tidewood prepare S2A_MSIL2A_20240827.SAFE.zip --area estuary.gpkg -o stack.tif
      tidewood prepare downloads --method low-tide -o low_tide.tif
    """
    from tidewood.imagery.preparation.outline import Outline
    from tidewood.imagery.preparation.prepare import PrepareSettings, StackPaths, prepare_imagery
    from tidewood.vectors import VectorSource

    if not images:
        raise TidewoodError("No imagery was given; choose one or more images, or a folder.")
    outline = Outline(VectorSource.parse(area)) if area else None
    sources = [imagery(image) for image in dict.fromkeys(images)]
    settings = PrepareSettings(outline=outline, **options)
    return prepare_imagery(sources, StackPaths(output, count), settings)
