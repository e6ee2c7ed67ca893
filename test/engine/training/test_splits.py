"""No run learns from the ground that it is scored on."""

import numpy as np
import pytest
import torch
from affine import Affine
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn import metrics

from tidewood.errors import TidewoodError
from tidewood.training.device import Device
from tidewood.training.evaluation import Evaluator, balance
from tidewood.training.patches import CellPatches
from tidewood.training.scores import summarise, worst_area_bias
from tidewood.training.splits import make_folds, watched_fold


class Threshold(torch.nn.Module):
    """Finds every clump from its own pixels, and calls it reed."""

    def forward(self, bands):
        plant = bands[:, :1] - 115
        return torch.cat([-plant, plant, plant - 1], 1)


def test_kfold_holds_out_each_cell_once(marsh, prepare, small_recipe):
    cells = prepare(marsh.data())
    folds = make_folds(cells, small_recipe(validation="kfold", folds=4), marsh.data())
    assert [fold.held_out.sum() for fold in folds] == [4] * 4
    assert (sum(fold.held_out for fold in folds) == 1).all()
    assert all((fold.training ^ fold.held_out).all() for fold in folds)
    other = make_folds(cells, small_recipe(validation="kfold", folds=4, seed=1), marsh.data())
    assert not np.array_equal(folds[0].held_out, other[0].held_out)


