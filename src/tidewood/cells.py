"""What one cell of a field sheet says: text, or a number with either decimal mark."""

import math
import re
import unicodedata

BLANKS = {"", "na", "n/a", "nan", "null", "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}

# A unit at the end, and spaces or apostrophes between thousands.
_DECORATION = re.compile(r" ?[%°]$|(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{FULLWIDTH FULL STOP}", "-.")
_NUMBER = {
    point: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([{group}]\d{{3}})+([{point}]\d*)?"
        rf"|(\d+([{point}]\d*)?|[{point}]\d+)(e[+-]?\d+)?)",
        re.IGNORECASE,
    )
    for point, group in (".,", ",.")
}


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it."""
    digits = _DECORATION.sub("", cell).translate(_SIGNS)
    values = {
        point: float(digits.replace(group, "").replace(point, "."))
        for point, group in (".,", ",.")
        if _NUMBER[point].fullmatch(digits)
    }
    return {point: value for point, value in values.items() if math.isfinite(value)}


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # An exponent, so that a stored 1.234 is never taken for a thousand.
        ambiguous = len(set(readings(str(cell)).values())) > 1
        return f"{cell}e0" if ambiguous else cell_text(str(cell).removesuffix(".0"))
    text = unicodedata.normalize("NFC", " ".join(str(cell).split()))
    return "" if text.casefold() in BLANKS else text
