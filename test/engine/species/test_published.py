"""Real label distributions, against published scores and the baseline."""

import numpy as np
import pandas
import pytest
from scipy.io import loadmat
from sklearn.model_selection import KFold

from tidewood.sheets import read_sheet
from tidewood.species import make_learner
from tidewood.species.measures import mean_measures
from tidewood.species.shares import Columns, read_shares
from tidewood.species.validation import validate, validate_baseline, workflow_learner
from tidewood.vectors import VectorSource


@pytest.fixture(scope="module")
def published(shared_data):
    table = pandas.read_csv(shared_data / "ldl/published_results.csv")
    table = table[table.source == "Gonzalez2021"]
    return table.pivot(index=["dataset", "algorithm"], columns="metric", values="mean")


def load(shared_data, name):
    data = loadmat(shared_data / f"ldl/{name}.mat")
    return data["features"], data["labels"]


def ten_folds(learner, features, shares):
    return pandas.DataFrame(
        mean_measures(shares[test], learner.fit(features[fit], shares[fit]).predict(features[test]))
        for fit, test in KFold(10).split(features)
    ).mean()


@pytest.mark.parametrize("name", ["Yeast_alpha", "Yeast_spo", "SJAFFE", "SBU_3DFE"])
def test_knn_reproduces_the_published_rows(shared_data, published, name):
    features, shares = load(shared_data, name)
    found = ten_folds(make_learner("aa-knn", k=4), features, shares)
    # Which of two identical samples is the fourth neighbour depends on the processor.
    has_twins = len(np.unique(features, axis=0)) < len(features)
    expected = published.loc[name, "AA-kNN"].to_dict()
    assert found.to_dict() == pytest.approx(expected, abs=2e-3 if has_twins else 1e-4)


@pytest.mark.parametrize("name", ["Yeast_alpha", "Yeast_spo"])
def test_bfgs_is_within_three_percent_of_the_published_rows(shared_data, published, name):
    found = ten_folds(make_learner("sa-bfgs"), *load(shared_data, name))
    assert found.to_dict() == pytest.approx(published.loc[name, "SA-BFGS"].to_dict(), rel=0.03)


@pytest.mark.parametrize("name", ["Yeast_alpha", "Yeast_spo", "SBU_3DFE"])
def test_iis_reaches_the_optimum_of_bfgs(shared_data, name):
    features, shares = load(shared_data, name)
    iis, bfgs = (make_learner(n).fit(features, shares) for n in ("sa-iis", "sa-bfgs"))
    assert iis.score(features, shares) == pytest.approx(bfgs.score(features, shares), rel=1e-5)
    np.testing.assert_allclose(iis.predict(features), bfgs.predict(features), atol=1e-3)


def test_on_idaho_the_default_beats_the_mean_share_and_the_unregularised_model(shared_data):
    sheet = read_sheet(VectorSource(shared_data / "ldl/moscow_spp.csv"))
    shares = read_shares(sheet, Columns(species=["*_BA"])).values
    features = pandas.read_csv(shared_data / "ldl/moscow_env.csv").iloc[:, 3:].to_numpy()
    features, shares = features[shares.any(axis=1)], shares[shares.any(axis=1)]
    folds = np.arange(len(shares))
    default = validate(workflow_learner("sa-bfgs"), features, shares, folds)
    # More iterations only fit the noise better.
    unregularised = validate(make_learner("sa-bfgs", max_iter=60), features, shares, folds)
    assert default.beats_baseline
    for rival in (validate_baseline(shares, folds), unregularised):
        assert default.measures["kl"] < rival.measures["kl"]
        assert default.measures["chebyshev"] < rival.measures["chebyshev"]
