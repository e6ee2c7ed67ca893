"""Plan and draw a random sample of a map's pixels, stratified by class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.measure.area import Floats, Indices, run_hectares
from tidewood.measure.classes import check_shows_absence
from tidewood.measure.estimates import Marks, Z
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map
from tidewood.measure.runs import Runs
from tidewood.measure.tally import tally_values

MOST_POINTS = 100_000
# Pixels differ in area, so the points are picked, by area, from this many times as many pixels.
CANDIDATES_PER_POINT = 20


@dataclass(frozen=True)
class SamplePlan:
    # The margin wanted, as a share of the mapped area of the classes of interest.
    precision: float = 0.05
    # The user's and producer's accuracy that those classes are expected to have.
    accuracy: float = 0.9
    minimum: int = 50
    points: int | None = None
    wanted: Sequence[str] = ()


@dataclass(frozen=True)
class Points:
    """In random order, so that the first so many are a random sample too."""

    strata: Indices
    rows: Indices
    columns: Indices


class Strata:
    """The classes that a map holds, with their hectares and where their pixels are."""

    def __init__(self, source: Map) -> None:
        self._source = source
        counts = []

        def read_and_count(window: Window) -> Runs:
            runs = source.runs(window)
            counts.append(runs.sums(runs.lengths))
            return runs

        total = tally_values(source.grid, read_and_count, source.name).total
        self.values = [value for value in total if value != UNOBSERVED]
        if not self.values:
            raise TidewoodError(
                "{name} has no observed pixel to sample; choose another map.", name=source.name
            )
        check_shows_absence(source, total)
        self.hectares = np.array([total[value] for value in self.values])
        by_window = [[0, *(window.get(value, 0) for window in counts)] for value in self.values]
        # (stratum, window): the pixels in all the windows before that one.
        self._before = np.cumsum(by_window, axis=1).astype(np.int64)

    def sizes(self, plan: SamplePlan, is_target: Marks) -> Indices:
        """Neyman's allocation, with a minimum in each class."""
        weights = self.hectares * self._spreads(plan, is_target)
        shares, pixels = weights / weights.sum(), self._before[:, -1]
        if plan.points is None:
            margin = plan.precision * self.hectares[is_target].sum()
            sizes = np.ceil(shares * (Z * weights.sum() / margin) ** 2).clip(plan.minimum)
        else:
            least = pixels.clip(max=max(2, min(plan.minimum, plan.points // len(shares))))
            spare = max(0, plan.points - least.sum())
            wishes = np.cumsum((shares * plan.points - least).clip(1e-9))
            sizes = least + np.diff((spare * wishes / wishes[-1]).round(), prepend=0)
        sizes = np.minimum(sizes, pixels).astype(np.int64)
        if sizes.sum() > MOST_POINTS:
            raise TidewoodError(
                "The sample would have {count:,} points, past the limit of {limit:,}; accept a "
                "wider --precision, or give --points.",
                count=int(sizes.sum()),
                limit=MOST_POINTS,
            )
        return sizes

    def expected_margin(self, plan: SamplePlan, is_target: Marks, sizes: Indices) -> float:
        return Z * float(
            np.linalg.norm(self.hectares * self._spreads(plan, is_target) / sizes**0.5)
        )

    def draw(self, sizes: Indices, seed: int) -> Points:
        generator = np.random.default_rng(seed)
        ranks = [
            np.sort(
                generator.choice(pixels, min(pixels, size * CANDIDATES_PER_POINT), replace=False)
            )
            for pixels, size in zip(self._before[:, -1], sizes, strict=True)
        ]
        picked = []
        for size, (rows, columns, hectares) in zip(sizes, self._locate(ranks), strict=True):
            kept = generator.choice(len(rows), size, replace=False, p=hectares / hectares.sum())
            picked.append(np.stack([rows[kept], columns[kept]]).astype(np.int64))
        order = generator.permutation(sizes.sum())
        return Points(np.repeat(np.arange(len(sizes)), sizes)[order], *np.hstack(picked)[:, order])

    def _spreads(self, plan: SamplePlan, is_target: Marks) -> Floats:
        """The expected standard deviation, in each stratum, of being in a class of interest."""
        wrong = 1 - plan.accuracy
        target, rest = self.hectares[is_target].sum(), self.hectares[~is_target].sum()
        omitted = min(0.5, wrong * target / rest) if rest else 0
        shares = np.where(is_target, wrong, omitted)
        return np.sqrt(shares * (1 - shares))

    def _locate(self, ranks: Sequence[Indices]) -> list[Floats]:
        """Row, column and hectares of each stratum's pixels with these sorted ranks."""
        grid = self._source.grid
        found: list[list[Floats]] = [[] for _ in ranks]
        cuts = np.array([r.searchsorted(b) for r, b in zip(ranks, self._before, strict=True)])
        for number, window in enumerate(grid.windows(WINDOW_SIZE)):
            if not (present := np.flatnonzero(cuts[:, number] < cuts[:, number + 1])).size:
                continue
            feedback.progress(window.row_off / grid.height)
            runs = self._source.runs(window)
            for stratum in present.tolist():
                inside = ranks[stratum][cuts[stratum, number] : cuts[stratum, number + 1]]
                pixels = runs.nth(self.values[stratum], inside - self._before[stratum, number])
                hectares = run_hectares(grid, window, pixels, np.ones_like(pixels))
                rows, columns = divmod(pixels, window.width)
                place = [rows + window.row_off, columns + window.col_off, hectares]
                found[stratum].append(np.stack(place))
        return [np.hstack(parts) for parts in found]
