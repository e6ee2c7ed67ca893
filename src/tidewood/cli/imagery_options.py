"""The options of every command that reads imagery."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidewood.cli.running import Result
from tidewood.errors import TidewoodError

if TYPE_CHECKING:
    from tidewood.imagery import ImageSource

Function = Callable[..., Result]
SourceMaker = Callable[[str | Path], "ImageSource"]

_OPTIONS: dict[str, dict[str, Any]] = {
    "bands": {"metavar": "NAME=N,...", "help": "Band numbers, as in blue=1,green=2,red=3."},
    "sensor": {
        "type": click.Choice(["sentinel2", "landsat8", "landsat7"], case_sensitive=False),
        "help": "Whose band numbers these are (landsat8 covers 9; landsat7 covers 4 and 5).",
    },
    "crs": {"help": "The imagery's CRS, where its own is missing or wrong."},
    "nodata": {"type": float, "help": "A stored value that means no data."},
    "scale": {"type": float, "help": "Reflectance is stored value x scale + offset."},
    "offset": {"type": float, "help": "-0.1 removes Sentinel-2's offset of 1000; 0 keeps it."},
    "height": {"metavar": "PATH", "help": "A height raster in metres, or a folder of tiles."},
    "keep_clouds": {"is_flag": True, "help": "Ignore the product's cloud and shadow masks."},
    "allow_top_of_atmosphere": {"is_flag": True, "help": "Use Level 1 reflectance as it is."},
}


def imagery_options_without(*unused: str) -> Callable[[Function], Function]:
    """Add the other options, and pass `imagery`: a function from a path to its ImageSource.

    Put it below `@reported`, so that a mistyped option is reported like any other error.
    """
    names = [name for name in _OPTIONS if name not in unused]

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def with_imagery(**options: Any) -> Result:
            from tidewood.imagery import ImageSource

            settings = {name: options.pop(name) for name in names}
            settings["bands"] = parse_bands(settings.get("bands") or "")
            return function(imagery=functools.partial(ImageSource, **settings), **options)

        for name in reversed(names):
            click.option("--" + name.replace("_", "-"), name, **_OPTIONS[name])(with_imagery)
        return with_imagery

    return decorate


imagery_options = imagery_options_without()


def parse_bands(text: str) -> dict[str, int]:
    """`blue=1, green=2`, or the names of the file's bands in their order: `blue, green`."""
    entries = re.split(r"[,;\s]+", re.sub(r"\s*[=:]\s*", "=", text).strip(",; \t\n"))
    pairs = [entry.casefold().partition("=") for entry in entries if entry]
    if all(not equals and not name.isdecimal() for name, equals, _ in pairs):
        bands = {name: number for number, (name, _, _) in enumerate(pairs, 1)}
    else:
        bands = {name: int(number) for name, _, number in pairs if name and number.isdecimal()}
    if len(bands) != len(pairs):
        raise TidewoodError(
            "The bands {text!r} cannot be understood; give each name once with its number, as in "
            "blue=1,green=2,red=3.",
            text=text,
        )
    return bands
