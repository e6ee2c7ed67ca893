"""Find classes by the names or numbers that users type, and match them between two maps."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from tidewood.errors import TidewoodError
from tidewood.measure.maps import Map
from tidewood.rasters import OTHER, MapClass

MOST_CLASSES = 1000


def find_class(label: object, classes: Sequence[MapClass], any_number: bool = False) -> int:
    """The value that a name or number stands for. `any_number` allows one that is not listed."""
    for entry in classes:
        if _key(entry.name) == _key(label):
            return entry.value
    with suppress(ValueError):
        number = float(str(label).replace(",", "."))
        if number.is_integer() and (any_number or number in [entry.value for entry in classes]):
            return int(number)
    raise TidewoodError(
        "The map has no class “{label}”; use one of: {classes}.",
        label=label,
        classes=", ".join(f"{entry.value} ({entry.name})" for entry in classes),
    )


def choose_classes(
    labels: Sequence[str], classes: Sequence[MapClass], any_number: bool = False
) -> list[MapClass]:
    """The classes of interest: those that `labels` name, or else all but the background."""
    values = {find_class(label, classes, any_number) for label in labels}
    return [
        entry for entry in classes if (entry.value in values if labels else entry.value != OTHER)
    ]


def joint_name(classes: Sequence[MapClass]) -> str:
    if 0 < len(classes) <= 3:
        return " and ".join(entry.name for entry in classes)
    return f"{len(classes)} classes"


def check_class_count(count: int, name: str) -> None:
    if count > MOST_CLASSES:
        raise TidewoodError(
            "{name} has more than {limit} different values, so it is not a class map; "
            "choose a classified raster.",
            name=name,
            limit=MOST_CLASSES,
        )


def match_classes(base: Map, other: Map) -> Map:
    """`other` in `base`'s values, with the classes of both: by name, or by number if unnamed."""
    if not (base.legend and other.legend):
        return other.recoded({}, [*other.legend.values(), *base.legend.values()], False)
    by_name = {_key(entry.name): entry.value for entry in base.legend.values()}
    if not any(by_name.get(_key(entry.name), OTHER) != OTHER for entry in other.legend.values()):
        raise TidewoodError(
            "{first} ({first_classes}) and {second} ({second_classes}) share no class name; "
            "compare maps of the same thing, or give their classes the same names.",
            first=base.name,
            first_classes=", ".join(entry.name for entry in base.legend.values()),
            second=other.name,
            second_classes=", ".join(entry.name for entry in other.legend.values()),
        )
    legend, recoding = dict(base.legend), {}
    for entry in other.legend.values():
        spare = OTHER if entry.value == OTHER else max(legend) + 1
        recoding[entry.value] = value = by_name.setdefault(_key(entry.name), spare)
        legend.setdefault(value, MapClass(value, entry.name, entry.colour))
    unchanged = all(old == new for old, new in recoding.items())
    # Naming 95 "mangrove" in a land-cover map says that its other values are not mangrove.
    rest_is_other = bool(other.source.names) and other.source.names != base.source.names
    return other.recoded(
        {} if unchanged and not rest_is_other else recoding, legend.values(), rest_is_other
    )


def check_shared_values(first: Map, second: Map, pairs: Iterable[tuple[int, int]]) -> None:
    """A 0/1 mask against a 0/255 one would otherwise disagree everywhere."""
    pairs = list(pairs)
    in_first, in_second = ({pair[side] for pair in pairs} - {OTHER} for side in (0, 1))
    if in_first and in_second and not in_first & in_second:
        raise TidewoodError(
            "{first} and {second} have no class number in common; name the classes of both, "
            "as in 1=mangrove and 255=mangrove.",
            first=first.name,
            second=second.name,
        )


def _key(name: object) -> str:
    return " ".join(str(name).split()).casefold()
