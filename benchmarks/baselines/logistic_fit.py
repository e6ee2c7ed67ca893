"""Species shares by scikit-learn's logistic regression, once, with no validation.

Usage: logistic_fit FEATURES PLOTS
"""

import sys

import numpy as np
import pandas
import rasterio
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale


def main(features: str, plots: str) -> None:
    table = pandas.read_csv(plots, index_col="plot")
    places = zip(table.pop("easting"), table.pop("northing"), strict=True)
    with rasterio.open(features) as raster:
        values = scale(np.array(list(raster.sample(places))))
    rows, species = np.nonzero(table.to_numpy())
    LogisticRegression().fit(values[rows], species, table.to_numpy()[rows, species] / 100)


if __name__ == "__main__":
    main(*sys.argv[1:])
