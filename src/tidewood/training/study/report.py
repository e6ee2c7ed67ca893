"""A study's page, and its table of every run."""

from pathlib import Path

import numpy as np

from tidewood.measure.pages import Block, Facts, Heading, Paragraph, Picture, plotting, write_page
from tidewood.measure.tables import Table
from tidewood.training.recipe import Recipe
from tidewood.training.report import MEANINGS, recipe_text
from tidewood.training.study.comparison import Comparison, Effect, Outcome
from tidewood.training.study.design import BANDS_AXIS, REFERENCE

EFFECT_FORMATS = {
    "IoU": ".3f",
    "SD": ".3f",
    "Change": "+z.3f",
    "Cohen's d": "+z.2f",
    "Worst area bias": "+z.0%",
}
TEST_FORMATS = {"Statistic": ".2f", "p": ".4f", "Adjusted p": ".4f"}


def write_study_report(
    path: Path,
    name: str,
    comparison: Comparison,
    reference: Recipe,
    classes: list[str],
    warnings: list[Paragraph],
) -> None:
    by_strategy = [e for e in comparison.effects if e.outcome.axis != BANDS_AXIS]
    by_band = [e for e in comparison.effects if e.outcome.axis == BANDS_AXIS]
    folds = len(by_strategy[0].outcome.folds)
    blocks: list[Block] = [
        *warnings,
        Paragraph(
            f"IoU of {', '.join(classes[1:])} over {folds} folds. Each strategy changes one part "
            f"of the reference recipe. {MEANINGS[reference.validation]}"
        ),
        Paragraph(
            "The best of many strategies owes part of its score to luck, so score the recipe that "
            "you choose on ground that this study did not use. A strategy can also raise IoU by "
            "mapping too much, so read its area bias too."
        ),
        _heat_map(by_strategy, comparison),
    ]
    if comparison.tests:
        blocks += [Heading("Friedman tests"), _tests(comparison)]
    if by_band:
        both = [e for e in by_strategy if e.outcome.axis == REFERENCE][-1]
        caption = f"{both.outcome.network}; the reference has both imagery and height"
        blocks += [Heading("Band ablation"), _effects([both, *by_band], caption)]
    blocks.append(Heading("Strategies"))
    for network in dict.fromkeys(effect.outcome.network for effect in by_strategy):
        blocks.append(_effects([e for e in by_strategy if e.outcome.network == network], network))
    settings = {key: value for key, value in reference.settings().items() if key != "network"}
    blocks.append(Facts({"Reference recipe": recipe_text(settings)}))
    write_page(path, f"Training study: {name}", blocks)


def runs_table(outcomes: list[Outcome]) -> Table:
    return Table.of(
        [
            {
                "network": outcome.network,
                "axis": outcome.axis,
                "strategy": outcome.strategy,
                "held_out": fold["name"],
                **{key: fold[key] for key in ("iou", "mean_iou", "accuracy", "area_bias")},
                **{
                    f"{key} {name}": own[key]
                    for name, own in list(fold["classes"].items())[1:]
                    for key in ("precision", "recall", "f1", "area_bias")
                },
                "steps": history["steps"],
                "seconds": round(history["seconds"], 1),
            }
            for outcome in outcomes
            for fold, history in zip(outcome.folds, outcome.histories, strict=True)
        ]
    )


def _label(outcome: Outcome) -> str:
    return REFERENCE if outcome.axis == REFERENCE else f"{outcome.axis}: {outcome.strategy}"


def _effects(effects: list[Effect], caption: str) -> Table:
    rows = [
        [_label(e.outcome), e.mean, e.deviation, e.change, e.cohens_d, e.outcome.worst_area_bias]
        for e in effects
    ]
    return Table(["Strategy", *EFFECT_FORMATS], rows, caption, EFFECT_FORMATS)


def _tests(comparison: Comparison) -> Table:
    return Table(
        ["Network", "Axis", *TEST_FORMATS, "Significant"],
        [[*vars(test).values(), test.significant] for test in comparison.tests],
        "Each axis with its reference; p is adjusted by Benjamini and Hochberg's method",
        TEST_FORMATS,
    )


def _heat_map(effects: list[Effect], comparison: Comparison) -> Picture:
    from matplotlib.patches import Rectangle

    networks = list(dict.fromkeys(effect.outcome.network for effect in effects))
    outcomes = [effect.outcome for effect in effects if effect.outcome.network == networks[0]]
    points = 100 * np.reshape([effect.change for effect in effects], (len(networks), -1)).T
    limit = np.nanmax(np.abs(points), initial=1)
    with plotting(1 + 0.28 * len(outcomes)) as figure:
        axes = figure.subplots()
        cells = axes.imshow(points, "RdBu", aspect="auto", vmin=-limit, vmax=limit)
        for (row, column), value in np.ndenumerate(points):
            colour = "white" if abs(value) > 0.6 * limit else "black"
            axes.text(column, row, f"{value:+z.1f}", ha="center", va="center", color=colour)
        for test in (test for test in comparison.tests if test.significant):
            rows = [row for row, outcome in enumerate(outcomes) if outcome.axis == test.axis]
            corner = networks.index(test.network) - 0.5, rows[0] - 0.5
            axes.add_patch(Rectangle(corner, 1, len(rows), fill=False, linewidth=2, clip_on=False))
        axes.set_xticks(range(len(networks)), networks)
        axes.set_yticks(range(len(outcomes)), map(_label, outcomes))
        axes.spines[:].set_visible(False)
        figure.colorbar(cells, label="Change in IoU (points)")
        return Picture.of(
            figure,
            "Mean change from each network's reference. A border marks an axis whose strategies "
            "differ significantly, after correction.",
        )
