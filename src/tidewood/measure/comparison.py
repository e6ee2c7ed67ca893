"""Gain and loss pixel by pixel. Ground that either date did not observe is never change."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from tidewood import feedback, rasters
from tidewood.errors import TidewoodError
from tidewood.measure.area import grid_hectares
from tidewood.measure.classes import BACKGROUND, choose_classes
from tidewood.measure.maps import UNOBSERVED, Map, MapSource, open_map
from tidewood.measure.pairs import MOST_PAIRS, Pairs, aligned, check_comparable, read_pairs, unpack
from tidewood.measure.runs import Runs, run_starts
from tidewood.measure.tally import Tally, observed_hectares, tally_values
from tidewood.measure.zones import Zones
from tidewood.rasters import NOT_OBSERVED, OTHER, MapClass

STABLE = MapClass(1, "stable", "#009e73")
GAIN = MapClass(2, "gain", "#56b4e9")
LOSS = MapClass(3, "loss", "#d55e00")
UNCERTAIN = MapClass(4, "uncertain", "#f0e442")
SWAPPED = MapClass(5, "changed class", "#cc79a7")
UNSURE_BIT = 1 << 62


@dataclass(frozen=True)
class ChangeSettings:
    wanted: Sequence[str] = ()
    earlier_probability: str | None = None
    later_probability: str | None = None
    sure: float = 0.7


class Comparison:
    """Two maps on the grid that they share."""

    def __init__(
        self, earlier: Map, later: Map, settings: ChangeSettings, stack: ExitStack
    ) -> None:
        self.settings = settings
        self.later, self.earlier = aligned([later, earlier])
        self.grid = self.later.grid
        given = [(earlier, settings.earlier_probability), (later, settings.later_probability)]
        found = [each for pair in given if (each := _probabilities(*pair, stack))]
        if len(found) == 1 and any(path for _, path in given):
            raise TidewoodError("Only one date has probabilities; give them for both or neither.")
        self.probabilities = [each.on(self.grid) for each in found] if len(found) == 2 else []
        self.files = [file for each in (earlier, later, *found) for file in each.files]
        chosen = [entry.value for entry in choose_classes(settings.wanted, self.later, ())]
        self._wanted = chosen  # Empty where only the pixels tell the classes.
        self.kinds = [BACKGROUND, STABLE, GAIN, LOSS]
        self.kinds += [UNCERTAIN] if self.probabilities else []
        self.kinds += [] if len(chosen) == 1 else [SWAPPED]
        _warn_of_differences(earlier, later, grid_hectares(self.grid))

    def read(self, window: Window) -> Runs:
        pairs = read_pairs(self.earlier, self.later, window)
        if not (self.probabilities and _flips(pairs.values).any()):
            return pairs
        chances = (each.read_probabilities(window) for each in self.probabilities)
        was, is_now = (seen & (layers.max(axis=0) < self.settings.sure) for layers, seen in chances)
        unsure = was & is_now
        pairs = pairs.cut(run_starts(unsure))
        pairs.values[unsure.take(pairs.starts) & _flips(pairs.values)] |= UNSURE_BIT
        return pairs

    def kinds_of(self, pairs: Pairs) -> NDArray[np.uint8]:
        earlier, later = unpack(pairs)
        was, is_now = (
            np.isin(values, self._wanted, kind="sort") if self._wanted else values != OTHER
            for values in (earlier, later)
        )
        cases = {
            NOT_OBSERVED: pairs == UNOBSERVED,
            OTHER: ~was & ~is_now,
            STABLE.value: earlier == later,
            UNCERTAIN.value: pairs & UNSURE_BIT != 0,
            GAIN.value: ~was,
            LOSS.value: ~is_now,
        }
        return np.select(list(cases.values()), list(cases), SWAPPED.value).astype(np.uint8)

    def measure(
        self,
        zones: Zones | None,
        raster: Path | None,
        show: Callable[[Window, Runs], None] | None = None,
    ) -> Tally:
        """Hectares by pair. The change map goes to `raster` and `show`, whatever the zones."""
        names = f"{self.earlier.name} or {self.later.name}"
        with ExitStack() as stack, feedback.stage(0, 0.5 if zones else 1):
            stack.enter_context(rasterio.Env(GDAL_NUM_THREADS=2))  # Compresses while we compare.
            dataset = raster and stack.enter_context(
                rasters.class_raster(raster, self.grid, self.kinds, self._provenance())
            )

            def read_and_write(window: Window) -> Runs:
                pairs = self.read(window)
                distinct, codes = pairs.coded()
                kinds = pairs.holding(self.kinds_of(distinct).take(codes))
                if dataset:
                    dataset.write(kinds.pixels()[None], window=window)
                if show:
                    hidden = pairs.values == UNOBSERVED
                    show(window, kinds.holding(np.where(hidden, pairs.values, kinds.values)))
                return pairs

            tally = tally_values(self.grid, read_and_write, names, None, MOST_PAIRS)
        check_comparable(self.earlier, self.later, tally.total)
        if zones:
            with feedback.stage(0.5, 1):
                tally = tally_values(self.grid, self.read, names, zones, MOST_PAIRS)
            zones.check_observed(observed_hectares(tally.total))
        return tally

    def _provenance(self) -> dict[str, object]:
        dates = {"earlier": self.earlier, "later": self.later}
        records = {
            role: {"path": each.source.path, **each.provenance} for role, each in dates.items()
        }
        return {"settings": vars(self.settings), **records}


def _flips(pairs: Pairs) -> NDArray[np.bool_]:
    return np.not_equal(*unpack(pairs)) & (pairs != UNOBSERVED)


def _probabilities(source: Map, path: str | None, stack: ExitStack) -> Map | None:
    if not path:
        return source if source.is_probability else None
    opened = stack.enter_context(open_map(MapSource(path, crs=source.source.crs)))
    if not opened.is_probability:
        raise TidewoodError(
            "{path} does not hold probabilities from 0 to 1; choose the probability raster that "
            "was made with the map.",
            path=path,
        )
    if source.made_from and opened.made_from and source.made_from != opened.made_from:
        raise TidewoodError(
            "{path} and {name} were made from different imagery; choose the probability raster "
            "that was made with the map.",
            path=path,
            name=source.name,
        )
    return opened


def _warn_of_differences(earlier: Map, later: Map, shared_hectares: float) -> None:
    for each in (earlier, later):
        if (beyond := grid_hectares(each.grid) - shared_hectares) > 0.005 * shared_hectares:
            feedback.warn(
                "{name} reaches {hectares:,.1f} ha beyond the other map, and that ground is not "
                "compared.",
                name=each.name,
                hectares=beyond,
            )
    models = {each.provenance.get("model", {}).get("sha256") for each in (earlier, later)}
    sizes = [max(each.grid.ground_pixel_size()) for each in (earlier, later)]
    if len(models) > 1 or not math.isclose(*sizes, rel_tol=0.1):
        feedback.warn(
            "The two maps differ in model or pixel size, which shows as change too; map both "
            "dates in the same way if you can."
        )
