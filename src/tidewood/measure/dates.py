"""What to call each map of a series, and where it falls in time."""

import datetime
import re
from collections.abc import Sequence

from tidewood.errors import TidewoodError
from tidewood.measure.maps import Map
from tidewood.measure.summary import distinct_names

# The 10 of map_2021_10m.tif is no month.
_DATE = re.compile(
    r"(?<!\d)(?P<year>19[7-9]\d|20\d\d)"
    r"(?:(?P<gap>[-_]?)(?P<month>0[1-9]|1[0-2])(?!m)(?:(?P=gap)(?P<day>[0-2]\d|3[01])(?!m))?)?(?!\d)"
)
_PARTS = ("year", "month", "day")


def date_labels(maps: Sequence[Map], given: str | None = None) -> list[str]:
    """The user's labels, or else the dates in the names of the maps or of their imagery."""
    if given:
        labels = [label.strip() for label in re.split("[,;]", given) if label.strip()]
        if len(labels) != len(maps):
            raise TidewoodError(
                "There are {maps} maps and {dates} dates; give one date for each map, as in "
                "2021,2025.",
                maps=len(maps),
                dates=len(labels),
            )
    else:
        choices = [
            [_date_of(each) for each in maps],
            # In a model, every temporary map is called OUTPUT.tif.
            [next(iter(each.made_from), "") for each in maps],
        ]
        usable = (labels for labels in choices if all(labels) and len(set(labels)) == len(labels))
        labels = next(usable, distinct_names([each.source.path for each in maps]))
    if (times := years(labels)) and times != sorted(times):
        raise TidewoodError(
            "The dates ({dates}) are not in order, which would swap gain and loss; give the oldest "
            "map first, or correct the dates with --dates.",
            dates=", ".join(labels),
        )
    return labels


def years(labels: Sequence[str]) -> list[float] | None:
    """Each label as a year with decimals, if all are dates."""
    times = []
    for label in labels:
        if not (date := _DATE.fullmatch(label)):
            return None
        year, month, day = (int(part or 1) for part in date.group(*_PARTS))
        days_before = datetime.date(year, month, 1).timetuple().tm_yday + day - 2
        times.append(year + days_before / 366)
    return times


def _date_of(source: Map) -> str:
    dates = filter(None, map(_DATE.search, [*source.made_from[:1], source.name]))
    return next(("-".join(filter(None, date.group(*_PARTS))) for date in dates), "")
