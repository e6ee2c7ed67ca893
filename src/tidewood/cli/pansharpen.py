"""`tidewood pansharpen`."""

from pathlib import Path

import click

from tidewood.cli.device_options import threads_option
from tidewood.cli.imagery_options import SourceMaker, imagery_options_without
from tidewood.cli.preparing_options import gaofen_options, output_option
from tidewood.cli.running import Result, reported


@click.command("pansharpen")
@click.argument("image")
@click.option("--pan", metavar="RASTER", help="The panchromatic band, unless IMAGE comes with it.")
@output_option
@click.option(
    "--method",
    type=click.Choice(["regression", "nndiffuse", "brovey"], case_sensitive=False),
    default="regression",
    show_default=True,
    help="nndiffuse is the TAHRNet paper's; regression keeps the spectra best.",
)
@click.option("--area", metavar="POLYGONS", help="Clip to these polygons.")
@threads_option
@reported
@imagery_options_without("height")
@gaofen_options
def command(
    image: str,
    pan: str | None,
    output: Path,
    method: str,
    area: str | None,
    threads: int | None,
    imagery: SourceMaker,
) -> Result:
    """Give an image the detail of its panchromatic band.

    \b
    Examples:
      tidewood pansharpen colour.tif --pan pan.tif -o sharp.tif
      tidewood pansharpen GF2_PMS1_folder --gains 0.137,0.178,0.172,0.189 -o sharp.tif
    """
    from tidewood.imagery.preparation.outline import Outline
    from tidewood.imagery.preparation.pansharpen import pansharpen
    from tidewood.vectors import VectorSource

    outline = Outline(VectorSource.parse(area)) if area else None
    return pansharpen(imagery(image), pan, output, method, outline, threads)
