"""The monitoring report: one page with all that an analyst signs."""

import datetime
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import open_scene
from tidewood.inference.card import ModelCard
from tidewood.language import translated
from tidewood.measure import pages, reproduction
from tidewood.measure.assess import assess
from tidewood.measure.classes import joint_name
from tidewood.measure.comparison import GAIN, LOSS, ChangeSettings, Comparison
from tidewood.measure.dates import date_labels
from tidewood.measure.layout import KeyFigure
from tidewood.measure.maps import MapSource, open_map
from tidewood.measure.model_cards import model_blocks
from tidewood.measure.origin import imagery_of, unchanged_inputs
from tidewood.measure.pictures import Backdrop, Overview, map_picture
from tidewood.measure.reference import Reference
from tidewood.measure.series import Series
from tidewood.measure.summary import AreaSummary
from tidewood.measure.transitions import Change
from tidewood.measure.zones import Zones
from tidewood.outputs import staged_outputs

RESULTS = ("hectares", "unobserved_hectares", "estimated_hectares", "margin_hectares")


@dataclass(frozen=True)
class ReportJob:
    maps: Sequence[MapSource]  # oldest first; the report is about the last
    settings: ChangeSettings = field(default_factory=ChangeSettings)
    image: str | None = None
    zones: Zones | None = None
    reference: Reference | None = None
    change_sample: str | None = None
    reuse_sample: bool = False
    dates: str | None = None
    title: str | None = None
    # The flag and value of each argument of the command that asks for this job.
    arguments: Sequence[tuple[str, str]] = ()


def write_report(job: ReportJob, output: Path) -> dict[str, Any]:
    if output.suffix.lower() not in (".html", ".htm"):
        raise TidewoodError(
            "The report is a web page; give {name} the extension .html.", name=output.name
        )
    of_change = (
        job.change_sample,
        job.settings.earlier_probability,
        job.settings.later_probability,
    )
    if len(job.maps) == 1 and any(of_change):
        raise TidewoodError(
            "Probabilities and a sample of change need two dates; add the earlier map."
        )
    with ExitStack() as stack:
        cautions = stack.enter_context(pages.cautions())
        report = _Report(job, stack)
        path = stack.enter_context(staged_outputs(report.files)).path(output)
        sections = [report.area, report.change, report.series, report.accuracy, report.origin]
        blocks: list[pages.Block] = []
        for number, section in enumerate(sections):
            with feedback.stage(number / len(sections), (number + 1) / len(sections)):
                blocks += section()
        opening: list[pages.Block] = [
            pages.Paragraph(f"Written on {datetime.date.today():%Y-%m-%d}. {report.scope}"),
            pages.KeyFigures(report.figures),
        ]
        pages.write_page(path, report.title, [*opening, *cautions, *blocks])
    lines = [translated("The report is in {path}:", path=output)]
    lines += [f"  {figure} {meaning}" for figure, meaning in report.figures]
    return {"summary": "\n".join(lines), **report.numbers}


