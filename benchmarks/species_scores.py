"""The six learners beside published scores, and the workflow's learners on the Idaho plots."""

import numpy as np
import pandas
from scipy.io import loadmat
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from benchmarks.species_fits import SETS
from benchmarks.timing import SHARED_DATA, print_row
from tidewood.sheets import read_sheet
from tidewood.species import LEARNERS, make_learner
from tidewood.species.measures import MEASURES, mean_measures
from tidewood.species.shares import Columns, read_shares
from tidewood.species.validation import validate, validate_baseline, workflow_learner
from tidewood.vectors import VectorSource

LDL = SHARED_DATA / "ldl"
SHOWN = ("chebyshev", "kl", "intersection")


def published_scores() -> None:
    published = pandas.read_csv(LDL / "published_results.csv")
    print_row("Set", "Learner", *(f"{name}{suffix}" for name in SHOWN for suffix in ("", " publ.")))
    published["algorithm"] = published.algorithm.str.lower()
    gaps = []
    for name in SETS:
        data = loadmat(LDL / f"{name}.mat")
        for learner in LEARNERS:
            scores = _ten_folds(learner, data["features"], data["labels"])
            theirs = published[published.dataset.eq(name) & published.algorithm.eq(learner)]
            cells = []
            for measure in SHOWN:
                rows = theirs[theirs.metric == measure]
                quoted = [f"{row.mean:g} ({row.source[:2]})" for row in rows.itertuples()]
                cells += [f"{scores[measure]:.4f}", ", ".join(quoted)]
            print_row(name, learner, *cells)
            exact = theirs[theirs.source == "Gonzalez2021"].set_index("metric")["mean"]
            if len(exact):
                gap = (scores - exact).abs()
                gaps.append((name, learner, f"{gap.max():.5f}", f"{(gap / exact).max():.1%}"))
    print_row("Set", "Learner", "Largest gap from Gonzalez2021 in six measures", "Relative")
    for gap in gaps:
        print_row(*gap)


def idaho() -> None:
    sheet = read_sheet(VectorSource(LDL / "moscow_spp.csv"))
    shares = read_shares(sheet, Columns(species=["*_BA"])).values
    features = pandas.read_csv(LDL / "moscow_env.csv").drop(columns=["ID", "EASTING", "NORTHING"])
    stocked = shares.any(axis=1)
    features, shares = features.to_numpy()[stocked], shares[stocked]
    folds = np.arange(len(shares))
    print_row(f"{len(shares)} Idaho plots", *MEASURES, "Beats baseline")
    for name, scored in {
        "Mean share": validate_baseline(shares, folds),
        "SA-BFGS, no penalty": validate(make_learner("sa-bfgs"), features, shares, folds),
        "Default": validate(workflow_learner("sa-bfgs"), features, shares, folds),
    }.items():
        print_row(name, *(f"{v:.3f}" for v in scored.measures.values()), scored.beats_baseline)


def _ten_folds(name: str, features: np.ndarray, shares: np.ndarray) -> pandas.Series:
    learner = make_learner(name, k=4) if name == "aa-knn" else make_learner(name)
    return pandas.DataFrame(
        mean_measures(shares[test], learner.fit(features[fit], shares[fit]).predict(features[test]))
        for fit, test in KFold(10).split(features)
    ).mean()


if __name__ == "__main__":
    with threadpool_limits(1):
        published_scores()
        idaho()
