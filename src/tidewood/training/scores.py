"""Held-out scores as the card and the report state them."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from tidewood.measure.scores import ratio, score

LARGE_AREA_BIAS = 0.2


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
    scores["biased_areas"] = {
        name: list(extremes)
        for name in classes[1:]
        if (extremes := area_bias_range(scores, name)) and max(map(abs, extremes)) > LARGE_AREA_BIAS
    }
    if "before" in results[0]:
        scores["iou_before"] = mean([describe(fold["before"], classes)["iou"] for fold in results])
    return scores


def area_bias_range(scores: dict[str, Any], name: str) -> tuple[float, float] | None:
    """Errors cancel between folds. Only the pooled figure counts folds that lack the class."""
    biases = [part["classes"][name]["area_bias"] for part in (scores, *scores["folds"])]
    defined = [bias for bias in biases if bias is not None]
    return (min(defined), max(defined)) if defined else None


def worst_area_bias(scores: dict[str, Any], classes: list[str]) -> float | None:
    """Of any class in any fold."""
    ranges = [area_bias_range(scores, name) for name in classes[1:]] if scores else []
    return max((bias for extremes in ranges for bias in extremes or ()), key=abs, default=None)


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
