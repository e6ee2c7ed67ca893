"""`tidewood train`, from labels to hectares."""

import subprocess
import sys

import numpy as np
import pytest
import rasterio

from tidewood.inference.model import open_model
from tidewood.training.export import read_weights

SMALL = ["--set", "patch_size=64", "--set", "batch_size=4", "--set", "epochs=2"]


@pytest.fixture(scope="module")
def inputs(marsh):
    return [
        *("--image", marsh.image, "--height", marsh.height),
        *("--labels", marsh.labels, "--surveyed", "all"),
    ]


@pytest.fixture(scope="module")
def trained(inputs, command, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "marsh.onnx"
    options = ["--network", "compact", "--steps", 80, "--set", "learning_rate=0.01"]
    return command("train", *inputs, *SMALL, *options, "-o", path), path


def mapped(command, marsh, model, folder):
    path = folder / "map.tif"
    result = command("map", marsh.image, "--height", marsh.height, "--model", model, "-o", path)
    with rasterio.open(path) as dataset:
        return result["class_hectares"], dataset.read(1)


def test_a_trained_model_maps_the_labelled_hectares(trained, command, marsh, tmp_path):
    """Only height tells the two classes apart, so it was aligned in training and in mapping."""
    hectares, classes = mapped(command, marsh, trained[1], tmp_path)
    assert (classes == marsh.truth).mean() > 0.95
    assert list(hectares) == ["other", "reed", "spartina"]
    labelled = np.bincount(marsh.truth.ravel()) / 10_000
    assert list(hectares.values()) == pytest.approx(labelled, rel=0.02)


def test_the_scores_are_in_the_card_and_the_report(trained, marsh):
    result, path = trained
    card = open_model(path).card
    assert card.scores == result["scores"]
    assert card.scores["validation"] == "blocks"
    assert card.scores["iou"] > 0.8
    assert np.sum(card.scores["confusion"]) == 3 * 64 * 64
    assert card.training["steps"] == 80 + 24
    assert str(marsh.folder) not in card.to_json()
    page = path.with_suffix(".html").read_text(encoding="utf-8")
    assert f"{card.scores['iou']:.3f}" in page
    assert page.count("data:image/") == 2
    assert sorted(file.name for file in path.parent.iterdir()) == ["marsh.html", "marsh.onnx"]


def test_fine_tuning_needs_only_the_model_and_learns_the_new_labels(
    trained, command, marsh, tmp_path
):
    wider = [clump.buffer(3) for clump in marsh.clumps]
    labels = marsh.layer("wider.gpkg", wider, species=marsh.names)
    result = command(
        *("train", "--image", marsh.image, "--height", marsh.height, "--labels", labels),
        *("--surveyed", "all", "--fine-tune", trained[1], "--steps", 25, "-o", tmp_path / "b.onnx"),
    )
    assert result["iou"] > result["scores"]["iou_before"] + 0.1
    card = open_model(tmp_path / "b.onnx").card
    assert card.training["fine_tuned_from"]["sha256"] == open_model(trained[1]).sha256
    hectares, _ = mapped(command, marsh, tmp_path / "b.onnx", tmp_path)
    drawn = sum(clump.area for clump in wider) / 10_000
    assert hectares["reed"] + hectares["spartina"] == pytest.approx(drawn, rel=0.02)


def test_a_shipped_model_is_fine_tuned_on_a_label_raster_against_the_clock(
    shared_data, command, tmp_path
):
    folder, path = shared_data / "evaluation", tmp_path / "tuned.onnx"
    with rasterio.open(folder / "jambeli_2021_labels.tif") as dataset:
        profile, labels = dataset.profile, np.full(dataset.shape, 255, "u1")
        labels[512:768, 512:768] = dataset.read(1)[512:768, 512:768]
    with rasterio.open(tmp_path / "labels.tif", "w", **profile) as dataset:
        dataset.write(labels, 1)
    result = command(
        *("train", "--image", folder / "jambeli_2021.tif", "--labels", tmp_path / "labels.tif"),
        *("--fine-tune", "fast", "--minutes", 0.05, "-o", path),
    )
    card, shipped = open_model(path).card, open_model("fast").card
    assert result["classes"] == ["other", "mangrove"]
    assert (card.bands, card.units, card.network) == (shipped.bands, shipped.units, shipped.network)
    assert card.credits == shipped.credits
    assert card.limits[-1] == f"Of fast, before fine-tuning: {shipped.limits[-1]}"
    assert sum(card.training["labelled_pixels"].values()) == 256 * 256
    assert card.training["steps"] > 0


def test_a_biased_area_is_told_to_whoever_trains_reads_or_maps(marsh, command, tmp_path, messages):
    """The east's clumps are labelled twice as large, so neither site's model suits the other."""
    clumps = [clump.buffer(4 * (clump.centroid.x > 150_128)) for clump in marsh.clumps]
    path = tmp_path / "biased.onnx"
    result = command(
        *("train", "--image", marsh.image, "--labels", marsh.layer("plants.shp", clumps)),
        *("--surveyed", "all", "--sites", marsh.sites, "--network", "compact"),
        *("--set", "steps=10", *SMALL, "-o", path),
    )
    card = open_model(path).card
    low, high = card.scores["biased_areas"]["plants"]
    assert card.training["steps"] == 10
    assert low < -0.2 < 0.2 < high == result["area_bias"]
    assert f"{low:+.1%} ... {high:+.1%}" in result["summary"]
    assert f"{low:+.1%} ... {high:+.1%}" in card.limits[0]
    warning = f"area of plants was off by {low:+.0%} ... {high:+.0%}"
    assert warning in path.with_suffix(".html").read_text(encoding="utf-8")
    command("map", marsh.image, "--model", path, "-o", tmp_path / "map.tif")
    assert sum(warning in message for message in messages) == 2


def test_a_killed_run_goes_on_and_gives_the_same_model(inputs, marsh, command, tmp_path, messages):
    options = [*inputs, *SMALL, "--sites", marsh.sites, "--network", "compact", "--steps", "10"]
    options += ["--threads", "1", "--device", "cpu"]
    killed, unbroken = tmp_path / "killed.onnx", tmp_path / "unbroken.onnx"
    call = [sys.executable, "-Pm", "tidewood", "train", *options, "-o", killed]
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Training without west" in line)
        process.kill()
    assert not killed.exists()

    first, second = (command("train", *options, "-o", path) for path in (killed, unbroken))
    assert messages.count("Resuming after east, which is done.") == 1
    assert [fold["name"] for fold in first["scores"]["folds"]] == ["east", "west"]
    assert first["scores"] == second["scores"]
    resumed, expected = (read_weights(open_model(path)) for path in (killed, unbroken))
    assert all(np.array_equal(resumed[name], expected[name]) for name in expected)


def test_mangrove_patches_train_a_model_from_a_recipe_alone(shared_data, command, tmp_path):
    (tmp_path / "recipe.toml").write_text(f"""
        network = "compact"
        spectral = true
        steps = 2
        patch_size = 64
        round_weights = true
        card = {{ name = "trial", tile_size = 64, trained_pixel_sizes = [10, 20] }}
        [mangrove_patches]
        leave_out = {[f"zone{number}" for number in range(1, 10)]}
        chips = '{shared_data / "mangrove-chips"}'
        negatives = '{shared_data / "no-mangrove"}'
    """)
    result = command("train", "--recipe", tmp_path / "recipe.toml", "-o", tmp_path / "a.onnx")
    card = open_model(tmp_path / "a.onnx").card
    assert (card.name, card.trained_pixel_sizes, card.training["steps"]) == ("trial", [10, 20], 2)
    assert (tmp_path / "a.onnx").stat().st_size < 600_000  # Its 0.4 million weights, in bytes.
    assert "not been scored" in result["summary"]


def test_bad_requests_stop_before_training_and_lose_nothing(
    inputs, trained, marsh, command, tmp_path, messages
):
    path = tmp_path / "model.onnx"
    content = trained[1].read_bytes()
    path.write_bytes(content)
    requests = {
        "is an input of this run": ["--fine-tune", path],
        "brings its own network": ["--fine-tune", "fast", "--network", "unet"],
        "is not a Tidewood model": ["--fine-tune", marsh.image],
        "no network called resnet": ["--network", "resnet"],
        "needs site polygons": ["--network", "compact", "--validation", "sites"],
        "other bands or classes": ["--network", "compact", "--set", "teacher=fast"],
        "given twice": ["--surveyed", marsh.sites],
        "the report .html": ["--report", tmp_path / "report.pdf"],
    }
    for message, options in requests.items():
        assert message in command("train", *inputs, *options, "-o", path)["error"]
    assert not any(message.startswith("Epoch") for message in messages)
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]
