"""How right a map is, and the hectares that its reference data give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidewood.language import translated
from tidewood.measure import pages
from tidewood.measure.area import Floats
from tidewood.measure.classes import joint_name
from tidewood.measure.comparison import UNCERTAIN
from tidewood.measure.estimates import LabelledPoints
from tidewood.measure.layout import HECTARES, PERCENT, KeyFigure, Record, amount
from tidewood.measure.scores import ratio, score
from tidewood.measure.tables import Table, plain_cell
from tidewood.rasters import MapClass

MOST_KEY_CLASSES = 4


@dataclass(frozen=True)
class Assessment:
    classes: list[MapClass]
    chosen: list[MapClass]
    # Mapped classes in rows and reference classes in columns: hectares, or else points.
    matrix: Floats
    # The map's own, where the reference is points.
    mapped_hectares: dict[int, float]
    points: LabelledPoints | None = None
    counts: Floats | None = None

    @property
    def has_interval(self) -> bool:
        return bool(self.points and self.points.sample)

    @property
    def is_in_hectares(self) -> bool:
        return self.points is None or self.has_interval

    def of(self, group: Sequence[MapClass]) -> Record:
        """The figures of some classes taken as one; NaN where the reference supports none."""
        values = [entry.value for entry in group]
        inside = np.array([entry.value in values for entry in self.classes])
        sides = np.stack([inside, ~inside]).astype(float)
        merged = sides @ self.matrix @ sides.T
        scores = score(merged).classes[0]
        as_mapped = sum((self.mapped_hectares.get(value, 0.0) for value in values), 0.0)
        record: Record = {
            "mapped_hectares": as_mapped,
            **dict.fromkeys(("hectares", "margin_hectares", "lower_hectares"), math.nan),
            "upper_hectares": math.nan,
            "users_accuracy": scores.precision,
            "users_margin": math.nan,
            "producers_accuracy": scores.recall,
            "producers_margin": math.nan,
            "iou": scores.iou,
            "f1": scores.f1,
            "area_bias": math.nan,
        }
        if self.is_in_hectares:
            hectares = merged[:, 0].sum()
            record |= {"hectares": hectares, "area_bias": ratio(as_mapped, hectares) - 1}
        if self.points and (sample := self.points.sample):
            mapped = np.isin(self.points.mapped, values)
            reference = np.isin(self.points.reference, values)
            area = sample.area(reference)
            record |= {
                "margin_hectares": area.margin,
                "lower_hectares": max(0.0, area.value - area.margin),
                "upper_hectares": min(sample.hectares.sum(), area.value + area.margin),
                "users_margin": sample.accuracy(reference, mapped).margin,
                "producers_margin": sample.accuracy(mapped, reference).margin,
            }
        return record

    def overall(self) -> Record:
        margin = math.nan
        if self.points and self.points.sample:
            right = self.points.mapped == self.points.reference
            margin = self.points.sample.accuracy(right, np.ones_like(right)).margin
        return {"overall_accuracy": score(self.matrix).accuracy, "overall_margin": margin}

    def records(self) -> list[Record]:
        """Uncertain is a state of a change map, and no class that the ground can have."""
        overall = self.overall()
        return [
            {"value": entry.value, "class": entry.name, **self.of([entry]), **overall}
            for entry in self.classes
            if entry != UNCERTAIN
        ]

    def matrix_table(self) -> Table:
        return self._matrix_table(self.matrix, "hectares" if self.is_in_hectares else "points")

    def numbers(self) -> dict[str, Any]:
        scores = score(self.matrix)
        figures = {**self.of(self.chosen), **self.overall(), "mean_iou": scores.mean_iou}
        lines = []
        for row in self.records():
            area = "" if math.isnan(row["hectares"]) else f"{_hectares(row)} ha; "
            accuracy = translated(
                "{mapped} ha mapped, user's accuracy {users}, producer's {producers}, IoU {iou}",
                mapped=amount(row["mapped_hectares"]),
                users=_share(row, "users"),
                producers=_share(row, "producers"),
                iou=pages.shown(row["iou"], ".3f"),
            )
            lines.append(f"  {row['class']}: {area}{accuracy}")
        lines.append(translated("Overall accuracy: {share}", share=_share(figures, "overall")))
        return {
            "summary": "\n".join(lines),
            **{name: plain_cell(figure) for name, figure in figures.items()},
            "points": len(self.points.mapped) if self.points else 0,
        }

    def area_figures(self, suffix: str = "") -> list[KeyFigure]:
        """Empty without an interval."""
        if not self.has_interval:
            return []
        is_few = len(self.chosen) <= MOST_KEY_CLASSES
        return [
            (f"{_hectares(self.of(group))} ha", f"{joint_name(group)}{suffix}, estimated (95%)")
            for group in ([[entry] for entry in self.chosen] if is_few else [self.chosen])
        ]

    def key_figures(self) -> list[KeyFigure]:
        iou = pages.shown(self.of(self.chosen)["iou"], ".3f")
        return [
            *self.area_figures(),
            (_share(self.overall(), "overall"), "overall accuracy"),
            (iou, f"IoU of {joint_name(self.chosen)}"),
        ]

    def blocks(self) -> list[pages.Block]:
        has_interval = self.has_interval
        rows = []
        for record in self.records():
            row = {"Class": record["class"], "Mapped (ha)": amount(record["mapped_hectares"])}
            if not math.isnan(record["hectares"]):
                row["Estimated (ha)" if has_interval else "Reference (ha)"] = _hectares(record)
                row["Area bias"] = pages.shown(record["area_bias"], "+.1%")
            row["User's accuracy"] = _share(record, "users")
            row["Producer's accuracy"] = _share(record, "producers")
            rows.append(row | {"IoU": record["iou"], "F1": record["f1"]})
        tables = [Table.of(rows, "Area and accuracy by class", {"IoU": ".3f", "F1": ".3f"})]
        tables.append(self.matrix_table())
        if has_interval and self.counts is not None:
            tables.append(self._matrix_table(self.counts, "points"))
        method = (
            " Estimates correct the mapped area for the errors that the sample found (Olofsson et "
            "al. 2014), and ± gives 95% intervals, which take the labels to be right."
        )
        return [
            pages.Paragraph(
                f"{self._basis()} Overall accuracy is {_share(self.overall(), 'overall')}. User's "
                "accuracy is the share of a mapped class that is right; producer's accuracy is the "
                "share of the real class that the map found." + (method if has_interval else "")
            ),
            *tables,
        ]

    def _basis(self) -> str:
        if self.points is None:
            return f"Against a full reference, on {amount(self.matrix.sum())} ha."
        if self.points.sample:
            return f"From a random sample of {len(self.points.mapped):,} points."
        return f"From {len(self.points.mapped):,} points, which stand only for themselves."

    def _matrix_table(self, matrix: Floats, unit: str) -> Table:
        names = [entry.name for entry in self.classes]
        columns = [*(f"reference {name}" for name in names), "total"]
        with_totals = np.column_stack([matrix, matrix.sum(axis=1)])
        with_totals = np.vstack([with_totals, with_totals.sum(axis=0)])
        cells = with_totals if unit == "hectares" else with_totals.astype(int)
        rows = [[name, *row] for name, row in zip([*names, "total"], cells.tolist(), strict=True)]
        formats = dict.fromkeys(columns, HECTARES if unit == "hectares" else ",")
        return Table(["mapped as", *columns], rows, f"Error matrix in {unit}", formats)


def _hectares(record: Record) -> str:
    margin = record["margin_hectares"]
    if math.isnan(margin):
        return amount(record["hectares"])
    digits = f",.{max(0, 1 - math.floor(math.log10(margin))) if margin else 1}f"
    return f"{record['hectares']:{digits}} ± {margin:{digits}}"


def _share(record: Record, kind: str) -> str:
    margin = record[f"{kind}_margin"]
    share = pages.shown(record[f"{kind}_accuracy"], PERCENT)
    return share if math.isnan(margin) else f"{share[:-1]} ± {margin:{PERCENT}}"
