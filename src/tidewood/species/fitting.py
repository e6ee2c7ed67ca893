"""Fit a species model to field plots, validate it, and save it with its card."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource, Scene
from tidewood.inference.card import ModelCard
from tidewood.inference.model import INPUT_NAME
from tidewood.language import translated
from tidewood.measure.pages import cautions
from tidewood.outputs import staged_outputs
from tidewood.species import DEFAULT_LEARNER
from tidewood.species.coverage import Coverage
from tidewood.species.feature_raster import open_features
from tidewood.species.feature_sets import choose_features
from tidewood.species.graph import Graph
from tidewood.species.learners.base import mean_and_scale
from tidewood.species.plots import PlotSource, read_plots
from tidewood.species.sites import read_sites
from tidewood.species.threads import using_threads
from tidewood.species.trials import Survey, Trial, compare
from tidewood.species.validation import leave_one_out_folds, spatial_folds, workflow_learner
from tidewood.species.weaknesses import warn_of_weaknesses
from tidewood.vectors import VectorSource

MOST_FEATURES = 500
# Tiles are made small enough that the graph's widest layer has no more values than this.
MOST_VALUES_IN_A_TILE = 1 << 20
TILE_SIZES = (128, 64, 32, 16)


@dataclass(frozen=True)
class FitSettings:
    learner: str = DEFAULT_LEARNER
    # As `choose_features` takes them; empty for every band.
    features: str = ""
    sites: VectorSource | None = None
    site_column: str | None = None
    block_size: float | None = None
    threads: int | None = None


def fit_model(
    image: ImageSource,
    source: PlotSource,
    output: Path,
    report: Path | None,
    settings: FitSettings,
) -> dict[str, Any]:
    """Learners and feature sets are compared only for a `report`."""
    learner = workflow_learner(settings.learner)
    with open_features(image) as whole:
        bands, files = whole.bands, whole.files
    chosen = _feature_names(settings.features, bands)
    tables = [table.path for table in (source.plots, source.shares, settings.sites) if table]
    with (
        staged_outputs([*files, *tables]) as staging,
        using_threads(settings.threads),
        cautions() as warnings,
    ):
        model_path, report_path = staging.path(output), report and staging.path(report)
        with open_features(image, chosen) as scene:
            survey = _survey(scene, source, settings)
        plots = survey.plots
        with feedback.stage(0.05, 0.15 if report else 1):
            trial, baseline = survey.trial(learner), survey.baseline()
        graph = Graph()
        probabilities = learner.fit(plots.features, plots.shares).add_to(graph, INPUT_NAME)
        training = {
            "learner": settings.learner,
            "penalty": getattr(learner.learner_, "penalty_", None),
            "features": scene.name,
            "plots": source.plots.path.name,
            "plot_count": len(plots.names),
            "shares_from": plots.basis,
            "pixel_size": math.sqrt(math.prod(scene.grid.ground_pixel_size())),
        }
        card = _card(output.stem, survey, trial, baseline, training, graph.most_channels)
        model_path.write_bytes(graph.to_onnx(probabilities, card))
        warn_of_weaknesses(card)
        if report_path:
            from tidewood.species.report import write_report

            with feedback.stage(0.15, 1):
                comparison = compare(survey, settings.learner, trial)
            write_report(report_path, card, survey, trial, baseline, comparison, warnings)
    return {
        "summary": _summary(card),
        "species": plots.species,
        "features": chosen,
        "plot_count": len(plots.names),
        "left_out": plots.left_out,
        "scores": card.scores,
        "beats_baseline": int(trial.left_out.beats_baseline),
        "outputs": {"model": str(output), "report": report and str(report)},
    }


def _feature_names(terms: str, bands: list[str]) -> list[str]:
    chosen = [bands[index] for index in choose_features(terms, bands)]
    if len(chosen) > MOST_FEATURES:
        raise TidewoodError(
            "The raster has {count} bands, and the limit is {limit}; choose some of them.",
            count=len(chosen),
            limit=MOST_FEATURES,
        )
    return chosen


def _survey(scene: Scene, source: PlotSource, settings: FitSettings) -> Survey:
    plots = read_plots(source, scene)
    feedback.info(
        "{count} plots, with shares of {species}.",
        count=len(plots.names),
        species=", ".join(plots.species),
    )
    sites = None
    if settings.sites:
        sites = read_sites(settings.sites, settings.site_column, source.crs, scene, plots)
    centres = shapely.get_coordinates(shapely.centroid(plots.shapes))
    blocks = spatial_folds(centres * scene.grid.ground_pixel_size(), settings.block_size)
    # Plots on one pixel have the same features, so they are left out together.
    pixels = np.unique(centres // 1, axis=0, return_inverse=True)[1].ravel()
    if pixels.max() == 0:
        raise TidewoodError("All the plots lie on one pixel; check their coordinates and CRS.")
    return Survey(scene.bands, plots, sites, leave_one_out_folds(pixels.max() + 1)[pixels], blocks)


def _card(
    name: str, survey: Survey, trial: Trial, baseline: Trial, training: dict[str, Any], width: int
) -> ModelCard:
    plots = survey.plots
    errors = np.abs(trial.left_out.predicted - plots.shares).mean(axis=0)
    scores = {
        "leave_one_out": trial.left_out.measures,
        "baseline": baseline.left_out.measures,
        "beats_baseline": trial.left_out.beats_baseline,
        "blocked": trial.blocked.measures,
        "blocked_baseline": baseline.blocked.measures,
        "beats_blocked_baseline": trial.blocked.beats_baseline,
        "share_errors": errors.tolist(),
    }
    if trial.ranks:
        scores["rank_order"] = {"overall": trial.ranks.overall, "average": trial.ranks.average}
    return ModelCard(
        name=name,
        bands=survey.bands,
        units="stored",
        classes=plots.species,
        kind="distribution",
        tile_size=next((s for s in TILE_SIZES if s * s * width <= MOST_VALUES_IN_A_TILE), 16),
        overlap=0,
        statistics={
            "coverage": Coverage.of(plots.features, *mean_and_scale(plots.features)).to_card(),
            "mean_shares": plots.shares.mean(axis=0).tolist(),
            "plots_with_species": np.count_nonzero(plots.shares, axis=0).tolist(),
        },
        training=training,
        scores=scores,
        limits=["It holds for the site, season and sensors of its plots, and for their species."],
    )


def _summary(card: ModelCard) -> str:
    model, baseline = card.scores["leave_one_out"], card.scores["baseline"]
    return translated(
        "{learner} on {plots} plots, {species} species and {features} features {verdict} the mean "
        "share: held-out KL {kl:.3f} against {baseline_kl:.3f}, Chebyshev {chebyshev:.3f} against "
        "{baseline_chebyshev:.3f}.",
        learner=card.training["learner"],
        plots=card.training["plot_count"],
        species=len(card.classes),
        features=len(card.bands),
        verdict=translated("beats")
        if card.scores["beats_baseline"]
        else translated("does not clearly beat"),
        kl=model["kl"],
        baseline_kl=baseline["kl"],
        chebyshev=model["chebyshev"],
        baseline_chebyshev=baseline["chebyshev"],
    )
