"""Area over several dates, on the ground that all of them observed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.measure import pages
from tidewood.measure.classes import check_shows_absence, choose_classes
from tidewood.measure.dates import years
from tidewood.measure.layout import Record, amount, page_table
from tidewood.measure.maps import UNOBSERVED, Map, read_runs
from tidewood.measure.pairs import aligned
from tidewood.measure.runs import Runs
from tidewood.measure.summary import AreaSummary
from tidewood.measure.tally import tally_layers
from tidewood.measure.zones import Zones


@dataclass(frozen=True)
class Series:
    dates: Sequence[str]
    summaries: list[AreaSummary]

    @classmethod
    def of(
        cls, maps: Sequence[Map], dates: Sequence[str], zones: Zones | None, wanted: Sequence[str]
    ) -> "Series":
        maps = aligned(maps[::-1])[::-1]

        def read(window: Window) -> list[Runs]:
            """Were each date measured on its own ground, a cloudy year would show as loss."""
            layers = read_runs(maps, window)
            hidden = np.logical_or.reduce([runs.values == UNOBSERVED for runs in layers])
            return [runs.holding(np.where(hidden, UNOBSERVED, runs.values)) for runs in layers]

        tallies = tally_layers(maps[-1].grid, read, [each.name for each in maps], zones)
        for each, tally in zip(maps, tallies, strict=True):
            check_shows_absence(each, tally.total)
        found = {value for tally in tallies for value in tally.total}
        classes, chosen = maps[-1].classes(found), choose_classes(wanted, maps[-1], found)
        summaries = [AreaSummary(False, classes, chosen, tally) for tally in tallies]
        if not summaries[0].observed:
            raise TidewoodError(
                "No ground is observed on every date; leave out the maps with the most cloud."
            )
        return cls(dates, summaries)

    def records(self) -> list[Record]:
        dated = zip(self.dates, self.summaries, strict=True)
        return [{"date": date, **record} for date, each in dated for record in each.records()]

    def blocks(self) -> list[pages.Block]:
        chosen = self.summaries[0].chosen
        ground = f"on the {amount(self.summaries[0].observed)} ha that every date observed"
        with pages.plotting() as figure:
            axes = figure.subplots()
            times = years(self.dates) or range(len(self.dates))
            for entry in chosen:
                hectares = [each.tally.total.get(entry.value, 0.0) for each in self.summaries]
                axes.plot(times, hectares, "o-", color=entry.colour, label=entry.name)
            is_crowded = sum(map(len, self.dates)) > 50
            axes.set_xticks(times, self.dates, rotation=90 * is_crowded)
            axes.set_ylabel("hectares")
            axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
            figure.legend(loc="outside right upper")
            plot = pages.Picture.of(figure, f"Area as mapped, {ground}.")
        values = {entry.value for entry in chosen}
        rows = [record for record in self.records() if record["value"] in values]
        return [plot, page_table(rows or self.records(), f"Hectares by date, {ground}")]
