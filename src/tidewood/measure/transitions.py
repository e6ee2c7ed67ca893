"""Change between two dates in hectares: as records, numbers and parts of a page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tidewood.language import translated
from tidewood.measure import pages
from tidewood.measure.classes import choose_classes, joint_name
from tidewood.measure.comparison import GAIN, LOSS, STABLE, SWAPPED, UNCERTAIN, Comparison
from tidewood.measure.layout import (
    NOT_OBSERVED_CLASS,
    PERCENT,
    KeyFigure,
    Record,
    amount,
    page_table,
    unobserved_line,
    zone_bars,
)
from tidewood.measure.maps import UNOBSERVED
from tidewood.measure.pairs import unpack
from tidewood.measure.tally import Hectares, Tally, add_hectares, observed_hectares
from tidewood.rasters import OTHER


class Change:
    def __init__(self, comparison: Comparison, pairs: Tally, dates: Sequence[str]) -> None:
        self._comparison, self._pairs = comparison, pairs
        self.since, self.until = dates[0], dates[-1]
        keys = sorted({key for _, sums in pairs.by_zone for key in sums} | pairs.total.keys())
        packed = np.array([key for key in keys if key != UNOBSERVED])
        earlier, later = (values.tolist() for values in unpack(packed))
        self._classes = dict(zip(packed.tolist(), zip(earlier, later, strict=True), strict=True))
        self._kind = dict(zip(self._classes, comparison.kinds_of(packed).tolist(), strict=True))
        self._kind[UNOBSERVED] = UNOBSERVED
        by_zone = [(zone, self._by_kind(sums)) for zone, sums in pairs.by_zone]
        self._kinds = Tally(self._by_kind(pairs.total), by_zone)
        self._chosen = choose_classes(comparison.settings.wanted, comparison.later, earlier + later)
        # Among maps with unnamed classes, only the pixels tell whether there are several.
        self.kinds = [k for k in comparison.kinds if k != SWAPPED or len(self._chosen) > 1]

    @property
    def hectares(self) -> float:
        return sum(self._kinds.total.values())

    def numbers(self) -> dict[str, Any]:
        total = self._kinds.total
        kinds = {
            "stable": STABLE,
            "gain": GAIN,
            "loss": LOSS,
            "uncertain": UNCERTAIN,
            "changed_class": SWAPPED,
            "unobserved": NOT_OBSERVED_CLASS,
        }
        hectares = {name: total.get(kind.value, 0.0) for name, kind in kinds.items()}
        hectares |= {
            "net": hectares["gain"] - hectares["loss"],
            "earlier": self._on_date(0),
            "later": self._on_date(1),
            "compared": observed_hectares(total),
        }
        name = joint_name(self._chosen)
        lines = [
            translated(
                "{name}, from {since} to {until}:", name=name, since=self.since, until=self.until
            ),
            *(f"  {k.name}: {amount(total.get(k.value, 0))} ha" for k in self.kinds[1:]),
            unobserved_line(hectares["unobserved"]),
        ]
        named = {f"{name}_hectares": value for name, value in hectares.items()}
        return {"summary": "\n".join(lines), **named}

    def records(self) -> list[Record]:
        names = {kind.value: kind.name for kind in (*self.kinds, NOT_OBSERVED_CLASS)}
        return [
            {**zone, **self._transition(key), "change": names[self._kind[key]], "hectares": area}
            for zone, sums in self._pairs.by_zone
            for key, area in sorted(
                {UNOBSERVED: 0.0, **sums}.items(), key=lambda item: item[0] == UNOBSERVED
            )
        ]

    def key_figures(self) -> list[KeyFigure]:
        total = self._kinds.total
        return [
            (f"{amount(total.get(kind.value, 0))} ha", f"{verb} since {self.since}, as mapped")
            for kind, verb in ((LOSS, "lost"), (GAIN, "gained"))
        ]

    def coverage(self, hectares: float) -> list[KeyFigure]:
        """How much of so many hectares both dates observed, unless it is all."""
        share = observed_hectares(self._kinds.total) / hectares
        meaning = f"of the ground could be compared with {self.since}"
        return [(format(share, PERCENT), meaning)] if share < 0.995 else []

    def blocks(self) -> list[pages.Block]:
        numbers = self.numbers()
        changes = [kind for kind in self.kinds if kind.value not in (OTHER, STABLE.value)]
        shown = [STABLE, *changes, NOT_OBSERVED_CLASS]
        overview = [
            {**zone, **{kind.name: sums.get(kind.value, 0.0) for kind in shown}}
            for zone, sums in self._kinds.by_zone
        ]
        unsure = (
            " A flip is uncertain, and neither gain nor loss, where the class is less than "
            f"{self._comparison.settings.sure:.0%} probable on both dates."
        )
        return [
            pages.Paragraph(
                f"Both dates observed {amount(numbers['compared_hectares'])} ha. On that ground, "
                f"{joint_name(self._chosen)} went from {amount(numbers['earlier_hectares'])} ha "
                f"({self.since}) to {amount(numbers['later_hectares'])} ha ({self.until}). "
                "Mapped change includes the errors of both maps; a validation sample of the "
                "change map tells how much is real." + (unsure if UNCERTAIN in changes else "")
            ),
            zone_bars(self._kinds, changes, lambda sums: sums.get(LOSS.value, 0), "loss"),
            page_table(overview, "Change in hectares"),
            page_table(self.records(), f"Transitions from {self.since} to {self.until}"),
        ]

    def _by_kind(self, sums: Hectares) -> Hectares:
        return add_hectares({self._kind[key]: hectares} for key, hectares in sums.items())

    def _on_date(self, date: int) -> float:
        chosen = {entry.value for entry in self._chosen}
        keys = [key for key, classes in self._classes.items() if classes[date] in chosen]
        return sum((self._pairs.total.get(key, 0.0) for key in keys), 0.0)

    def _transition(self, key: int) -> Record:
        record: Record = {}
        for side, value in zip(("from", "to"), self._classes.get(key, (None, None)), strict=True):
            name = "" if value is None else self._comparison.later.describe(value).name
            record |= {f"{side}_value": value, f"{side}_class": name}
        return record
