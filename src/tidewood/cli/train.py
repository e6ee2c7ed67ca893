"""`tidewood train`"""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from tidewood.cli.device_options import device_option, threads_option
from tidewood.cli.imagery_options import SourceMaker, imagery_options
from tidewood.cli.running import Result, reported
from tidewood.errors import TidewoodError

TRAINING_LIBRARIES = ("torch", "timm", "segmentation_models_pytorch", "msgspec")
FILE = click.Path(path_type=Path)


def require_training_libraries() -> None:
    if not all(map(find_spec, TRAINING_LIBRARIES)):
        raise TidewoodError(
            "Training needs PyTorch, which is not installed; run Set up engine with training "
            "ticked, or pip install 'tidewood[train]'."
        )


@click.command("train")
@click.option("-o", "--output", type=FILE, required=True, help="The model to write (.onnx).")
@click.option("--report", type=FILE, help="The report to write; by default beside the model.")
@click.option("--image", "images", multiple=True, help="Imagery, or a folder of pictures.")
@click.option("--labels", multiple=True, help="Polygons, a raster, LabelMe JSON, or a folder.")
@click.option("--class-field", help="The polygons' field that holds the class.")
@click.option("--classes", help="The classes wanted, as in spartina or 8=brushwood,7=forest.")
@click.option(
    "--surveyed",
    metavar="POLYGONS|all",
    multiple=True,  # Otherwise the last one would silently win.
    help="Where unlabelled ground is background.",
)
@click.option("--recipe", help="general, fine-tune, mangrove, spartina, species or a .toml file.")
@click.option("--network", help="unet, deeplabv3plus, segformer-b2, tahrnet, mhagfnet...")
@click.option("--fine-tune", metavar="MODEL", help="Start from accurate, fast or an .onnx file.")
@click.option("--from-scratch", flag_value=True, default=None, help="Use no pretrained encoder.")
@click.option("--encoder-weights", type=FILE, help="A folder with the pretrained encoder.")
@click.option("--minutes", type=float, help="Fit the whole run into this time.")
@click.option("--epochs", type=int, help="Passes over the labels.")
@click.option("--steps", type=int, help="Batches to train on, in place of epochs.")
@click.option("--pixel-size", type=float, help="Metres to work at; a photograph's own pixel size.")
@click.option(
    "--validation", type=click.Choice(["blocks", "kfold", "sites", "none"], case_sensitive=False)
)
@click.option("--sites", metavar="POLYGONS", help="Validate by leaving out one site at a time.")
@click.option("--site-field", help="The sites' field that holds their names.")
@click.option("--folds", type=int, help="Folds for kfold; blocks holds out one of them.")
@click.option("--seed", type=int)
@click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Any recipe key.")
@device_option
@threads_option
@reported
@imagery_options
def command(
    output: Path,
    report: Path | None,
    images: tuple[str, ...],
    imagery: SourceMaker,
    surveyed: tuple[str, ...],
    recipe: str | None,
    settings: tuple[str, ...],
    device: str,
    threads: int | None,
    **options: Any,
) -> Result:
    """Train a segmentation model on your own labels, and score it on ground it has not seen.

    --image, --labels and --height can each be given several times. A run that was killed goes
    on from where it was when you give the same command again.

    \b
    tidewood train --image a.tif --labels labels.tif --fine-tune accurate --minutes 5 -o tuned.onnx
    tidewood train --image irc.tif --labels spartina.gpkg --surveyed survey.gpkg -o spartina.onnx
    """
    started = time.monotonic()  # Loading PyTorch takes part of the time budget.
    if options["fine_tune"] and (options["network"] or options["from_scratch"]):
        raise TidewoodError(
            "A model to fine-tune brings its own network and weights; leave out --network and "
            "--from-scratch."
        )
    if len(surveyed) > 1:
        raise TidewoodError(
            "The surveyed area was given twice; give one polygon layer, or say that all of the "
            "imagery was surveyed, but not both."
        )
    require_training_libraries()
    from tidewood.training.inputs import TrainingData
    from tidewood.training.recipe import load_recipe, parse_settings

    described = ("labels", "class_field", "classes", "sites", "site_field")
    data = TrainingData(
        images=tuple(imagery(path, height=None) for path in images),  # type: ignore[call-arg]
        heights=imagery("").height,  # type: ignore[arg-type]
        surveyed=next(iter(surveyed), None),
        **{name: options.pop(name) for name in described},
    )
    # One layer, or `epochs` would cancel the `steps` or `minutes` given before it.
    overrides = ({"validation": "sites"} if data.sites else {}) | parse_settings(settings)
    overrides |= {key: value for key, value in options.items() if value is not None}
    chosen = load_recipe(recipe, overrides)

    from tidewood.training.train import train

    return train(data, chosen, output, report, device, threads, started)


# Each image can have its own height raster.
next(option for option in command.params if option.name == "height").multiple = True
