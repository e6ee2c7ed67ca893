"""The options that the commands which measure maps have in common."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidewood.errors import TidewoodError

if TYPE_CHECKING:
    from tidewood.measure.maps import MapSource

Command = Callable[..., Any]
MapMaker = Callable[[str], "MapSource"]

FILE = click.Path(path_type=Path)

_MAP_OPTIONS: dict[str, dict[str, Any]] = {
    "names": {"metavar": "VALUE=NAME,...", "help": "Class names of {}, as in 0=other,1=mangrove."},
    "band": {"type": click.IntRange(1), "help": "The one band of {} to read."},
    "crs": {"help": "The CRS of {}, if missing or wrong."},
    "nodata": {"type": float, "help": "A value of {} that means not observed."},
    "probability_scale": {
        "type": click.FloatRange(0, min_open=True),
        "help": "The value of {} that means certainty, such as 100 for percentages.",
    },
}

classes_option = click.option(
    "--class",
    "wanted",
    multiple=True,
    help="A class of interest, by name or value; repeatable. Default: all but 0.",
)
html_option = click.option("--html", type=FILE, help="A page with tables and a chart.")
decimal_comma_option = click.option(
    "--decimal-comma", is_flag=True, help="Write CSV as 1,5;2,5, for Excel in French or Spanish."
)


def map_options(role: str = "", label: str = "the map") -> Callable[[Command], Command]:
    """Add the options that say how to read a map, and pass a function from path to MapSource.

    It is called `maps`, or with a role such as "earlier", `earlier_maps`. Put this below
    `@reported`.
    """
    prefix = f"{role}_" if role else ""

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def with_maps(**options: Any) -> Any:
            from tidewood.measure.maps import MapSource

            settings = {name: options.pop(prefix + name) for name in _MAP_OPTIONS}
            settings["names"] = parse_names(settings["names"] or "")
            return function(
                **{prefix + "maps": functools.partial(MapSource, **settings)}, **options
            )

        for name, attributes in reversed(_MAP_OPTIONS.items()):
            described = {**attributes, "help": attributes["help"].format(label)}
            click.option("--" + (prefix + name).replace("_", "-"), **described)(with_maps)
        return with_maps

    return decorate


def zone_options(function: Command) -> Command:
    """Add --zones and --zone-field, and pass `zones`. Put this below `@reported`."""

    @click.option("--zones", metavar="POLYGONS", help="Zones to measure apart, in any CRS.")
    @click.option("--zone-field", help="The field that names the zones.")
    @functools.wraps(function)
    def with_zones(zones: str | None, zone_field: str | None, **options: Any) -> Any:
        from tidewood.measure.zones import Zones
        from tidewood.vectors import VectorSource

        layer = Zones.read(VectorSource.parse(zones), zone_field) if zones else None
        return function(zones=layer, **options)

    return with_zones


def parse_names(text: str) -> dict[int, str]:
    """`0=other, 1=mangrove`. A name may hold commas: only `NUMBER=` starts a new one."""
    before, *rest = re.split(r"(?:^|[,;])\s*(-?\d+)\s*[=:]", text.strip(",; \t\n"))
    names = {int(value): name.strip() for value, name in zip(rest[::2], rest[1::2], strict=True)}
    if before or 2 * len(names) != len(rest) or not all(names.values()):
        raise TidewoodError(
            "The class names {text!r} cannot be understood; give each value once with its name, "
            "as in 0=other,1=mangrove.",
            text=text,
        )
    return names
