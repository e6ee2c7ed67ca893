"""`tidewood match`."""

import click

from tidewood.cli.imagery_options import SourceMaker, imagery_options
from tidewood.cli.running import Result, reported
from tidewood.inference.model import DEFAULT_MODEL


@click.command("match")
@click.argument("image", required=False)
@click.option(
    "--model", default=DEFAULT_MODEL, show_default=True, help="accurate, fast or an .onnx file."
)
@reported
@imagery_options
def command(image: str | None, model: str, imagery: SourceMaker) -> Result:
    """Say what a model expects, and how an image's bands match it, without mapping.

    \b
    Examples:
      tidewood match --model spartina.onnx
      tidewood match estuary.tif
    """
    from tidewood.inference.matching import match_model

    return match_model(model, imagery(image) if image else None)
