"""Hectares by class and zone, for one map or many, as a table, a page and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidewood import feedback
from tidewood.imagery.files import display_name
from tidewood.language import translated
from tidewood.measure import pages
from tidewood.measure.classes import choose_classes, joint_name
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
from tidewood.measure.maps import UNOBSERVED, Map, MapSource, open_map
from tidewood.measure.scores import ratio
from tidewood.measure.tables import Table, check_table_name, write_table
from tidewood.measure.tally import Hectares, Tally, observed_hectares, tally_map
from tidewood.measure.zones import Zones
from tidewood.outputs import staged_outputs
from tidewood.rasters import MapClass


@dataclass(frozen=True)
class AreaSummary:
    expected: bool
    classes: list[MapClass]
    chosen: list[MapClass]
    tally: Tally
    # The map is nodata outside its area of interest, and no zones leave that ground out.
    is_clipped: bool = False

    @classmethod
    def of(cls, source: Map, zones: Zones | None, wanted: Sequence[str] = ()) -> "AreaSummary":
        tally = tally_map(source, zones)
        chosen = choose_classes(wanted, source, tally.total)
        is_clipped = not zones and bool(source.provenance.get("settings", {}).get("area"))
        return cls(source.is_probability, source.classes(tally.total), chosen, tally, is_clipped)

    def hectares(self, sums: Hectares | None = None) -> float:
        sums = self.tally.total if sums is None else sums
        return sum((sums.get(entry.value, 0.0) for entry in self.chosen), 0.0)

    @property
    def unobserved(self) -> float:
        return self.tally.total.get(UNOBSERVED, 0.0)

    @property
    def observed(self) -> float:
        return observed_hectares(self.tally.total)

    def records(self) -> list[Record]:
        """Zones keep their rows even where no class was found."""
        classes: Sequence[MapClass | None] = self.classes
        return [
            {
                **zone,
                "value": entry and entry.value,
                "class": entry and entry.name,
                "hectares": (hectares := sums.get(entry.value, 0.0) if entry else 0.0),
                "share": ratio(hectares, observed_hectares(sums)),
                "unobserved_hectares": sums.get(UNOBSERVED, 0.0),
            }
            for zone, sums in self.tally.by_zone
            for entry in classes or [None]
        ]

    def key_figures(self, where: str = "") -> list[KeyFigure]:
        kind = "expected from probabilities" if self.expected else "as mapped"
        hidden = "not observed" + (" or outside the area of interest" if self.is_clipped else "")
        share = ratio(self.unobserved, self.unobserved + self.observed)
        return [
            (f"{amount(self.hectares())} ha", f"{joint_name(self.chosen)}{where}, {kind}"),
            (pages.shown(share, PERCENT), f"{hidden} ({amount(self.unobserved)} ha)"),
        ]

    def blocks(self) -> list[pages.Block]:
        parts = [*self.classes, NOT_OBSERVED_CLASS]
        rows = [
            {
                **zone,
                "class": entry.name,
                "hectares": (hectares := sums.get(entry.value, 0.0)),
                "share": None if entry is parts[-1] else ratio(hectares, observed_hectares(sums)),
            }
            for zone, sums in self.tally.by_zone
            for entry in parts
        ]
        return [
            zone_bars(self.tally, parts, self.hectares, joint_name(self.chosen)),
            page_table(rows, "Hectares by class"),
            pages.Paragraph(
                "Hectares are measured on the ellipsoid. A share is of the observed ground. "
                "Not observed means nodata, cloud, or ground beyond the map's edge."
            ),
        ]


def summarise_area(
    sources: Sequence[MapSource],
    table: Path | None = None,
    html: Path | None = None,
    zones: Zones | None = None,
    wanted: Sequence[str] = (),
    decimal_comma: bool = False,
) -> dict[str, Any]:
    check_table_name(table)
    inputs = [*(source.path for source in sources), zones.source.path if zones else None]
    with staged_outputs(inputs) as staging, pages.cautions() as cautions:
        table_path, html_path = table and staging.path(table), html and staging.path(html)
        names = distinct_names([source.path for source in sources])
        summaries = list(zip(names, _summarise(sources, zones, wanted), strict=True))
        if table_path:
            records = [{"map": name, **row} for name, each in summaries for row in each.records()]
            write_table(table_path, Table.of(records), decimal_comma)
        if html_path:
            blocks: list[pages.Block] = [*cautions]
            for name, summary in summaries:
                if summary.tally.by_zone:
                    blocks += [pages.Heading(name), pages.KeyFigures(summary.key_figures())]
                    blocks += summary.blocks()
            pages.write_page(html_path, "Area in hectares", blocks)
    return _numbers(summaries)


def distinct_names(paths: Sequence[str]) -> list[str]:
    """File names, or whole paths if two files share a name."""
    names = [display_name(path) for path in paths]
    return names if len(set(names)) == len(names) else list(paths)


def _summarise(
    sources: Sequence[MapSource], zones: Zones | None, wanted: Sequence[str]
) -> list[AreaSummary]:
    """With several maps, each gets only the zones that it reaches."""
    summaries = []
    for number, source in enumerate(sources):
        share = (number / len(sources), (number + 1) / len(sources))
        with feedback.stage(*share), open_map(source) as opened:
            own = zones.reaching(opened.grid) if zones and len(sources) > 1 else zones
            summaries.append(AreaSummary.of(opened, own, wanted))
    if zones:
        zones.check_observed(sum(summary.observed for summary in summaries))
        listed = {zone["zone_number"] for each in summaries for zone, _ in each.tally.by_zone}
        if missed := [name for n, name in enumerate(zones.names, 1) if n not in listed]:
            feedback.warn("No map reaches these zones: {names}.", names=", ".join(missed))
    return summaries


def _numbers(summaries: Sequence[tuple[str, AreaSummary]]) -> dict[str, Any]:
    lines, by_class = [], dict[str, float]()
    for name, summary in summaries:
        expected = translated("{name}, expected from probabilities:", name=name)
        lines.append(expected if summary.expected else f"{name}:")
        for entry in summary.classes:
            hectares = summary.tally.total.get(entry.value, 0.0)
            by_class[entry.name] = by_class.get(entry.name, 0.0) + hectares
            lines.append(f"  {entry.name}: {amount(hectares)} ha")
        lines.append(unobserved_line(summary.unobserved))
    return {
        "summary": "\n".join(lines),
        "hectares": sum(summary.hectares() for _, summary in summaries),
        "class_hectares": by_class,
        "observed_hectares": sum(summary.observed for _, summary in summaries),
        "unobserved_hectares": sum(summary.unobserved for _, summary in summaries),
    }
