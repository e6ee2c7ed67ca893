"""The effect of each setting of the training loop, on a network of two small layers."""

import numpy as np
import pytest
import torch
from torch import nn

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.training import loop
from tidewood.training.checkpoints import Checkpoints
from tidewood.training.device import Device, choose_device
from tidewood.training.lessons import Course
from tidewood.training.losses import one_hot
from tidewood.training.networks.refinement import Features, Segmenter
from tidewood.training.schedule import Length, learning_rate

CPU = Device("cpu", torch.float32)


def new_model():
    torch.manual_seed(0)
    network = nn.Sequential()
    network.encoder = nn.Sequential(nn.Conv2d(1, 8, 1), nn.BatchNorm2d(8), nn.ReLU())
    network.head = nn.Conv2d(8, 2, 1)
    return Segmenter(Features(["nir"], False), network, 2, False)


class Overlapping:
    """A fifth of the pixels are the class, and their values overlap the background's."""

    def batch(self, rng, count, size):
        labels = (rng.random((count, 16, 16)) < 0.2).astype("u1")
        return rng.normal(labels[:, None], 0.7).astype("f4"), labels


@pytest.fixture
def fit(small_recipe):
    def run(length=None, watch=None, checkpoints=None, device=CPU, **settings):
        plain = {"augmentation": "none", "ema": 0, "learning_rate": 0.02, "patch_size": 512}
        recipe, model = small_recipe(**plain | settings), new_model()
        course = Course(Overlapping(), ["nir"], ["other", "plant"], recipe)
        lesson = course.lesson("run", length or Length(10), device, watch)
        history = loop.Trainer(model, lesson, recipe, device).fit(checkpoints)
        return model, history

    return run


