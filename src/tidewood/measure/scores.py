"""The scores that segmentation papers report, from a confusion matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class ClassScores:
    """Fractions, NaN where undefined. `area_bias` is mapped over reference area, minus 1."""

    iou: float
    precision: float
    recall: float
    f1: float
    area_bias: float


@dataclass(frozen=True)
class Scores:
    """Means leave out classes that are in neither the map nor the reference."""

    classes: list[ClassScores]
    accuracy: float
    mean_iou: float
    mean_f1: float
    foreground_mean_iou: float  # without the first class, the background


def confusion_matrix(
    mapped: NDArray[np.integer],
    reference: NDArray[np.integer],
    class_count: int,
    weights: NDArray[np.floating] | None = None,
) -> NDArray[np.float64]:
    """Pixels (or their `weights`) by mapped class in rows and reference class in columns.

    A pixel is left out if either value is not a class, such as 255. Matrices of windows add up.
    """
    known = (mapped >= 0) & (mapped < class_count) & (reference >= 0) & (reference < class_count)
    pairs = mapped[known].astype(np.intp) * class_count + reference[known]
    kept = None if weights is None else np.broadcast_to(weights, known.shape)[known]
    counts = np.bincount(pairs, kept, minlength=class_count**2)
    return counts.reshape(class_count, class_count).astype(np.float64)


def score(matrix: ArrayLike) -> Scores:
    """`matrix` has mapped classes in rows and reference classes in columns."""
    matrix = np.asarray(matrix, dtype=np.float64)
    classes = [
        ClassScores(
            iou=ratio(agreed, mapped + reference - agreed),
            precision=ratio(agreed, mapped),
            recall=ratio(agreed, reference),
            f1=ratio(2 * agreed, mapped + reference),
            area_bias=ratio(mapped - reference, reference),
        )
        for agreed, mapped, reference in zip(
            matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), strict=True
        )
    ]
    return Scores(
        classes,
        accuracy=ratio(matrix.trace(), matrix.sum()),
        mean_iou=_mean([entry.iou for entry in classes]),
        mean_f1=_mean([entry.f1 for entry in classes]),
        foreground_mean_iou=_mean([entry.iou for entry in classes[1:]]),
    )


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def _mean(values: Sequence[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return ratio(sum(defined), len(defined))
