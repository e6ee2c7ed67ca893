import csv
import math

import pytest

from tidewood.errors import TidewoodError
from tidewood.training.study.comparison import Outcome, compare
from tidewood.training.study.design import read_design

FILES = 'images = "a.tif"\nlabels = "b.gpkg"\n'


def outcome(axis, ious):
    return Outcome("unet", axis, "", [{"iou": iou} for iou in ious], [])


def test_the_default_study_is_the_papers(tmp_path):
    (tmp_path / "study.toml").write_text(FILES)
    design = read_design(tmp_path / "study.toml")
    recipes = [arm.recipe for arm in design.arms]
    assert len(set(recipes)) == 3 * 12
    assert {(r.validation, r.folds, r.patch) for r in recipes} == {("kfold", 5, 224)}
    assert design.data.labels == (str(tmp_path / "b.gpkg"),)


def test_statistics_match_a_calculation_by_hand():
    reference = [0.70, 0.72, 0.74, 0.76, 0.78]
    comparison = compare(
        [
            outcome("reference", reference),
            outcome("loss", [0.69, 0.70, 0.71, 0.72, 0.73]),
            outcome("loss", [0.5] * 5),
            *[outcome("schedule", reference)] * 2,
            outcome("alone", [0.71, None, 0.77, None, 0.80]),
        ]
    )
    loss, schedule = comparison.tests
    # Rank sums of 5, 10 and 15 give 10, and with two degrees of freedom p is exp(-10 / 2).
    assert (loss.statistic, loss.p) == pytest.approx((10, math.exp(-5)))
    assert loss.adjusted_p == pytest.approx(2 * math.exp(-5))
    assert (loss.significant, schedule.significant, schedule.p) == (True, False, 1)
    effects = comparison.effects
    assert (effects[1].change, effects[1].cohens_d) == pytest.approx((-0.03, -3 / math.sqrt(2.5)))
    assert math.isnan(effects[3].cohens_d)
    assert (effects[5].change, effects[5].cohens_d) == pytest.approx((0.02, 2))


def test_a_study_in_miniature_and_its_extension(marsh, command, tmp_path, messages):
    file, page = tmp_path / "study.toml", tmp_path / "study.html"
    text = f"""
        images = ['{marsh.image}']
        heights = ['{marsh.height}']
        labels = '{marsh.labels}'
        surveyed = "all"
        sites = '{marsh.sites}'
        networks = ["compact"]
        [reference]
        patch_size = 64
        batch_size = 2
        steps = 40
        epochs = 2
        patience = 0
        learning_rate = 0.01
        [strategies.rate]
        "<b>still</b>" = {{ learning_rate = 1e-9, steps = 2 }}
    """
    file.write_text(text)
    assert command("study", file, "-o", page)["tests"] == []
    file.write_text(text + "brief = { steps = 2, patience = 1, schedule = 'plateau' }")
    messages.clear()
    result = command("study", file, "-o", page)

    assert sum(message.startswith("Training without") for message in messages) == 2
    assert (result["runs"], len(result["tests"])) == (10, 1)
    with page.with_suffix(".csv").open(encoding="utf-8-sig") as table:
        iou = {row["strategy"]: float(row["iou"]) for row in csv.DictReader(table)}
    assert iou["reference"] > iou["imagery only"] + 0.2
    assert iou["reference"] > iou["<b>still</b>"] + 0.2
    content = page.read_text(encoding="utf-8")
    assert all(
        part in content for part in ("Friedman", "height only", "area bias", "data:image/png")
    )
    assert "<b>still" not in content


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[strategies.size]\ncoarse = { pixel_size = 2 }", "which all runs share"),
        ("[strategies.bands]\nbce = { loss = 'bce' }", "reserved"),
        ("[reference]\nvalidation = 'blocks'", "kfold or sites"),
        ("[reference]\nfine_tune = 'fast'", "trains new networks"),
        ("[reference]\nnetwork = 'compact'", "List the networks"),
        ("network = 'unet'", "the nearest is networks"),
    ],
)
def test_a_study_that_cannot_be_compared_is_refused(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(FILES + text)
    with pytest.raises(TidewoodError, match=message):
        read_design(tmp_path / "study.toml")
