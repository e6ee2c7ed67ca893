"""The labels that were found, and the model's classes that they become."""

import math
import re
from collections.abc import Sequence

from tidewood import feedback
from tidewood.errors import TidewoodError

UNLABELLED = 0
# Something is there, but nobody said what: it is not background even on surveyed ground.
UNKNOWN = 1
MOST_LABELS = 254
BACKGROUND = "other"
BACKGROUND_LABELS = {BACKGROUND, "0", "background", "_background_"}


class Vocabulary:
    """A code for each label, whatever its letter case, spacing or way of writing a number."""

    def __init__(self) -> None:
        self.texts: dict[int, str] = {}
        # Layers with no class field are labelled with their own names.
        self.layer_names: set[int] = set()
        self._codes: dict[str, int] = {}

    def code(self, label: object) -> int:
        text = tidy(label)
        if not text:
            return UNKNOWN
        code = self._codes.setdefault(text.casefold(), len(self._codes) + UNKNOWN + 1)
        self.texts.setdefault(code, text)
        if len(self.texts) > MOST_LABELS:
            raise TidewoodError(
                "The labels hold more than {most} different values; choose the field or the "
                "raster that holds the classes.",
                most=MOST_LABELS,
            )
        return code


def tidy(label: object) -> str:
    text = "" if label is None else " ".join(str(label).split())
    try:
        number = float(text)
    except ValueError:
        return text
    return "" if math.isnan(number) else f"{number:.12g}"


def parse_classes(text: str | None) -> dict[str, str]:
    """`8=brushwood, 7=forest` or `spartina`, as lower-case label -> class name."""
    entries = [entry.partition("=") for entry in re.split("[,;]", text or "") if entry.strip()]
    return {tidy(label).casefold(): tidy(name) or tidy(label) for label, _, name in entries}


def name_classes(
    vocabulary: Vocabulary, wanted: dict[str, str], inherited: Sequence[str] = ()
) -> tuple[list[str], dict[int, int]]:
    """The class names, and the class of each code. `inherited` are a fine-tuned model's names."""
    labels = {
        code: text
        for code, text in sorted(vocabulary.texts.items(), key=lambda item: _order(item[1]))
        if text.casefold() not in BACKGROUND_LABELS or text.casefold() in wanted
    }
    layers = labels.keys() <= vocabulary.layer_names
    names = _chosen(labels, wanted, layers) if wanted else _as_found(labels, inherited, layers)
    names = {code: name for code, name in names.items() if name.casefold() != BACKGROUND}
    spelling = {name.casefold(): name for name in names.values()}
    if not spelling:
        raise TidewoodError(
            "The labels hold nothing but background on this imagery; label the class to be "
            "mapped too, or name its value, as in --classes 255=spartina."
        )
    classes = [BACKGROUND, *spelling.values()]
    if spelling.keys() == {name.casefold() for name in inherited[1:]}:
        classes = list(inherited)
    elif inherited:
        feedback.warn(
            "The model had the classes {old}, and will be retrained for {new}.",
            old=", ".join(inherited),
            new=", ".join(classes),
        )
    values = {name.casefold(): value for value, name in enumerate(classes)}
    return classes, {
        code: values[names[code].casefold()] if code in names else 0 for code in vocabulary.texts
    }


def _chosen(labels: dict[int, str], wanted: dict[str, str], layers: bool) -> dict[int, str]:
    codes = {text.casefold(): code for code, text in labels.items()}
    (label, name), *others = wanted.items()
    nameless = layers or (len(codes) == 1 and next(iter(codes)).isdecimal())
    is_name = label == name.casefold() and not label.isdecimal()
    if nameless and is_name and not others and label not in codes:
        return dict.fromkeys(labels, name)
    for label in wanted.keys() - codes.keys():
        raise TidewoodError(
            "No label is called {label}; those found are {labels}.",
            label=label,
            labels=", ".join(labels.values()),
        )
    if rest := [text for text in labels.values() if text.casefold() not in wanted]:
        feedback.info("These labels count as background: {labels}.", labels=", ".join(rest))
    return {codes[label]: _readable(name) for label, name in wanted.items()}


def _as_found(labels: dict[int, str], inherited: Sequence[str], layers: bool) -> dict[int, str]:
    if layers and len(labels) > 1:
        raise TidewoodError(
            "The layers {layers} have no class field; give --class-field, or --classes with one "
            "name for them all, or with the layers' names if each is a class.",
            layers=", ".join(labels.values()),
        )
    numbers = [str(value) for value in range(1, len(inherited))]
    if list(labels.values()) == numbers or (layers and len(labels) == len(numbers)):
        return dict(zip(labels, inherited[1:], strict=True))
    return {code: _readable(text) for code, text in labels.items()}


def _readable(name: str) -> str:
    return f"class {name}" if name.isdecimal() else name


def _order(text: str) -> tuple[int, str]:
    return int(text) if text.isdecimal() else 0, text.casefold()
