"""Train every arm of a study on every fold, skipping the runs that are already done."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery.names import HEIGHT
from tidewood.measure.pages import cautions
from tidewood.measure.tables import check_table_name, write_table
from tidewood.outputs import staged_outputs
from tidewood.training.cells import Cells
from tidewood.training.checkpoints import run_checkpoints
from tidewood.training.device import choose_device
from tidewood.training.experiment import Experiment
from tidewood.training.models import Origin
from tidewood.training.preparation import prepared_cells
from tidewood.training.scores import summarise, worst_area_bias
from tidewood.training.splits import Fold, make_folds
from tidewood.training.study.comparison import Outcome, compare
from tidewood.training.study.design import BANDS_AXIS, REFERENCE, Arm, Design, read_design
from tidewood.training.study.report import runs_table, write_study_report

PREPARED = 0.01


def run_study(
    file: Path,
    output: Path,
    table: Path | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> dict[str, Any]:
    table = table or output.with_suffix(".csv")
    check_table_name(table)
    if output.suffix.lower() not in (".html", ".htm"):
        raise TidewoodError("The report is a web page; give it the extension .html.")
    design = read_design(file)
    # All at once, so that missing weights stop the study now and not days into it.
    origins = [Origin(arm.recipe) for arm in design.arms]
    widest = max(origins, key=lambda origin: max(origin.tile_size, origin.recipe.patch))
    with staged_outputs([file, *design.data.files]) as staging, cautions() as warnings:
        report_path, table_path = staging.path(output), staging.path(table)
        chosen = choose_device(device, threads)
        with prepared_cells(design.data, widest, report_path.parent, PREPARED) as cells:
            folds = make_folds(cells, widest.recipe, design.data)
            identity = cells.identity(fold.held_out for fold in folds)
            experiments = []
            for arm, origin, seen in _arms(design, origins, cells):
                checkpoints = run_checkpoints(output, origin, identity, seen.bands)
                experiments.append((arm, Experiment(seen, origin, chosen, checkpoints)))
            outcomes = []
            with feedback.stage(PREPARED, 1):
                for done, (arm, experiment) in enumerate(experiments):
                    with feedback.stage(done / len(experiments), (done + 1) / len(experiments)):
                        outcomes.append(_run_arm(arm, experiment, folds))
        comparison = compare(outcomes)
        reference = design.arms[0].recipe
        write_study_report(report_path, file.stem, comparison, reference, cells.classes, warnings)
        write_table(table_path, runs_table(outcomes))
    significant = sum(test.significant for test in comparison.tests)
    return {
        "summary": f"{len(outcomes) * len(folds)} runs; {significant} of {len(comparison.tests)} "
        f"Friedman tests are significant after correction.\nReport: {output}\nRuns: {table}",
        "outputs": {"report": str(output), "table": str(table)},
        "runs": len(outcomes) * len(folds),
        "tests": [vars(test) for test in comparison.tests],
    }


def _arms(
    design: Design, origins: list[Origin], cells: Cells
) -> Iterator[tuple[Arm, Origin, Cells]]:
    """The design's arms, and then the band ablation on the last network, as in the paper."""
    pairs = list(zip(design.arms, origins, strict=True))
    yield from ((arm, origin, cells) for arm, origin in pairs)
    colours = [band for band in cells.bands if band != HEIGHT]
    if design.band_ablation and colours and HEIGHT in cells.bands:
        *_, (arm, origin) = (pair for pair in pairs if pair[0].axis == REFERENCE)
        for name, bands in (("imagery only", colours), ("height only", [HEIGHT])):
            yield replace(arm, axis=BANDS_AXIS, strategy=name), origin, cells.with_bands(bands)


def _run_arm(arm: Arm, experiment: Experiment, folds: list[Fold]) -> Outcome:
    recipe = arm.recipe
    feedback.info(
        "{network}, {axis}: {strategy}.",
        network=recipe.network,
        axis=arm.axis,
        strategy=arm.strategy,
    )
    results = []
    for number, fold in enumerate(folds):
        with feedback.stage(number / len(folds), (number + 1) / len(folds)):
            seconds = 60 * (recipe.minutes or math.inf)
            results.append(experiment.run_fold(fold, number, seconds, examples=False))
    classes, histories = experiment.cells.classes, [result["history"] for result in results]
    scores = summarise(results, classes, recipe.validation)
    bias = worst_area_bias(scores, classes)
    return Outcome(recipe.network, arm.axis, arm.strategy, scores["folds"], histories, bias)
