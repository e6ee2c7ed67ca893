"""From maps of several dates to a change map, tables and a page."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidewood import feedback
from tidewood.language import translated
from tidewood.measure import pages
from tidewood.measure.comparison import ChangeSettings, Comparison
from tidewood.measure.dates import date_labels
from tidewood.measure.layout import amount
from tidewood.measure.maps import MapSource, open_map
from tidewood.measure.series import Series
from tidewood.measure.tables import Table, check_table_name, write_table
from tidewood.measure.transitions import Change
from tidewood.measure.zones import Zones
from tidewood.outputs import staged_outputs


@dataclass(frozen=True)
class ChangeOutputs:
    raster: Path | None = None
    table: Path | None = None
    series: Path | None = None
    html: Path | None = None


def map_change(
    sources: Sequence[MapSource],
    outputs: ChangeOutputs,
    settings: ChangeSettings,
    zones: Zones | None = None,
    dates: str | None = None,
    decimal_comma: bool = False,
) -> dict[str, Any]:
    """Change is from the first map to the last. Those between show in the series."""
    check_table_name(outputs.table)
    check_table_name(outputs.series)
    with ExitStack() as stack:
        cautions = stack.enter_context(pages.cautions())
        maps = [stack.enter_context(open_map(source)) for source in sources]
        labels = date_labels(maps, dates)
        comparison = Comparison(maps[0], maps[-1], settings, stack)
        inputs: list[str | Path] = [*comparison.files, *(f for each in maps for f in each.files)]
        inputs += [zones.source.path] if zones else []
        staging = stack.enter_context(staged_outputs(inputs))
        staged = ChangeOutputs(*(path and staging.path(path) for path in vars(outputs).values()))
        has_series = bool(staged.series) or len(maps) > 2
        with feedback.stage(0, 0.5 if has_series else 1):
            change = Change(comparison, comparison.measure(zones, staged.raster), labels)
        with feedback.stage(0.5, 1):
            series = Series.of(maps, labels, zones, settings.wanted) if has_series else None
        for path, finding in ((staged.table, change), (staged.series, series)):
            if path and finding:
                write_table(path, Table.of(finding.records()), decimal_comma)
        if staged.html:
            figures = [*change.key_figures(), *change.coverage(change.hectares)]
            blocks = [pages.KeyFigures(figures), *cautions, *change.blocks()]
            if series and len(maps) > 2:
                blocks += [pages.Heading("Area by date"), *series.blocks()]
            pages.write_page(staged.html, f"Change from {labels[0]} to {labels[-1]}", blocks)
    result = change.numbers()
    if series:
        result["series_hectares"] = [summary.hectares() for summary in series.summaries]
        dated = zip(labels, result["series_hectares"], strict=True)
        lines = [result["summary"], translated("On the ground that every date observed:")]
        result["summary"] = "\n".join(lines + [f"  {date}: {amount(ha)} ha" for date, ha in dated])
    return result
