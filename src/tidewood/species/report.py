"""The page that says how far to trust a species model."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tidewood.inference.card import ModelCard
from tidewood.measure import pages
from tidewood.measure.pages import Block, Facts, Heading, KeyFigures, Paragraph, Picture
from tidewood.measure.tables import Table
from tidewood.species.measures import HIGHER_IS_BETTER, MEASURES, PURE_SHARE
from tidewood.species.plots import Plots
from tidewood.species.sites import Sites
from tidewood.species.trials import Comparison, Survey, Trial
from tidewood.species.validation import Validation

BASELINE = "mean share (baseline)"
THE_BASELINE = "the baseline, which gives every pixel the plots' mean share"
PANELS_ACROSS = 3
MOST_PANELS = 12


def write_report(
    path: Path,
    card: ModelCard,
    survey: Survey,
    trial: Trial,
    baseline: Trial,
    comparison: Comparison,
    warnings: list[Paragraph],
) -> None:
    plots, learner = survey.plots, card.training["learner"]
    facts = card.training | {"bands": card.bands}
    blocks: list[Block] = [
        _verdict(learner, trial, comparison),
        KeyFigures(
            [
                (str(len(plots.names)), "plots used"),
                (f"{trial.left_out.measures['intersection']:.0%}", "of a held-out plot is right"),
                (f"{baseline.left_out.measures['intersection']:.0%}", "with the mean share alone"),
                (f"{trial.blocked.measures['intersection']:.0%}", "with whole blocks held out"),
            ]
        ),
        *warnings,
        Heading("Species"),
        _species_table(plots, trial, baseline),
        _scatter(plots, trial.left_out.predicted),
        Heading("Learners"),
        Paragraph(
            "Each plot is predicted by a model that was standardised, tuned and fitted without "
            "it. A model beats the baseline if its KL is lower in a one-sided paired t-test at "
            "95%. Clark and Canberra count any share given to an absent species as wholly wrong, "
            "which favours aa-knn. The best of many rows flatters itself, since it was picked "
            "on these same plots."
        ),
        *_tables({BASELINE: baseline, **comparison.learners}, survey),
        Heading("Feature sets"),
        Paragraph(f"With {learner}, on the same plots."),
        *_tables({BASELINE: baseline, **comparison.feature_sets}, survey),
        Heading("Model"),
        Facts({key.replace("_", " "): value for key, value in facts.items()}),
    ]
    pages.write_page(path, f"Species model: {card.name}", blocks)


def _verdict(learner: str, trial: Trial, comparison: Comparison) -> Paragraph:
    if trial.left_out.beats_baseline and trial.blocked.beats_baseline:
        return Paragraph(
            f"The model ({learner}) beats {THE_BASELINE}, both with single plots and with whole "
            "blocks of plots held out."
        )
    if trial.left_out.beats_baseline:
        return Paragraph(
            f"The model ({learner}) beats {THE_BASELINE}, when single plots are held out, but not "
            "clearly when whole blocks are. Trust its maps only near the plots.",
            warning=True,
        )
    others = {**comparison.learners, **comparison.feature_sets}
    if better := [name for name, other in others.items() if other.left_out.beats_baseline]:
        return Paragraph(
            f"The model ({learner}) does not clearly beat {THE_BASELINE}. Do not rely on the "
            f"patterns in its maps. These do beat it: {', '.join(better)}.",
            warning=True,
        )
    return Paragraph(
        "Nothing beats the baseline: no learner and no set of features does clearly better than "
        "predicting the plots' mean share everywhere. Do not rely on the patterns in these maps. "
        "Report the mean shares, or gather more plots or other imagery.",
        warning=True,
    )


def _species_table(plots: Plots, trial: Trial, baseline: Trial) -> Table:
    percentages = {
        "mean share": plots.shares.mean(axis=0),
        "mean predicted": trial.left_out.predicted.mean(axis=0),
        "mean error": np.abs(trial.left_out.predicted - plots.shares).mean(axis=0),
        "baseline's error": np.abs(baseline.left_out.predicted - plots.shares).mean(axis=0),
    }
    counts = np.count_nonzero(plots.shares, axis=0)
    return Table(
        ["species", "plots with it", *percentages],
        list(zip(plots.species, counts, *percentages.values(), strict=True)),
        "Held-out predictions of each species' share",
        dict.fromkeys(percentages, ".1%"),
    )


def _scatter(plots: Plots, predicted: np.ndarray) -> Picture:
    shown = np.sort(np.argsort(-plots.shares.mean(axis=0))[:MOST_PANELS])
    rows = math.ceil(len(shown) / PANELS_ACROSS)
    with pages.plotting(2.3 * rows) as figure:
        for panel, index in enumerate(shown, start=1):
            axes = figure.add_subplot(rows, PANELS_ACROSS, panel, aspect="equal")
            axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
            axes.plot(plots.shares[:, index], predicted[:, index], "o", markersize=3.5, alpha=0.7)
            axes.set_title(plots.species[index])
        figure.supxlabel("Share in the field")
        figure.supylabel("Share predicted")
        return Picture.of(
            figure, "Each point is a held-out plot. On the line, it is exactly right."
        )


def _tables(trials: Mapping[str, Trial], survey: Survey) -> list[Table]:
    folds, blocks = (len(np.unique(fold)) for fold in (survey.left_out, survey.blocks))
    singly = folds == len(survey.plots.names)
    tables = [
        _measure_table(
            {name: trial.left_out for name, trial in trials.items()},
            "Leave-one-out" if singly else f"Plots left out in {folds} groups",
        ),
        _measure_table(
            {name: trial.blocked for name, trial in trials.items()},
            f"Spatially blocked, in {blocks} folds",
        ),
    ]
    if survey.sites:
        tables.append(_rank_table(trials, survey.sites, survey.plots.species))
    return tables


def _measure_table(validations: Mapping[str, Validation], caption: str) -> Table:
    headings = [
        ("KL" if name == "kl" else name.capitalize())
        + ("\N{NO-BREAK SPACE}↑" if name in HIGHER_IS_BETTER else "\N{NO-BREAK SPACE}↓")
        for name in MEASURES
    ]
    verdicts = {True: "yes", False: "no"}
    rows = [
        [
            name,
            *scored.measures.values(),
            "" if name == BASELINE else verdicts[scored.beats_baseline],
        ]
        for name, scored in validations.items()
    ]
    return Table(["", *headings, "beats baseline"], rows, caption, dict.fromkeys(headings, ".3f"))


def _rank_table(trials: Mapping[str, Trial], sites: Sites, species: list[str]) -> Table:
    ranks = {name: trial.ranks for name, trial in trials.items() if trial.ranks}
    rows = [
        [
            " > ".join(species[index] for index in ranking),
            sites.rankings.count(ranking),
            *(rank.by_class[ranking] for rank in ranks.values()),
        ]
        for ranking in ranks[BASELINE].by_class
    ]
    rows.append(["Overall (OA)", len(sites.rankings), *(rank.overall for rank in ranks.values())])
    rows.append(["Average (AA)", None, *(rank.average for rank in ranks.values())])
    caption = (
        f"Pixels right on the test sites: a pure stand above {PURE_SHARE}, a mixed one in its order"
    )
    # So that long headings can wrap.
    headings = [name.replace("+", " + ") for name in ranks]
    return Table(["class", "pixels", *headings], rows, caption, dict.fromkeys(headings, ".1%"))
