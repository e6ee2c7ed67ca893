import subprocess
import sys

import geopandas
import numpy as np
import pandas
import pytest

from tidewood.inference.model import open_model
from tidewood.species import LEARNERS
from tidewood.species.feature_sets import feature_sets


@pytest.fixture
def plots(stands):
    return pandas.read_csv(stands / "plots.csv")[:16]


@pytest.fixture
def fit(species, stands, tmp_path):
    def run(plots, image=stands / "features.tif", **options):
        plots.to_csv(tmp_path / "plots.csv", index=False)
        options = {"output": tmp_path / "m.onnx"} | options
        return species("fit", image, plots=tmp_path / "plots.csv", **options)

    return run


def test_the_report_compares_learners_and_features_with_the_baseline(fit, plots, stands, tmp_path):
    plots.loc[0, ["plot", "easting"]] = "<b>far</b>", 0
    plots.loc[1, "KO"] += 50
    fitted = fit(plots, sites=stands / "sites.gpkg", report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(f"<td>{name}</td>" in page for name in (*LEARNERS, "S2+VIs", "S1+S2+VIs"))
    assert page.count("mean share (baseline)") == 6
    assert f"{fitted['scores']['leave_one_out']['kl']:.3f}" in page
    assert f"{fitted['scores']['rank_order']['overall']:.1%}" in page
    assert "check them for typing errors: P02" in page
    assert "&lt;b&gt;far" in page and "<b>far" not in page
    assert "<b>far</b>" in fitted.warnings


def test_on_noise_it_says_that_nothing_beats_the_baseline(
    fit, plots, species, write_raster, tmp_path
):
    noise = write_raster("noise.tif", np.random.default_rng(0).normal(size=(3, 280, 280)))
    fitted = fit(plots, noise, report=tmp_path / "r.html")
    assert not fitted["beats_baseline"]
    assert "Nothing beats the baseline" in (tmp_path / "r.html").read_text(encoding="utf-8")
    mapped = species("map", noise, model=tmp_path / "m.onnx", output=tmp_path / "p.tif")
    assert "does not clearly beat" in fitted.warnings and "does not clearly beat" in mapped.warnings


def test_options_reach_the_card(fit, plots, tmp_path):
    usual = fit(plots, learner="aa-knn", features="VIs+swir*", species="KO, AC")["scores"]
    card = open_model(tmp_path / "m.onnx").card
    assert (card.training["learner"], card.classes) == ("aa-knn", ["KO", "AC"])
    assert card.bands[:3] == ["swir1", "swir2", "ndvi"] and len(card.bands) == 9
    blocked = fit(plots, learner="aa-knn", features="VIs+swir*", species="KO,AC", block_size=10)
    assert blocked["scores"]["blocked"] == usual["leave_one_out"] != usual["blocked"]


def test_a_plot_entered_twice_is_held_out_with_its_twin(fit, plots):
    twice = pandas.concat([plots, plots.assign(plot=plots["plot"] + "b")])
    once, again = (fit(p, learner="pt-bayes")["scores"]["leave_one_out"] for p in (plots, twice))
    assert again == pytest.approx(once)


def test_a_species_seen_once_is_mapped_with_a_warning(fit, plots):
    plots["AM"], plots["RS"] = [30] + [0] * 15, 0
    fitted = fit(plots)
    assert fitted["species"] == ["SC", "KO", "AC", "AM"]
    assert "too few to trust their maps: AM" in fitted.warnings
    assert "not mapped: RS" in fitted.warnings


def test_sites_on_the_plots_are_no_test(fit, plots, tmp_path):
    points = geopandas.points_from_xy(plots.easting, plots.northing, crs=32648)
    geopandas.GeoDataFrame({"seen": [None] + ["KO"] * 15}, geometry=points).to_file(
        tmp_path / "s.gpkg"
    )
    refused = fit(plots, sites=tmp_path / "s.gpkg", site_column="seen", fails=True)
    assert "No test site" in refused.error and "row 16" in refused.warnings
    assert "no class are left out: 1" in refused.warnings


def test_numbered_sites_count_the_columns_of_absent_species_too(fit, plots, stands, tmp_path):
    plots.insert(3, "XX", 0)
    sites = geopandas.read_file(stands / "sites.gpkg")
    numbers = {name: str(number) for number, name in enumerate(plots.columns[3:], 1)}
    sites.replace({"community": numbers}, regex=True).to_file(tmp_path / "sites.gpkg")
    by_name, by_number = (
        fit(plots, learner="pt-bayes", sites=folder / "sites.gpkg")["scores"]["rank_order"]
        for folder in (stands, tmp_path)
    )
    assert by_number == by_name


def test_two_dates_of_one_band_are_two_features(fit, plots, species, write_raster, tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 280, 280))
    image = write_raster("dates.tif", values, ("may_red", "june_red"))
    assert len(set(fit(plots, image, learner="pt-bayes")["features"])) == 2
    assert species("map", image, model=tmp_path / "m.onnx", output=tmp_path / "p.tif")["hectares"]


def test_the_plots_are_never_overwritten(fit, plots, tmp_path):
    assert "is an input" in fit(plots, report=tmp_path / "plots.csv", fails=True).error
    assert [file.name for file in tmp_path.iterdir()] == ["plots.csv"]


def test_the_default_fit_does_not_wait_for_slow_imports():
    code = (
        "import sys; from tidewood.species import fitting; fitting.workflow_learner('sa-bfgs'); "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-Pc", code], text=True).split()
    assert "scipy.optimize" in loaded and not {"sklearn", "pandas", "scipy.stats"} & set(loaded)


def test_the_papers_sets_of_features():
    bands = ["red", "ndvi", "s1_vv", "hh", "pauli_odd", "height"]
    assert feature_sets(bands) == {
        "S2": [0],
        "S2+VIs": [0, 1],
        "S1+S2+VIs": [0, 1, 2],
        "S2+VIs+Quad4": [0, 1, 3],
        "S2+VIs+Quad": [0, 1, 3, 4],
        "S1+S2+VIs+Quad": [0, 1, 2, 3, 4],
        "all bands": [0, 1, 2, 3, 4, 5],
    }


def test_the_options_for_a_table_of_trees_reach_it(fit, plots, tmp_path):
    trees = plots.melt("plot", ["KO", "AC"], "kind", "tally").rename(columns={"plot": "stand"})
    trees.assign(width=2, status="dead").to_csv(tmp_path / "trees.csv", index=False)
    from_trees = fit(
        plots.rename(columns={"plot": "label"}),
        shares=tmp_path / "trees.csv",
        plot_column="label",
        shares_plot_column="stand",
        species_column="kind",
        amount_column="tally",
        diameter_column="width",
        include_dead=True,
    )
    assert open_model(tmp_path / "m.onnx").card.training["shares_from"] == "tally x width²"
    from_columns = fit(plots, species="AC,KO")
    assert from_trees["scores"]["share_errors"] == pytest.approx(
        from_columns["scores"]["share_errors"]
    )
