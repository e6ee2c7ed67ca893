import numpy as np
import pytest
from scipy.spatial import distance
from scipy.stats import entropy

from tidewood.errors import TidewoodError
from tidewood.species.measures import mean_measures, rank_accuracy
from tidewood.species.sites import parse_ranking
from tidewood.species.validation import (
    predict_held_out,
    spatial_folds,
    validate,
    validate_baseline,
    workflow_learner,
)


def test_measures_agree_with_scipy_where_shares_are_zero():
    true, predicted = np.array([0.6, 0.4, 0, 0]), np.array([0.3, 0.5, 0.2, 0])
    assert mean_measures(true[None], predicted[None]) == pytest.approx(
        {
            "chebyshev": distance.chebyshev(true, predicted),
            "clark": (1 / 9 + 1 / 81 + 1) ** 0.5,
            "canberra": distance.canberra(true, predicted),
            "kl": entropy(true, predicted),
            "cosine": 1 - distance.cosine(true, predicted),
            "intersection": 0.7,
        }
    )


def test_kl_is_finite_when_a_present_species_is_ruled_out():
    assert mean_measures(np.eye(2)[:1], np.eye(2)[1:])["kl"] == pytest.approx(np.log(1e6))


def test_the_rank_order_test():
    pixels = [
        ((0,), (0.71, 0.2, 0.09)),
        ((0,), (0.7, 0.2, 0.1)),
        ((1, 0), (0.3, 0.6, 0.1)),
        ((1, 0), (0.6, 0.3, 0.1)),
        ((1, 0), (0.2, 0.5, 0.3)),
        ((1, 2, 0), (0.2, 0.5, 0.3)),
    ]
    rankings, predicted = zip(*pixels, strict=True)
    found = rank_accuracy(rankings, np.array(predicted))
    assert found.by_class == pytest.approx({(0,): 1 / 2, (1, 0): 1 / 3, (1, 2, 0): 1})
    assert (found.overall, found.average) == pytest.approx((1 / 2, 11 / 18))


@pytest.mark.parametrize("text", ["KO > AC", "ko-ac", "2-3", "KO, AC"])
def test_orders_are_read_as_people_write_them(text):
    species = ["SC (%)", "KO (%)", "AC (%)"]
    assert parse_ranking(text, species, species) == (1, 2)


def test_an_order_of_unknown_species_is_refused():
    with pytest.raises(TidewoodError, match="KO > XX"):
        parse_ranking("KO > XX", ["SC", "KO", "AC"], [])


def test_nothing_of_a_held_out_fold_reaches_its_model():
    random = np.random.default_rng(0)
    features, shares = random.normal(size=(20, 4)), random.dirichlet([1] * 3, 20)
    folds, learner = np.arange(20) // 5, workflow_learner("sa-bfgs")
    before = predict_held_out(learner, features, shares, folds)
    features[1:5] *= 50
    shares[:5] = [1, 0, 0]
    after = predict_held_out(learner, features, shares, folds)
    np.testing.assert_array_equal(after[0], before[0])
    assert not np.allclose(after[5:], before[5:])


def test_the_baseline_is_the_mean_of_the_other_plots():
    predicted = validate_baseline(np.eye(3), np.arange(3)).predicted
    np.testing.assert_allclose(predicted, (1 - np.eye(3)) / 2)


def test_blocks_expose_a_model_that_only_knows_its_neighbours():
    random = np.random.default_rng(0)
    stand = np.arange(50) // 10
    metres = random.normal(0, 5000, (5, 2))[stand] + random.normal(0, 20, (50, 2))
    features = random.normal(size=(5, 8))[stand] + random.normal(0, 0.05, (50, 8))
    shares, learner = random.dirichlet([1] * 3, 5)[stand], workflow_learner("aa-knn")
    blocks = spatial_folds(metres)
    assert len(set(zip(stand, blocks, strict=True))) == len(set(blocks)) == 5
    assert validate(learner, features, shares, np.arange(50)).beats_baseline
    assert not validate(learner, features, shares, blocks).beats_baseline


def test_square_blocks_keep_neighbours_together():
    metres = np.array([[0, 0], [90, 90], [110, 0], [0, 110]])
    blocks = spatial_folds(metres, 100)
    assert blocks[0] == blocks[1] and len(set(blocks)) == 3
    with pytest.raises(TidewoodError, match="one block"):
        spatial_folds(metres, 500)