def test_block_size_keeps_neighbours_together(marsh, prepare, small_recipe):
    cells = prepare(marsh.data())
    [fold] = make_folds(cells, small_recipe(block_size=128, folds=4), marsh.data())
    assert fold.held_out.sum() == 4
    assert len(np.unique(cells.places[fold.held_out] // 2, axis=0)) == 1
    with pytest.raises(TidewoodError, match="too few to hold some out"):
        make_folds(cells, small_recipe(block_size=1000), marsh.data())


def test_training_patches_never_carry_held_out_labels(marsh, prepare, small_recipe):
    """The east is a class of its own, so any of it in a patch would show."""
    values = marsh.truth.clip(0, 1)
    values[:, 128:] *= 2
    data = marsh.data(labels=[marsh.raster("halves.tif", values)], sites=marsh.sites)
    cells = prepare(data)
    east, west = make_folds(cells, small_recipe(validation="sites"), data)
    assert (east.name, west.name) == ("east", "west")
    _, labels = CellPatches(cells, east.training).batch(np.random.default_rng(0), 100, 96)
    assert set(np.unique(labels)) == {0, 1, 255}
    watched = watched_fold(cells, east.training, small_recipe())
    assert not ((watched.training | watched.held_out) & east.held_out).any()


def test_held_out_ground_does_not_return_through_an_overlapping_image(marsh, prepare, small_recipe):
    corner = marsh.transform @ Affine.translation(40, 0)
    again = marsh.raster("again.tif", marsh.pixels[..., 40:], corner, ("nir", "red", "green"))
    data = marsh.data(images=[marsh.image, again])
    cells = prepare(data)
    [fold] = make_folds(cells, small_recipe(), data)

    def ground(chosen):
        first, second = (cells.read(image, 0, 0, 256, chosen)[1] != 255 for image in (0, 1))
        return first | np.roll(second, 40, axis=1)

    assert ground(fold.training).any()
    assert not (ground(fold.training) & ground(fold.held_out)).any()


def test_one_site_cannot_be_left_out(marsh, prepare, small_recipe):
    halves = [marsh.box(0, 0, 128, 256), marsh.box(128, 0, 256, 256)]
    data = marsh.data(sites=marsh.layer("one.gpkg", halves, site=["Faou", "faou "]))
    with pytest.raises(TidewoodError, match="two sites or more"):
        make_folds(prepare(data), small_recipe(validation="sites"), data)


def test_sites_that_would_take_too_many_runs_are_refused(marsh, prepare, small_recipe, monkeypatch):
    monkeypatch.setattr("tidewood.training.splits.MOST_SITES", 10)
    data = marsh.data(sites=marsh.labels)
    with pytest.raises(TidewoodError, match="has 16 sites"):
        make_folds(prepare(data), small_recipe(validation="sites"), data)


def test_a_class_that_is_never_held_out_is_pointed_out(marsh, prepare, small_recipe, messages):
    layer = marsh.layer("scarce.gpkg", marsh.clumps, species=["limonium", *marsh.names[1:]])
    make_folds(prepare(marsh.data(labels=[layer])), small_recipe(), marsh.data())
    assert any("No label of limonium was held out" in message for message in messages)


def test_oversampling_draws_rare_classes_more_often(marsh, prepare):
    cells = prepare(marsh.data(labels=[marsh.layer("lone.gpkg", marsh.clumps[:1])]))

    def rare(oversample):
        patches = CellPatches(cells, cells.labelled, oversample)
        return patches.batch(np.random.default_rng(0), 200, 64)[1].mean()

    assert rare(True) > 2.5 * rare(False)


@settings(
    max_examples=10,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    size=st.tuples(st.integers(70, 256), st.integers(70, 256)),
    tile=st.sampled_from([64, 96, 224, 512]),
    overlap=st.sampled_from([0, 16, 32]),
)
def test_scoring_counts_each_labelled_pixel_once(marsh, prepare, size, tile, overlap):
    height, width = size
    cells = prepare(marsh.data(images=[marsh.raster("cut.tif", marsh.pixels[:, :height, :width])]))
    evaluator = Evaluator(cells, Device("cpu", torch.float32), tile, overlap)
    some = np.arange(len(cells.places)) % 2 == 0
    matrix = evaluator.confusion(Threshold(), some) + evaluator.confusion(Threshold(), ~some)
    truth = marsh.truth[:height, :width].ravel()
    assert np.array_equal(matrix, metrics.confusion_matrix(truth, truth.clip(0, 1)).T)


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, (2, 500), p=[0.6, 0.3, 0.1])
    mapped = np.where(rng.random(truth.shape) < 0.6, truth, rng.integers(3, size=truth.shape))
    pairs = list(zip(truth, mapped, strict=True))
    folds = [{"name": "", "confusion": metrics.confusion_matrix(*pair).T} for pair in pairs]
    scores = summarise(folds, ["other", "a", "b"], "kfold")

    pooled = truth.ravel(), mapped.ravel()
    by_fold = [metrics.jaccard_score(*pair, labels=[1, 2], average="macro") for pair in pairs]
    expected = {
        "iou": np.mean(by_fold),
        "mean_iou": metrics.jaccard_score(*pooled, average="macro"),
        "accuracy": metrics.accuracy_score(*pooled),
        "area_bias": np.count_nonzero(mapped) / np.count_nonzero(truth) - 1,
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=2e-4)
    of_b = [values[2] for values in metrics.precision_recall_fscore_support(*pooled)[:3]]
    found = [scores["classes"]["b"][key] for key in ("precision", "recall", "f1")]
    assert found == pytest.approx(of_b, abs=1e-4)


def test_area_errors_that_cancel_are_still_reported():
    def scores(*confusions):
        return summarise(
            [{"name": "", "confusion": c} for c in confusions], ["other", "a"], "sites"
        )

    cancelling = scores([[500, 0], [60, 100]], [[500, 60], [0, 90]])
    assert (cancelling["area_bias"], cancelling["biased_areas"]) == (0, {"a": [-0.4, 0.6]})
    assert worst_area_bias(cancelling, ["other", "a"]) == 0.6
    assert scores([[500, 0], [0, 100]], [[500, 0], [50, 0]])["biased_areas"] == {"a": [0, 0.5]}
    assert scores([[500, 0], [10, 100]])["biased_areas"] == {}


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_matching_area_leaves_a_model_that_fits_its_labels_alone(share):
    labels = (np.arange(1000) < 1000 * share).astype(int)
    logits = np.random.default_rng(0).uniform(4, 8, 1000) * np.eye(2)[labels].T
    assert not balance(logits, labels).any()


@pytest.mark.parametrize("classes", [2, 4])
def test_matching_area_removes_a_bias(classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=20_000)
    logits = 2 * np.eye(classes)[labels].T + rng.normal(size=(classes, len(labels)))
    logits[1] += 1.5
    mapped = (logits + balance(logits, labels)[:, None]).argmax(0)
    assert np.bincount(logits.argmax(0))[1] > 1.3 * np.bincount(labels)[1]
    assert np.bincount(mapped) == pytest.approx(np.bincount(labels), rel=0.01)
