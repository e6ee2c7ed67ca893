"""How hectares and classes are laid out on a page."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tidewood.language import translated
from tidewood.measure import pages
from tidewood.measure.maps import UNOBSERVED
from tidewood.measure.tables import Table
from tidewood.measure.tally import Hectares, Tally
from tidewood.rasters import MapClass

NOT_OBSERVED_CLASS = MapClass(UNOBSERVED, "not observed", "#9aa0a6")
MOST_BARS = 30
HECTARES = ",.2f"
PERCENT = ".1%"

Record = dict[str, Any]
KeyFigure = tuple[str, str]


def amount(hectares: float) -> str:
    return pages.shown(float(hectares))


def unobserved_line(hectares: float) -> str:
    return "  " + translated("not observed: {hectares} ha", hectares=amount(hectares))


def page_table(records: Sequence[Record], caption: str) -> Table:
    """A table's records, with headings for readers and without the columns meant for joins."""
    hidden = ("value", "zone_number") + (() if "zone_number" in records[0] else ("zone",))
    readable = [
        {
            key.replace("_", " ").capitalize(): cell
            for key, cell in record.items()
            if not key.endswith(hidden)
        }
        for record in records
    ]
    return Table.of(readable, caption, dict.fromkeys(readable[0], HECTARES) | {"Share": PERCENT})


def zone_bars(
    tally: Tally, classes: Sequence[MapClass], rank: Callable[[Hectares], float], ranked_by: str
) -> pages.Bars:
    """A stack of classes for each of the highest-ranked zones."""
    ranked = sorted(tally.by_zone, key=lambda zone: -rank(zone[1]))[:MOST_BARS]
    bars = [(zone["zone"], [sums.get(c.value, 0.0) for c in classes]) for zone, sums in ranked]
    if len(bars) == 1:  # One bar for each class reads better than one stack.
        alone = np.diag(bars[0][1]).tolist()
        bars = [(entry.name, parts) for entry, parts in zip(classes, alone, strict=True)]
    is_cut = len(tally.by_zone) > MOST_BARS
    caption = f"The {MOST_BARS} zones with the most {ranked_by}." if is_cut else ""
    return pages.Bars(bars, [(entry.name, entry.colour) for entry in classes], "ha", caption)
