"""Find classes by the names or numbers that users type, and match them between two maps."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map
from tidewood.rasters import NOT_OBSERVED, OTHER, OTHER_COLOUR, MapClass

BACKGROUND = MapClass(OTHER, "other", OTHER_COLOUR)


def find_class(label: object, classes: Sequence[MapClass], any_number: bool = False) -> int:
    """The value that a name or number stands for. `any_number` allows one that is not listed."""
    for entry in classes:
        if _key(entry.name) == _key(label):
            return entry.value
    with suppress(ValueError):
        number = float(_key(label).removeprefix("class ").replace(",", "."))
        if number.is_integer() and (any_number or number in [entry.value for entry in classes]):
            return int(number)
    raise TidewoodError(
        "The map has no class “{label}”; use one of: {classes}.",
        label=label,
        classes=_listed(classes),
    )


def choose_classes(labels: Sequence[str], source: Map, found: Iterable[int]) -> list[MapClass]:
    """The classes of interest: those of `labels`, or else the named ones, or else all but 0."""
    classes = source.classes(found)
    unnamed = {entry.value for entry in classes} - source.legend.keys()
    # Alone beside 0, it is the class of a mask. Beside another class, it may as well be cloud.
    if NOT_OBSERVED in unnamed and len(foreground(classes)) > 1:
        raise source.unnamed_value(NOT_OBSERVED)
    if not labels:
        return foreground(c for c in classes if c.value not in unnamed) or foreground(classes)
    values = {find_class(label, classes, any_number=not source.legend) for label in labels}
    return [source.describe(value) for value in sorted(values)]


def foreground(classes: Iterable[MapClass]) -> list[MapClass]:
    return [c for c in classes if c.value != OTHER and _key(c.name) != BACKGROUND.name]


def check_shows_absence(source: Map, found: Collection[int]) -> None:
    """Refuses a map whose background is nodata: loss, gain and omission would all come out as 0.

    `found` are the values seen on some part of it.
    """

    def lacks_background(values: Collection[int]) -> bool:
        is_mask = len({*values} - {UNOBSERVED}) == 1
        return OTHER not in values and (is_mask or bool(source.provenance and source.legend))

    if source.is_probability or source.is_as_written or not lacks_background(found):
        return
    windows = source.grid.windows(WINDOW_SIZE)
    held = {value for window in windows for value in source.runs(window).values.tolist()}
    if UNOBSERVED in held and lacks_background(held):
        raise TidewoodError(
            "{name} has nodata wherever its classes are absent; fill that ground with 0, take 0 "
            "out of the layer's NoData values, or name the value, as in {value}=other,1=mangrove.",
            name=source.name,
            value=source.likely_background,
        )


def joint_name(classes: Sequence[MapClass]) -> str:
    if 0 < len(classes) <= 3:
        return " and ".join(entry.name for entry in classes)
    return f"{len(classes)} classes" if classes else "any class but 0"


def match_classes(maps: Sequence[Map]) -> list[Map]:
    """The maps with one legend, in the first's values: by name, or by number where unnamed."""
    named = [each for each in maps if each.legend]
    if not named:
        return list(maps)
    shared = set.intersection(*({_key(c.name) for c in each.legend.values()} for each in named))
    first = foreground(named[0].legend.values())
    kept = {_key(entry.name): entry for entry in first if _key(entry.name) in shared}
    if not kept:
        raise TidewoodError(
            "The maps have no class name in common ({classes}); compare maps of the same thing, or "
            "give their classes the same names.",
            classes="; ".join(f"{each.name}: {_listed(each.legend.values())}" for each in named),
        )
    for each in named:
        if lone := [c for c in foreground(each.legend.values()) if _key(c.name) not in kept]:
            feedback.warn(
                "Not every map has these classes of {name}, so they count as other: {classes}.",
                name=each.name,
                classes=_listed(lone),
            )
    legend = {entry.value: entry for entry in (BACKGROUND, *kept.values())}

    def recoding(source: Map) -> dict[int, int]:
        entries = (source.legend or legend).values()
        return {entry.value: kept.get(_key(entry.name), BACKGROUND).value for entry in entries}

    return [each.recoded(recoding(each), legend) for each in maps]


def _listed(classes: Iterable[MapClass]) -> str:
    return ", ".join(f"{entry.value} ({entry.name})" for entry in classes)


def _key(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()
