"""`tidewood map`."""

from pathlib import Path
from typing import Any

import click

from tidewood.cli.device_options import device_option, threads_option
from tidewood.cli.imagery_options import SourceMaker, imagery_options
from tidewood.cli.running import Result, reported
from tidewood.inference.model import DEFAULT_MODEL

OUTPUT = click.Path(path_type=Path)


@click.command("map")
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@click.option("-o", "--output", required=True, type=OUTPUT, help="The class raster (.tif).")
@click.option(
    "--model", default=DEFAULT_MODEL, show_default=True, help="accurate, fast or an .onnx file."
)
@click.option("--probability", type=OUTPUT, help="Also write a probability band for each class.")
@click.option("--polygons", type=OUTPUT, help="Also write the patches, with their hectares.")
@click.option("--area", metavar="POLYGONS", help="Map only inside these polygons.")
@click.option(
    "--min-patch",
    "min_patch_hectares",
    type=click.FloatRange(min=0),
    default=0.0,
    metavar="HECTARES",
    help="Count smaller patches as other.",
)
@device_option
@threads_option
@click.option("--exact", is_flag=True, help="Run the float32 network, several times slower.")
@click.option("--trust-imagery", is_flag=True, help="Skip the check of units and band order.")
@click.option("--cluster", metavar="ADDRESS", help="Run the tiles on this Dask scheduler.")
@reported
@imagery_options
def command(
    images: tuple[str, ...],
    output: Path,
    probability: Path | None,
    polygons: Path | None,
    area: str | None,
    imagery: SourceMaker,
    **options: Any,
) -> Result:
    """Map mangroves, or the classes of your own model, and print their hectares.

    With several images, each output is a folder, and a rerun skips the finished maps.

    \b
    Examples:
      tidewood map estuary.tif -o map.tif --polygons patches.gpkg
      tidewood map north.tif south.tif -o maps --model fast
    """
    from tidewood.inference.jobs import MapOutputs, MapSettings
    from tidewood.inference.mapping import map_image
    from tidewood.vectors import VectorSource

    settings = MapSettings(area=VectorSource.parse(area) if area else None, **options)
    outputs = MapOutputs(output, probability, polygons)
    if len(images) == 1 and output.suffix and not output.is_dir():
        return map_image(imagery(images[0]), outputs, settings)
    from tidewood.inference.batch import map_images

    return map_images([imagery(image) for image in images], outputs, settings)
