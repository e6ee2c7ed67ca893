import pickle

import numpy as np
import onnxruntime
import pytest
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tidewood.errors import TidewoodError
from tidewood.inference.card import ModelCard
from tidewood.species import LEARNERS, make_learner
from tidewood.species.graph import Graph
from tidewood.species.learners.network import loss_and_gradients
from tidewood.species.measures import kl
from tidewood.species.validation import workflow_learner

each_learner = pytest.mark.parametrize("name", LEARNERS)


def survey(count=55, seed=0):
    """Thirty features from four sources, many exact zeros, and a last species seen once."""
    mixing = np.random.default_rng(0).normal(size=(4, 30))
    random = np.random.default_rng(seed + 1)
    hidden = random.normal(size=(count, 4))
    features = hidden @ mixing + random.normal(0, 0.05, (count, 30))
    amounts = np.exp(1.5 * hidden)
    amounts[amounts < 0.15 * amounts.max(axis=1, keepdims=True)] = 0
    amounts = np.column_stack([amounts, np.eye(count)[0]])
    return features, amounts / amounts.sum(axis=1, keepdims=True)


@each_learner
def test_few_correlated_plots_give_shares_that_beat_the_mean(name):
    (features, shares), (new, truth) = survey(), survey(300, seed=1)
    predicted = workflow_learner(name).fit(features, shares).predict(new[1:])
    assert predicted.min() >= 0
    np.testing.assert_allclose(predicted.sum(axis=1), 1)
    error = np.abs(predicted - truth[1:]).mean()
    assert error < 0.6 * np.abs(shares.mean(axis=0) - truth[1:]).mean()


@each_learner
def test_awkward_tables_still_give_shares(name):
    features, shares = survey(12)
    features[:, 0], features[:, 1], features[:, 2] = 7.0, features[:, 3], features[:, 2] * 1e6
    with_absent = np.column_stack([np.zeros(12), shares * 40])
    for rows in (slice(None), slice(1), slice(2)):
        predicted = make_learner(name).fit(features[rows], with_absent[rows]).predict(features * 9)
        np.testing.assert_allclose(predicted.sum(axis=1), 1)
        assert not predicted[:, 0].any()


@each_learner
def test_scikit_learn_conventions(name):
    features, shares = survey(20)
    learner = make_learner(name)
    with pytest.raises(NotFittedError):
        learner.predict(features)
    predicted = learner.fit(features.tolist(), shares.tolist()).predict(features)
    for twin in (clone(learner).fit(features, shares), pickle.loads(pickle.dumps(learner))):
        np.testing.assert_allclose(twin.predict(features), predicted)
    with pytest.raises(ValueError, match="features"):
        learner.predict(features[:, :3])
    with pytest.raises(ValueError, match="negative"):
        learner.fit(features, -shares)


def test_a_grid_search_tunes_a_learner_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), make_learner("aa-knn"))
    search = GridSearchCV(pipeline, {"aaknn__k": [4, 44]}).fit(*survey())
    assert search.best_params_ == {"aaknn__k": 4}


def test_an_unknown_learner_is_named():
    with pytest.raises(TidewoodError, match=r"forest.*sa-bfgs"):
        make_learner("forest")


@each_learner
def test_the_onnx_graph_predicts_what_the_learner_does(name):
    (features, shares), new = survey(), survey(60, seed=1)[0]
    learner, graph = workflow_learner(name).fit(features + 100, shares), Graph()
    card = ModelCard("test", list(map(str, range(30))), "stored", list("abcde"))
    session = onnxruntime.InferenceSession(graph.to_onnx(learner.add_to(graph, "bands"), card))
    image = (new + 100).T.reshape(1, 30, 6, 10).astype(np.float32)
    predicted = session.run(None, {"bands": image})[0].reshape(5, -1).T
    np.testing.assert_allclose(predicted, learner.predict(new + 100), atol=2e-4)


@pytest.mark.parametrize("name", ["sa-bfgs", "sa-iis"])
@pytest.mark.parametrize("penalty", [1.0, 0.01])
def test_maximum_entropy_is_logistic_regression_on_weighted_examples(name, penalty):
    features, shares = survey()
    standard = StandardScaler().fit_transform(features)
    plots, labels = np.nonzero(shares)
    reference = LogisticRegression(C=1 / (penalty * 55), tol=1e-9, max_iter=5000)
    reference.fit(standard[plots], labels, sample_weight=shares[plots, labels])
    predicted = make_learner(name, penalty=penalty).fit(features, shares).predict(features)
    np.testing.assert_allclose(predicted, reference.predict_proba(standard), atol=1e-3)


def test_the_penalty_is_strong_on_noise_and_weak_on_signal():
    features, shares = survey()
    noise = np.random.default_rng(5).normal(size=features.shape)
    on_noise, on_signal = (
        make_learner("sa-bfgs", penalty="auto").fit(x, shares).penalty_ for x in (noise, features)
    )
    assert on_noise >= 1 > 0.1 > on_signal


def test_bayes_on_pure_plots_is_linear_discriminant_analysis():
    features, shares = survey(200)
    labels = shares[:, :4].argmax(axis=1)
    reference = LinearDiscriminantAnalysis(solver="lsqr").fit(features, labels)
    learner = make_learner("pt-bayes", smoothing=1e-12).fit(features, np.eye(4)[labels])
    np.testing.assert_allclose(
        learner.predict(features), reference.predict_proba(features), atol=1e-6
    )


def test_the_svm_learns_a_ring_that_no_linear_model_can():
    features = np.random.default_rng(0).normal(size=(300, 2))
    shares = np.eye(3)[np.digitize(np.hypot(*features.T), [0.9, 1.5])]
    svm, linear = (make_learner(n).fit(features[:200], shares[:200]) for n in ("pt-svm", "sa-bfgs"))
    losses = [kl(shares[200:], learner.predict(features[200:])).mean() for learner in (svm, linear)]
    assert losses[0] < losses[1] / 3


def test_back_propagation_matches_numerical_gradients():
    features, shares = survey(9)
    random = np.random.default_rng(0)
    layers = [random.normal(0, 0.3, shape) for shape in ((30, 3), 3, (3, 5), 5)]
    gradients = loss_and_gradients(layers, features, shares, 0.3)[1]
    for index, layer in enumerate(layers):

        def loss(flat, index=index, shape=layer.shape):
            changed = [*layers[:index], flat.reshape(shape), *layers[index + 1 :]]
            return loss_and_gradients(changed, features, shares, 0.3)[0]

        numerical = approx_fprime(layer.ravel(), loss)
        np.testing.assert_allclose(gradients[index].ravel(), numerical, atol=1e-5)
