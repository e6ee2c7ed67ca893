"""Self-contained, printable HTML pages, built from blocks whose text is always escaped."""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tidewood import __version__, feedback
from tidewood.measure.tables import Table, plain_cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

PAGE_INCHES = 7.5
DOTS_PER_INCH = 150


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str = ""


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Facts:
    """Labels with their values; nested mappings and lists are shown nested."""

    facts: Mapping[str, object]


@dataclass(frozen=True)
class KeyFigures:
    """The few numbers that a reader came for, as (figure, what it is)."""

    figures: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Bars:
    """Stacked horizontal bars. They are plain HTML, which saves importing matplotlib."""

    bars: Sequence[tuple[str, Sequence[float]]]
    legend: Sequence[tuple[str, str]]  # (name, colour) of each part of a bar
    unit: str
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    address: str
    caption: str

    @classmethod
    def of(cls, figure: "Figure", caption: str, photograph: bool = False) -> "Picture":
        kind = "jpeg" if photograph else "png"
        buffer = io.BytesIO()
        # Matplotlib would write its web address into a PNG.
        options = (
            {"pil_kwargs": {"quality": 90}} if photograph else {"metadata": {"Software": None}}
        )
        figure.savefig(buffer, format=kind, dpi=DOTS_PER_INCH, **options)
        return cls._embedding(buffer, kind, caption)

    @classmethod
    def of_image(cls, image: "Image", caption: str, photograph: bool = False) -> "Picture":
        kind = "jpeg" if photograph else "png"
        buffer = io.BytesIO()
        # By default, JPEG would blur away the colour of a change that is one pixel wide.
        image.save(buffer, kind, quality=85, subsampling=0, compress_level=3)
        return cls._embedding(buffer, kind, caption)

    @classmethod
    def _embedding(cls, buffer: io.BytesIO, kind: str, caption: str) -> "Picture":
        encoded = base64.b64encode(buffer.getvalue()).decode()
        return cls(f"data:image/{kind};base64,{encoded}", caption)


@dataclass(frozen=True)
class MapPicture:
    """The browser draws the lines and the text, and so has a font for names in any script."""

    picture: Picture
    size: tuple[int, int]
    aspect: float  # width over height, on the ground
    legend: Sequence[tuple[str, str]]  # (name, colour)
    outlines: Sequence[Sequence[float]]  # x, y, x, y, ... in pixels
    labels: Sequence[tuple[float, float, str]]
    scale: tuple[float, str]  # the bar's share of the width, and its length
    north: float  # degrees clockwise from the top


Block = (
    Heading | Paragraph | Bullets | Code | Facts | KeyFigures | Bars | Picture | MapPicture | Table
)


@contextmanager
def cautions() -> Iterator[list[Paragraph]]:
    """Collects the warnings given inside, because a page's reader does not see the log."""
    heard: list[Paragraph] = []

    def listen(event: feedback.Event) -> None:
        if event["event"] == "warning" and Paragraph(event["message"], warning=True) not in heard:
            heard.append(Paragraph(event["message"], warning=True))

    with feedback.listening(listen):
        yield heard


@contextmanager
def plotting(height_inches: float = 3.2) -> Iterator["Figure"]:
    """A page-wide figure, on which a name with dollar signs is not taken for a formula."""
    import matplotlib
    from matplotlib.figure import Figure

    style: dict[Any, Any] = {
        "text.parse_math": False,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style):
        yield Figure(figsize=(PAGE_INCHES, height_inches), layout="constrained")


def write_page(path: Path, title: str, blocks: Iterable[Block]) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = shown
    page = environment.get_template("page.html").render(
        title=title, blocks=[(type(block).__name__, block) for block in blocks], version=__version__
    )
    path.write_text(page, encoding="utf-8")


def shown(value: object, specification: str | None = None) -> str:
    """A value as readers see it. By default, small numbers keep three significant digits."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    cell = plain_cell(value)
    if cell is None:
        return "\N{EN DASH}"
    if isinstance(cell, str):
        return cell
    if specification is None and isinstance(cell, float):
        specification = ",.1f" if abs(cell) >= 10 else ".3g"
    return format(cell, specification or "")