class _Report:
    """Each section gives its blocks, and adds to the key figures and the numbers."""

    def __init__(self, job: ReportJob, stack: ExitStack) -> None:
        self._job, self._stack = job, stack
        self._maps = [stack.enter_context(open_map(source)) for source in job.maps]
        self._map = self._maps[-1]
        self._dates = date_labels(self._maps, job.dates)
        self._backdrop = Backdrop(imagery_of(self._map, job.image), job.zones)
        self._comparison = None
        self.files: list[str | Path] = [file for each in self._maps for file in each.files]
        if len(self._maps) > 1:
            self._comparison = Comparison(self._maps[0], self._map, job.settings, stack)
            self.files += self._comparison.files
        if self._backdrop.image:
            with open_scene(self._backdrop.image, log=False) as scene:
                self.files += scene.files
        self.files += [file for each in self._maps for file in unchanged_inputs(each)]
        self.files += [job.zones.source.path] if job.zones else []
        self.files += job.reference.files if job.reference else []
        self.files += Reference(job.change_sample).files if job.change_sample else []
        self.title = job.title or f"Monitoring report, {self._dates[-1]}"
        self.scope = f"Mapped hectares are those of {self._map.name}" + (
            f" inside the zones of {job.zones.source.path.name}." if job.zones else "."
        )
        self.figures: list[KeyFigure] = []
        self.numbers = dict.fromkeys((*RESULTS, "gain_hectares", "loss_hectares"))
        self._observed = 0.0
        self._ground = " on the whole map" if job.zones else ""

    def area(self) -> list[pages.Block]:
        zones = self._job.zones
        with feedback.stage(0, 0.5):
            summary = AreaSummary.of(self._map, zones, self._job.settings.wanted)
        if zones:
            zones.check_observed(summary.observed)
        self.figures += summary.key_figures(" in the zones" if zones else "")
        self._observed = summary.observed
        self.numbers |= {"hectares": summary.hectares(), "unobserved_hectares": summary.unobserved}
        caption = f"Map of {joint_name(summary.chosen)}, {self._dates[-1]}."
        with feedback.stage(0.5, 1):
            overview = Overview.of(self._map)
        picture = map_picture(overview, summary.classes, self._backdrop, caption)
        return [picture, pages.Heading("Area"), *summary.blocks()]

    def change(self) -> list[pages.Block]:
        if not self._comparison:
            return []
        sample, overview = self._job.change_sample, Overview(self._comparison.grid)
        raster = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), "change.tif")
        with feedback.stage(0, 0.8):
            pairs = self._comparison.measure(
                self._job.zones, raster if sample else None, overview.add
            )
        change = Change(self._comparison, pairs, self._dates)
        self.numbers |= {
            name: change.numbers()[name] for name in ("gain_hectares", "loss_hectares")
        }
        period = f"from {change.since} to {change.until}"
        figures, accuracy = change.key_figures(), []
        picture = map_picture(overview, change.kinds, self._backdrop, f"Change {period}.")
        if sample:
            with open_map(MapSource(str(raster))) as changes, feedback.stage(0.8, 1):
                reference = Reference(sample, reuse_sample=self._job.reuse_sample)
                checked = assess(changes, reference, [LOSS.name, GAIN.name])
            figures = checked.area_figures(f" since {change.since}{self._ground}") or figures
            accuracy = [pages.Heading("Accuracy of change"), *checked.blocks()]
        self.figures[-1:-1] = figures
        self.figures += change.coverage(self._observed)
        return [pages.Heading(f"Change {period}"), picture, *change.blocks(), *accuracy]

    def series(self) -> list[pages.Block]:
        if len(self._maps) < 3:
            return []
        series = Series.of(self._maps, self._dates, self._job.zones, self._job.settings.wanted)
        return [pages.Heading("Area by date"), *series.blocks()]

    def accuracy(self) -> list[pages.Block]:
        if not self._job.reference:
            if model := self._map.provenance.get("model"):
                ModelCard(**model["card"]).warn_of_biased_areas()
            unchecked = (
                "This map has not been checked against reference data, so its hectares have no "
                "confidence interval. Draw a validation sample, label it, and add it to the report."
            )
            return [pages.Heading("Accuracy"), pages.Paragraph(unchecked, warning=True)]
        assessment = assess(self._map, self._job.reference, self._job.settings.wanted)
        if estimates := assessment.area_figures(self._ground):
            self.figures[:0] = estimates
            numbers = assessment.numbers()
            self.numbers["estimated_hectares"] = numbers["hectares"]
            self.numbers["margin_hectares"] = numbers["margin_hectares"]
        return [pages.Heading("Accuracy"), *assessment.blocks()]

    def origin(self) -> list[pages.Block]:
        rasters = [*self._maps, *(self._comparison.probabilities if self._comparison else [])]
        # The maps get new names, which would otherwise stand in for their dates.
        arguments = [pair for pair in self._job.arguments if pair[0] != "--dates"]
        arguments.append(("--dates", ",".join(re.sub("[,;]", " ", d) for d in self._dates)))
        moved = [
            pages.Paragraph(
                f"A file that {each.name} was made from has been moved or changed since, so these "
                "commands may fail or give other figures.",
                warning=True,
            )
            for each in self._maps
            if any(each.provenance.get("files", {}).values()) and not unchanged_inputs(each)
        ]
        return [
            pages.Heading("Model"),
            *model_blocks(self._maps),
            pages.Heading("Reproducing this report"),
            *moved,
            pages.Paragraph("Run these commands in an empty folder."),
            pages.Code(reproduction.commands(rasters, arguments)),
            reproduction.checksums(self.files),
        ]
