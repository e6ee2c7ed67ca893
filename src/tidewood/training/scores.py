"""Held-out scores as the card and the report state them."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from tidewood.measure.scores import ratio, score


def summarise(results: Sequence[dict[str, Any]], classes: list[str], scheme: str) -> dict[str, Any]:
    """`iou` is the mean of the folds; the rest pools their pixels. Undefined scores are None."""
    if not results:
        return {}
    folds = [{"name": fold["name"], **describe(fold["confusion"], classes)} for fold in results]
    pooled = np.sum([fold["confusion"] for fold in results], axis=0)
    scores = {
        "validation": scheme,
        **describe(pooled, classes),
        "iou": mean([fold["iou"] for fold in folds]),
        "confusion": pooled.astype(int).tolist(),
        "folds": folds,
    }
    if "before" in results[0]:
        scores["iou_before"] = mean([describe(fold["before"], classes)["iou"] for fold in results])
    return scores


def describe(confusion: Any, classes: list[str]) -> dict[str, Any]:
    """`iou` and `area_bias` leave the background out; `mean_iou` counts it as a class."""
    matrix = np.asarray(confusion)
    scores = score(matrix)
    overall = {
        "iou": scores.foreground_mean_iou,
        "mean_iou": scores.mean_iou,
        "accuracy": scores.accuracy,
        "area_bias": ratio(matrix[1:].sum(), matrix[:, 1:].sum()) - 1,
    }
    by_class = zip(classes, scores.classes, strict=True)
    return {**_plain(overall), "classes": {name: _plain(asdict(own)) for name, own in by_class}}


def mean(values: Sequence[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return round(sum(defined) / len(defined), 4) if defined else None


def _plain(values: dict[str, float]) -> dict[str, float | None]:
    return {key: None if math.isnan(value) else round(value, 4) for key, value in values.items()}
