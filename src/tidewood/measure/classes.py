"""Find classes by the names or numbers that users type, and match them between two maps."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.measure.maps import Map
from tidewood.rasters import OTHER, OTHER_COLOUR, MapClass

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
    """The classes of interest: those that `labels` name, or else all but the background."""
    classes = source.classes(found)
    if not labels:
        return foreground(classes)
    values = {find_class(label, classes, any_number=not source.legend) for label in labels}
    return [source.describe(value) for value in sorted(values)]


def foreground(classes: Iterable[MapClass]) -> list[MapClass]:
    return [c for c in classes if c.value != OTHER and _key(c.name) != BACKGROUND.name]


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
    return " ".join(str(name).split()).casefold()
