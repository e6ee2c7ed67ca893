from pathlib import Path

import pytest

from tidewood.errors import TidewoodError
from tidewood.training.recipe import Recipe, load_recipe, parse_settings

PAPERS = {
    "mangrove": ("tahrnet", 512, 4, 100, "sgd", 0.01, "cosine", "weighted-ce-dice"),
    "spartina": ("segformer-b2", 224, 8, 75, "adamw", 1e-4, "cosine", "dice-bce"),
    "species": ("mhagfnet", 512, 2, 200, "sgd", 0.01, "polynomial", "bce"),
}


@pytest.mark.parametrize("name", PAPERS)
def test_named_recipes_hold_their_papers_settings(name):
    keys = "network patch batch_size epochs optimizer learning_rate schedule loss"
    recipe = load_recipe(name)
    assert tuple(getattr(recipe, key) for key in keys.split()) == PAPERS[name]


def test_a_file_overrides_its_base_and_the_command_overrides_the_file(tmp_path):
    path = tmp_path / "mine.toml"
    text = 'base = "Spartina"\r\nloss = "Tversky"\r\ndropout = 0.5\r\nteacher = "big.onnx"\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    recipe = load_recipe(path, parse_settings(["dropout=0.1", "schedule = plateau"]))
    assert (recipe.patience, recipe.loss, recipe.dropout) == (20, "tversky", 0.1)
    assert (recipe.schedule, recipe.teacher) == ("plateau", tmp_path / "big.onnx")
    assert recipe.settings()["teacher"] == "big.onnx"


def test_larger_patches_come_in_smaller_batches_unless_the_size_is_given():
    batches = [load_recipe(None, {"patch_size": size}).batch for size in (64, 192, 256, 512)]
    assert batches == [8, 3, 2, 2]
    assert load_recipe(None, {"patch_size": 256, "batch_size": 6}).batch == 6


def test_the_length_given_last_replaces_the_recipes():
    recipe = load_recipe(None, {"fine_tune": "accurate", "minutes": 5})
    assert (recipe.steps, recipe.minutes) == (None, 5)
    assert load_recipe("general", {"epochs": 3}).steps is None


def test_settings_given_together_all_hold():
    texts = ["minutes=5", "epochs=4", "card.name=mine", "card.overlap=16", "class_weights=Balanced"]
    recipe = load_recipe(None, parse_settings(texts))
    assert (recipe.minutes, recipe.epochs, recipe.class_weights) == (5, 4, "balanced")
    assert (recipe.card.name, recipe.card.overlap) == ("mine", 16)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learningrate = 0.1", "the nearest is learning_rate"),
        ("dropout = 1.5", "dropout"),
        ("minutes = nan", "minutes"),
        ("patch_size = 100", "multiple of 32"),
        ('loss = "lovasz"', "lovasz"),
        ("learning_rate = 0,001", "not valid TOML"),
        ('teacher = "C:\\Users\\big.onnx"', "single quotes"),
        ('base = "seagrass"', "no recipe called seagrass"),
        ("card = 3", "table"),
        ("", "holds no settings"),
        ('base = "fine-tune"', "needs a model to start from"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(TidewoodError, match=message):
        load_recipe(tmp_path / "mine.toml")


def test_the_manual_explains_every_key():
    manual = (Path(__file__).parents[3] / "docs" / "recipes.md").read_text(encoding="utf-8")
    assert [key for key in Recipe.__struct_fields__ if f"`{key}`" not in manual] == []
