"""The options that the commands which measure maps have in common."""

import functools
import re
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from tidewood.errors import TidewoodError

Command = Callable[..., Any]
Reading = dict[str, Any]

FILE = click.Path(path_type=Path)

_NAMES = "VALUE=NAME,..."
_MAP_OPTIONS: dict[str, dict[str, Any]] = {
    "names": {"metavar": _NAMES, "help": "Class names of {}, as in 0=other,1=mangrove."},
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
    help="A class of interest, by name or value; repeatable. Default: those named, but 0.",
)
html_option = click.option("--html", type=FILE, help="A page with tables and a chart.")
decimal_comma_option = click.option(
    "--decimal-comma", is_flag=True, help="Write CSV as 1,5;2,5, for Excel in French or Spanish."
)


def map_options(role: str = "", label: str = "the map") -> Callable[[Command], Command]:
    """Add the options that say how to read a map, and pass those given, as MapSource takes them.

    They arrive as `reading`, or with a role such as "reference", as `reference_reading`. Put
    this below `@reported`.
    """
    prefix = f"{role}_" if role else ""

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def with_maps(**options: Any) -> Any:
            settings = {name: options.pop(prefix + name) for name in _MAP_OPTIONS}
            settings["names"] = parse_names(settings["names"]) if settings["names"] else None
            given = {name: value for name, value in settings.items() if value is not None}
            return function(**{prefix + "reading": given}, **options)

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


def series_options(function: Command) -> Command:
    """Add maps of several dates; pass `maps`, `settings` and `dates`. Put it below `@reported`."""

    @click.argument("paths", metavar="MAP...", nargs=-1, required=True)
    @click.option("--dates", metavar="DATE,...", help="A date for each map. Default: from names.")
    @click.option("--earlier-probability", metavar="RASTER", help="The first map's probabilities.")
    @click.option("--later-probability", metavar="RASTER", help="The last map's probabilities.")
    @click.option(
        "--sure",
        type=click.FloatRange(0.5, 1),
        default=0.7,
        show_default=True,
        help="A flip is uncertain if the class is less probable than this on both dates.",
    )
    @classes_option
    @click.option("--earlier-names", metavar=_NAMES, help="Class names of the first map alone.")
    @click.option("--later-names", metavar=_NAMES, help="Class names of the last map alone.")
    @map_options(label="the maps")
    @functools.wraps(function)
    def with_series(paths: tuple[str, ...], reading: Reading, **options: Any) -> Any:
        from tidewood.measure.comparison import ChangeSettings
        from tidewood.measure.maps import MapSource

        maps = [MapSource(path, **reading) for path in paths]
        for index, role in ((0, "earlier_names"), (-1, "later_names")):
            if names := options.pop(role):
                maps[index] = replace(maps[index], names=parse_names(names))
        settings = ChangeSettings(*(options.pop(entry.name) for entry in fields(ChangeSettings)))
        return function(maps=maps, settings=settings, **options)

    return with_series


def reference_options(function: Command) -> Command:
    """Add the options that describe reference data, and pass `reference`, which may be None."""

    @click.option(
        "--reference",
        "references",
        metavar="LAYER",
        multiple=True,
        help="Labelled points, or polygons or a class raster that label all of the ground.",
    )
    @click.option(
        "--reference-field", help="Its field with the class. Default: reference or class."
    )
    @click.option("--surveyed", metavar="POLYGONS", help="Where a full reference holds.")
    @click.option(
        "--random-sample",
        is_flag=True,
        help="Your own points are a random sample: simple, or stratified by this map's classes.",
    )
    @click.option(
        "--reuse-sample",
        is_flag=True,
        help="The sample was drawn from another map, and is labelled for this map's date.",
    )
    @map_options("reference", "a reference raster")
    @functools.wraps(function)
    def with_reference(
        references: tuple[str, ...],
        reference_field: str | None,
        surveyed: str | None,
        random_sample: bool,
        reuse_sample: bool,
        reference_reading: Reading,
        **options: Any,
    ) -> Any:
        from tidewood.measure.reference import Reference

        if len(references) > 1:
            raise TidewoodError("Two references were given; give either the layer or the raster.")
        details = (reference_field, surveyed, random_sample, reuse_sample, reference_reading)
        reference = Reference(references[0], *details) if references else None
        return function(reference=reference, **options)

    return with_reference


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
