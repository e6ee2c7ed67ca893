"""Options that `prepare`, `sentinel2` and `pansharpen` share."""

import functools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from tidewood.cli.device_options import threads_option
from tidewood.cli.imagery_options import Function, SourceMaker
from tidewood.cli.running import Result
from tidewood.errors import TidewoodError

Command = TypeVar("Command", bound=Callable[..., Any])

OUTPUT = click.Path(path_type=Path)
output_option = click.option(
    "-o", "--output", required=True, type=OUTPUT, help="The image to write (.tif)."
)

_GAOFEN = {
    "gains": "Gaofen Level 1A: the gains of its camera and year, for blue, green, red and nir.",
    "biases": "Gaofen: radiance is gain x count + bias; 0 by default.",
    "irradiances": "Gaofen: solar irradiances in W/m2/um, in place of the built-in ones.",
}


def composite_options(function: Command) -> Command:
    """Add `count`, and the fields of PrepareSettings but the outline."""
    options = [
        click.option(
            "--method",
            type=click.Choice(["median", "low-tide"], case_sensitive=False),
            default="median",
            show_default=True,
            help="low-tide takes each pixel's driest looks, since high tide hides the fringe.",
        ),
        click.option("--count", type=OUTPUT, help="Also write each pixel's number of clear looks."),
        click.option(
            "--keep",
            metavar="BAND,...",
            callback=lambda _, __, text: tuple(re.findall(r"\w+", text or "")),
            help="The bands to write, as in blue,green,red,nir,swir1.",
        ),
        click.option("--output-crs", metavar="CRS", help="The finest image's by default."),
        click.option(
            "--resolution",
            type=click.FloatRange(0.001, 10_000),
            metavar="METRES",
            help="The finest image's by default.",
        ),
        threads_option,
    ]
    for option in reversed(options):
        function = option(function)
    return function


def gaofen_options(function: Function) -> Function:
    """Add the options to the sources that `imagery` makes. Put it below `@imagery_options`."""

    @functools.wraps(function)
    def with_gaofen(imagery: SourceMaker, elevation: str | None, **options: Any) -> Result:
        settings: dict[str, Any] = {
            name: parse_numbers(text, f"--{name}")
            for name in _GAOFEN
            if (text := options.pop(name))
        }
        if elevation:
            is_number = re.fullmatch(r"\s*[-+]?\d+([.,]\d*)?\s*", elevation)
            settings["elevation"] = float(elevation.replace(",", ".")) if is_number else elevation
        return function(imagery=functools.partial(imagery, **settings), **options)

    click.option(
        "--elevation",
        metavar="METRES|RASTER",
        help="Gaofen: the ground's height above the ellipsoid, for orthorectifying; 0 by default.",
    )(with_gaofen)
    for name, text in reversed(_GAOFEN.items()):
        click.option(f"--{name}", metavar="B,G,R,N", help=text)(with_gaofen)
    return with_gaofen


def parse_numbers(text: str, option: str) -> tuple[float, ...]:
    """`0.1,0.2`, `0.1, 0.2` or, with decimal commas, `0,1; 0,2`."""
    entries = re.split(r"\s*[;\uff0c\u3001]\s*|,?\s+", text.strip("[]() \t\r\n;,"))
    if len(entries) == 1 or "." in text:
        entries = [part for entry in entries for part in entry.split(",") if part]
    try:
        numbers = tuple(float(entry.replace(",", ".")) for entry in entries)
    except ValueError:
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)):
        raise TidewoodError(
            "{option} cannot be {text!r}; give numbers with commas between them.",
            option=option,
            text=text,
        )
    return numbers
