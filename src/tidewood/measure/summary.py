"""Hectares by class and zone, for one map or many, as a table, a page and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery.files import display_name
from tidewood.measure import pages
from tidewood.measure.classes import choose_classes, joint_name
from tidewood.measure.maps import UNOBSERVED, Map, MapSource, open_map
from tidewood.measure.scores import ratio
from tidewood.measure.tables import Table, check_table_name, write_table
from tidewood.measure.zones import Hectares, Tally, Zones, tally_map
from tidewood.outputs import staged_outputs
from tidewood.rasters import MapClass

NOT_OBSERVED_PART = ("not observed", "#9aa0a6")
MOST_BARS = 30
HECTARES = ",.2f"


@dataclass(frozen=True)
class AreaSummary:
    name: str
    expected: bool
    classes: list[MapClass]
    chosen: list[MapClass]
    tally: Tally

    @classmethod
    def of(cls, source: Map, zones: Zones | None, wanted: Sequence[str] = ()) -> "AreaSummary":
        tally = tally_map(source, zones)
        classes = source.classes(tally.total)
        chosen = choose_classes(wanted, classes, any_number=not source.legend)
        return cls(source.name, source.is_probability, classes, chosen, tally)

    def hectares(self, sums: Hectares | None = None) -> float:
        sums = self.tally.total if sums is None else sums
        return sum(sums.get(entry.value, 0.0) for entry in self.chosen)

    @property
    def unobserved(self) -> float:
        return self.tally.total.get(UNOBSERVED, 0.0)

    @property
    def observed(self) -> float:
        return observed_hectares(self.tally.total)

    def records(self) -> list[dict[str, Any]]:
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
            for entry in self.classes or [None]
        ]

    def key_figures(self) -> list[tuple[str, str]]:
        kind = "expected from probabilities" if self.expected else "as mapped"
        share = ratio(self.unobserved, self.unobserved + self.observed)
        return [
            (f"{amount(self.hectares())} ha", f"{joint_name(self.chosen)}, {kind}"),
            (pages.shown(share, ".1%"), f"not observed ({amount(self.unobserved)} ha)"),
        ]

    def blocks(self) -> list[pages.Block]:
        legend = [*((entry.name, entry.colour) for entry in self.classes), NOT_OBSERVED_PART]
        values = [*(entry.value for entry in self.classes), UNOBSERVED]
        largest = sorted(self.tally.by_zone, key=lambda zone: -self.hectares(zone[1]))[:MOST_BARS]
        bars = [(zone["zone"], [sums.get(v, 0.0) for v in values]) for zone, sums in largest]
        if len(bars) == 1:  # One bar for each class reads better than one stack.
            bars = [
                (legend[row][0], [part * (row == index) for index, part in enumerate(bars[0][1])])
                for row in range(len(legend))
            ]
        cut = len(self.tally.by_zone) > MOST_BARS
        caption = f"The {MOST_BARS} zones with the most {joint_name(self.chosen)}." if cut else ""
        return [
            pages.Bars(bars, legend, "ha", caption),
            page_table(self.records(), "Hectares by class"),
            pages.Paragraph(
                "Hectares are measured on the ellipsoid. A share is of the zone's observed ground. "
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
    if table:
        check_table_name(table)
    inputs = [*(source.path for source in sources), zones and zones.source.path]
    with staged_outputs(inputs) as staging:
        table_path, html_path = table and staging.path(table), html and staging.path(html)
        summaries = []
        for number, source in enumerate(sources):
            with (
                feedback.stage(number / len(sources), (number + 1) / len(sources)),
                open_map(source) as opened,
            ):
                summaries.append(AreaSummary.of(opened, zones, wanted))
        if zones:
            check_zones_observed(zones, sum(summary.observed for summary in summaries))
        names = distinct_names([source.path for source in sources])
        if table_path:
            records = [
                {"map": name, **record}
                for name, summary in zip(names, summaries, strict=True)
                for record in summary.records()
            ]
            write_table(table_path, Table.of(records), decimal_comma)
        if html_path:
            blocks: list[pages.Block] = []
            for name, summary in zip(names, summaries, strict=True):
                blocks += [pages.Heading(name), pages.KeyFigures(summary.key_figures())]
                blocks += summary.blocks()
            pages.write_page(html_path, "Area in hectares", blocks)
    return {**_numbers(names, summaries), "outputs": {"table": table, "html": html}}


def check_zones_observed(zones: Zones, observed: float) -> None:
    if not observed:
        raise TidewoodError(
            "No zone of {path} lies on observed ground; check the layer and its CRS.",
            path=zones.source,
        )


def observed_hectares(sums: Hectares) -> float:
    return sum(hectares for value, hectares in sums.items() if value != UNOBSERVED)


def amount(hectares: float) -> str:
    return pages.shown(float(hectares))


def distinct_names(paths: Sequence[str]) -> list[str]:
    """File names, or whole paths if two files share a name."""
    names = [display_name(path) for path in paths]
    return names if len(set(names)) == len(names) else list(paths)


def page_table(records: Sequence[dict[str, Any]], caption: str) -> Table:
    """A table's records, with headings for readers and without the columns meant for joins."""
    readable = [
        {
            key.replace("_", " ").capitalize(): cell
            for key, cell in record.items()
            if not key.endswith(("value", "zone_number"))
        }
        for record in records
    ]
    columns = readable[0] if readable else {}
    formats = {column: HECTARES for column in columns if "hectares" in column.lower()}
    return Table.of(readable, caption, {**formats, "Share": ".1%"})


def _numbers(names: Sequence[str], summaries: Sequence[AreaSummary]) -> dict[str, Any]:
    lines, by_class = [], dict[str, float]()
    for name, summary in zip(names, summaries, strict=True):
        lines.append(f"{name}, expected from probabilities:" if summary.expected else f"{name}:")
        for entry in summary.classes:
            hectares = summary.tally.total.get(entry.value, 0.0)
            by_class[entry.name] = by_class.get(entry.name, 0.0) + hectares
            lines.append(f"  {entry.name}: {amount(hectares)} ha")
        lines.append(f"  not observed: {amount(summary.unobserved)} ha")
    return {
        "summary": "\n".join(lines),
        "hectares": sum(summary.hectares() for summary in summaries),
        "class_hectares": by_class,
        "observed_hectares": sum(summary.observed for summary in summaries),
        "unobserved_hectares": sum(summary.unobserved for summary in summaries),
    }