def same(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def mapped_share(model):
    return model(torch.linspace(-1, 2, 100).view(1, 1, 1, -1)).argmax(1).float().mean()


@pytest.mark.parametrize(
    "setting",
    [
        *({"seed": 1}, {"dropout": 0.5}, {"ema": 0.9}, {"optimizer": "sgd"}, {"batch_size": 3}),
        *({"weight_decay": 1}, {"gradient_clip": 0.01}, {"warmup": 0.5}, {"dice_weight": 0.9}),
        *({"loss": "focal-dice"}, {"schedule": "polynomial"}, {"augmentation": "advanced"}),
        {"haze": 0.5},
    ],
    ids=str,
)
def test_a_run_repeats_exactly_until_a_setting_changes(fit, setting):
    assert same(fit(**setting)[0], fit(**setting)[0])
    assert not same(fit()[0], fit(**setting)[0])


def test_patches_stay_upright_for_the_end_of_a_run(small_recipe):
    def labels(progress, **settings):
        recipe = small_recipe(patch_size=512, **settings)
        course = Course(Overlapping(), ["nir"], ["other", "plant"], recipe)
        return course.batch(np.random.default_rng(0), progress)[1]

    stored = labels(0, augmentation="none")
    assert not torch.equal(labels(0.55, augmentation="basic", upright=0.4), stored)
    assert torch.equal(labels(0.65, augmentation="basic", upright=0.4), stored)


def test_dropout_is_gone_after_training(fit):
    model, _ = fit(dropout=0.5)
    bands = torch.rand(2, 1, 8, 8)
    assert torch.equal(model.train()(bands), model(bands))


def test_weights_and_tversky_favour_the_rare_class(fit):
    def share(**settings):
        return mapped_share(fit(Length(60), **settings)[0])

    plain = share(loss="bce")
    assert share(loss="bce", class_weights="balanced") > plain + 0.1
    assert share(loss="bce", class_weights=[3, 1]) < plain - 0.1
    assert share(loss="weighted-ce-dice") > share(loss="dice-bce")
    assert share(loss="tversky") > plain + 0.1
    with pytest.raises(TidewoodError, match="class_weights has 3 numbers"):
        fit(class_weights=[1, 2, 3])


def test_schedules_agree_with_torch(small_recipe):
    schedulers = torch.optim.lr_scheduler
    references = {
        "cosine": (1e-4, lambda o: schedulers.CosineAnnealingLR(o, 10, eta_min=1e-4)),
        "polynomial": (0, lambda o: schedulers.PolynomialLR(o, 10, power=0.9)),
    }
    for name, (floor, make) in references.items():
        recipe = small_recipe(schedule=name, warmup=0, final_learning_rate=floor)
        optimizer = torch.optim.SGD(new_model().parameters(), recipe.learning_rate)
        scheduler = make(optimizer)
        for step in range(10):
            assert learning_rate(recipe, step / 10) == pytest.approx(scheduler.get_last_lr()[0])
            optimizer.step()
            scheduler.step()


def test_the_plateau_schedule_halves_the_rate_when_the_score_stalls(fit):
    settings = {"schedule": "plateau", "epochs": 12, "warmup": 0, "final_learning_rate": 0}
    _, history = fit(Length(12), watch=lambda _: 0.5, **settings)
    assert [point["rate"] for point in history.curve] == [0.02] * 6 + [0.01] * 5 + [0.005]


def test_a_frozen_encoder_warms_up_the_head_and_thaws_at_a_tenth_of_the_rate(fit):
    start, moved = new_model().network.encoder[0].weight, []

    def watch(model):
        moved.append(not torch.equal(model.network.encoder[0].weight, start))
        return len(moved)

    settings = {"freeze": 0.5, "warmup": 0.2, "schedule": "plateau", "epochs": 10}
    _, history = fit(watch=watch, **settings)
    assert moved == [False] * 5 + [True] * 5
    rates = [point["rate"] for point in history.curve]
    assert rates == pytest.approx([0.005, 0.015, 0.02, 0.02, 0.02] + [0.002] * 5)


def test_frozen_statistics_stay(fit):
    assert not fit(freeze_statistics=True)[0].network.encoder[1].running_mean.any()
    assert fit()[0].network.encoder[1].running_mean.any()


def test_early_stopping_keeps_the_best_epoch(fit):
    seen = []

    def watch(model):
        seen.append(model.network.head.weight.clone())
        return [0.2, 0.6, 0.5, 0.4, 0.9][len(seen) - 1]

    model, history = fit(watch=watch, epochs=10, patience=2)
    assert (history.steps, history.best_step) == (4, 2)
    assert torch.equal(model.network.head.weight, seen[1])


def test_a_time_budget_ends_the_run_and_its_schedule(fit, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": lambda: next(ticks)}))
    _, history = fit(Length(seconds=90), epochs=3)
    assert 90 <= history.seconds < 95
    assert len(history.curve) == 3
    assert history.curve[-1]["rate"] < 2e-4


def test_a_resumed_run_ends_where_an_unbroken_one_does(fit, tmp_path, monkeypatch, messages):
    def interrupt(event):
        if event.get("fraction", 0) > 0.55:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    settings = {"dropout": 0.3, "ema": 0.9, "augmentation": "extreme", "epochs": 3}
    checkpoints = Checkpoints(tmp_path / "model.onnx")
    with pytest.raises(KeyboardInterrupt), feedback.listening(interrupt):
        fit(checkpoints=checkpoints, **settings)
    assert Checkpoints(tmp_path / "model.onnx", "other labels").load("run") is None
    assert same(fit(checkpoints=checkpoints, **settings)[0], fit(**settings)[0])
    assert "Resuming at step 5." in messages


def test_patches_are_made_on_one_thread_while_the_network_keeps_its_own(small_recipe):
    def batch(*_):
        feeders.add(torch.get_num_threads())
        return torch.randn(2, 1, 8, 8), one_hot(torch.zeros(2, 8, 8), 2)

    feeders, lesson = set(), loop.Lesson("run", batch, torch.ones(2), Length(2))
    torch.set_num_threads(2)
    loop.Trainer(new_model(), lesson, small_recipe(), CPU).fit()
    kept = torch.get_num_threads()
    torch.set_num_threads(1)
    assert (feeders, kept) == ({1}, 2)


def test_a_loss_that_turns_nan_stops_the_run(fit):
    with pytest.raises(TidewoodError, match="stopped being a number at step"):
        fit(optimizer="sgd", learning_rate=1e9, weight_decay=1e9, gradient_clip=0)


def test_a_teacher_takes_the_place_of_the_labels(small_recipe):
    teacher = nn.Conv2d(1, 2, 1)
    teacher.bias.data = torch.tensor([-5.0, 5.0])
    batch = torch.randn(2, 1, 8, 8), one_hot(torch.zeros(2, 8, 8), 2)
    lesson = loop.Lesson("run", lambda *_: batch, torch.ones(2), Length(30), teacher=teacher)
    for weight in (0, 1):
        model = new_model()
        recipe = small_recipe(teacher_weight=weight, learning_rate=0.1)
        loop.Trainer(model, lesson, recipe, CPU).fit()
        assert mapped_share(model) == weight
    model = new_model()
    recipe = small_recipe(teacher_weight=1, teacher_reach=2, learning_rate=0.1)
    loop.Trainer(model, lesson, recipe, CPU).fit()
    assert mapped_share(model) == 0


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16], ids=str)
def test_mixed_precision_learns_what_float32_does(fit, precision):
    mixed, _ = fit(Length(40), device=Device("cpu", precision))
    exact, _ = fit(Length(40))
    assert not same(mixed, exact)
    assert abs(mapped_share(mixed) - mapped_share(exact)) < 0.03


def test_a_gpu_that_is_asked_for_must_be_there(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").kind == "cpu"
    with pytest.raises(TidewoodError, match="no NVIDIA GPU"):
        choose_device("gpu")
