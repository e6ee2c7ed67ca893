"""Share out the hectares of a window's runs among the zones that cover them."""

from collections.abc import Callable, Iterator

import numpy as np
import shapely
from rasterio.windows import Window

from tidewood.grid import Grid
from tidewood.measure.area import Floats
from tidewood.measure.coverage import Outlines, Spans, ranges
from tidewood.measure.maps import WINDOW_SIZE
from tidewood.measure.placement import Shapes, place
from tidewood.measure.runs import Runs

# Many zones over the same ground are added up in turns, so that memory stays flat.
MOST_RUNS_AT_ONCE = 1 << 20


class ZoneCover:
    """The zones on a grid. If any overlap, their union follows them, to give an honest total."""

    def __init__(self, in_degrees: Shapes, grid: Grid) -> None:
        union = shapely.disjoint_subset_union_all(in_degrees)
        if union.area < shapely.area(in_degrees).sum() * (1 - 1e-7):
            in_degrees = np.append(in_degrees, union)
        placed = place(in_degrees, grid)
        self.overhanging_hectares = placed.overhanging_hectares
        self._outlines = Outlines(placed.shapes)
        self._top = -1
        self._by_column: dict[int, Spans] = {}

    def reaches(self, window: Window) -> bool:
        return self._spans(window) is not None

    def share_out(
        self, window: Window, runs: Runs, measure: Callable[[Runs], Floats]
    ) -> Iterator[tuple[int, int, float]]:
        """Zone, value and hectares. Runs are cut where spans end, so that a span is whole runs."""
        if (spans := self._spans(window)) is None:
            return
        starts, ends = (spans.rows * window.width + side for side in (spans.starts, spans.ends))
        runs = runs.cut(starts, ends)
        hectares, (distinct, codes) = measure(runs), runs.coded()
        run_at = np.empty(window.width * window.height + 1, np.int32)
        run_at[runs.starts], run_at[-1] = np.arange(len(codes)), len(codes)
        firsts = run_at[starts]
        counts = run_at[ends] - firsts
        turns = np.flatnonzero(np.diff(np.cumsum(counts) // MOST_RUNS_AT_ONCE)) + 1
        for turn in np.split(np.arange(len(counts)), turns):
            zones, covers = spans.shapes[turn], spans.covers[turn]
            present = np.flatnonzero(np.bincount(zones))
            span, run = ranges(firsts[turn], counts[turn])
            keys = (present.searchsorted(zones) * len(distinct))[span] + codes[run]
            sums = np.bincount(keys, covers[span] * hectares[run])
            zone, code = divmod(found := np.flatnonzero(sums), len(distinct))
            yield from zip(
                present[zone].tolist(), distinct[code].tolist(), sums[found].tolist(), strict=True
            )

    def _spans(self, window: Window) -> Spans | None:
        if window.row_off != self._top:
            self._top = window.row_off
            strip = self._outlines.spans(self._top, self._top + window.height)
            self._by_column = dict(strip.by_block(WINDOW_SIZE))
        return self._by_column.get(window.col_off)
