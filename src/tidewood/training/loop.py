"""The training loop: one network, one schedule, resumable at any step."""

import copy
import itertools
import math
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.inference.tiling import in_order
from tidewood.training.checkpoints import Checkpoints
from tidewood.training.device import Device
from tidewood.training.losses import distillation_loss, near_foreground_only, segmentation_loss
from tidewood.training.recipe import Recipe
from tidewood.training.schedule import PLATEAU_EPOCHS, Length, learning_rate

SECONDS_BETWEEN_CHECKPOINTS = 60.0
GPU_FEEDERS = 6

Batch = tuple[Tensor, Tensor]  # Bands, and targets as the losses take them.


@dataclass(frozen=True)
class Lesson:
    """What one run learns from."""

    name: str
    batch: Callable[[np.random.Generator, float], Batch]  # Given the run's progress.
    class_weights: Tensor
    length: Length
    # Gives the IoU for the learning curve. Early stopping and the plateau schedule follow it.
    watch: Callable[[nn.Module], float] | None = None
    teacher: nn.Module | None = None


@dataclass
class History:
    steps: int = 0
    seconds: float = 0.0
    waiting_seconds: float = 0.0
    epoch: int = 0
    losses: list[float] = field(default_factory=list)  # Of the epoch under way.
    curve: list[dict[str, Any]] = field(default_factory=list)
    best_iou: float = -1.0
    best_step: int = 0
    stalled_epochs: int = 0
    plateaus: int = 0


class Trainer:
    def __init__(self, model: nn.Module, lesson: Lesson, recipe: Recipe, device: Device) -> None:
        self.model = device.place(model)
        self.lesson = lesson
        self.recipe = recipe
        self.device = device
        self.history = History()
        self.averaged = copy.deepcopy(model).requires_grad_(False) if recipe.ema else model
        self.best: dict[str, Tensor] = {}
        self.optimizer = _optimizer(model, recipe)
        self.scaler = torch.GradScaler(device.kind, enabled=device.precision == torch.float16)
        self._class_weights = lesson.class_weights.to(device.kind)
        self._parameters = list(model.parameters())
        self._averaging = _float_state(self.averaged), _float_state(model)
        self._frozen: bool | None = None

    def fit(self, checkpoints: Checkpoints | None = None) -> History:
        """Train, and leave the weights to keep in the model: the averaged or the best ones."""
        torch.manual_seed(self.recipe.seed)
        if checkpoints and (state := checkpoints.load(self.lesson.name)):
            self._restore(state)
            feedback.info("Resuming at step {step}.", step=self.history.steps)
        history = self.history
        started = time.monotonic() - history.seconds
        saved = history.seconds
        with closing(self._batches()) as batches, self._dropout():
            while not self._finished():
                asked = time.monotonic()
                batch = next(batches)
                history.waiting_seconds += time.monotonic() - asked
                self._step(*batch)
                history.seconds = time.monotonic() - started
                if self._progress() * self.recipe.epochs >= history.epoch + 1 - 1e-9:
                    self._end_epoch()
                feedback.progress(self._progress())
                if checkpoints and history.seconds - saved >= SECONDS_BETWEEN_CHECKPOINTS:
                    checkpoints.save(self.lesson.name, self._state())
                    saved = history.seconds
        self.model.load_state_dict(self.best or self.averaged.state_dict())
        self.model.requires_grad_(True).eval().zero_grad()
        return history

    def _progress(self, steps_ahead: int = 0) -> float:
        return self.lesson.length.progress(self.history.steps + steps_ahead, self.history.seconds)

    def _finished(self) -> bool:
        return self._progress() >= 1 or 0 < self.recipe.patience <= self.history.stalled_epochs

    def _batches(self) -> Generator[Batch, None, None]:
        """Made ahead on other threads. Each step has its own seed, so order and resuming hold."""
        feeders = GPU_FEEDERS if self.device.kind == "cuda" else 1
        seed = [self.recipe.seed, *self.lesson.name.encode()]
        # A feeder with its own team of threads would fight the network for the cores.
        with ThreadPoolExecutor(feeders, initializer=_use_one_thread) as pool:
            coming = (
                pool.submit(
                    self.lesson.batch,
                    np.random.default_rng([*seed, step]),
                    self.lesson.length.progress(step + 1, self.history.seconds),
                )
                for step in itertools.count(self.history.steps)
            )
            yield from in_order(coming, ahead=feeders + 1)

    def _step(self, bands: Tensor, targets: Tensor) -> None:
        recipe, history = self.recipe, self.history
        self._set_modes(frozen=self._progress() < recipe.freeze)
        # A warm-up must not start at a rate of 0, nor a decay end at one.
        middle = (self._progress() + self._progress(steps_ahead=1)) / 2
        self.optimizer.param_groups[0]["lr"] = learning_rate(recipe, middle, history.plateaus)
        loss = self._loss(bands, targets.to(self.device.kind))
        if not math.isfinite(loss.item()):
            raise TidewoodError(
                "The loss stopped being a number at step {step}; lower learning_rate, and check "
                "that the imagery's nodata value is set.",
                step=history.steps + 1,
            )
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        if recipe.gradient_clip:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self._parameters, recipe.gradient_clip, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        history.steps += 1
        history.losses.append(loss.item())
        if recipe.ema:
            # A young average forgets faster, or the starting weights would linger in it.
            decay = min(recipe.ema, history.steps / (history.steps + 9))
            get_ema_multi_avg_fn(decay)(*self._averaging, None)

    def _loss(self, bands: Tensor, targets: Tensor) -> Tensor:
        recipe = self.recipe
        logits = self.device.logits(self.model, bands)
        loss = segmentation_loss(
            recipe.loss, logits, targets, self._class_weights, recipe.dice_weight
        )
        if self.lesson.teacher is None:
            return loss
        with torch.no_grad():
            taught = self.device.logits(self.lesson.teacher, bands).softmax(1)
        if recipe.teacher_reach:
            taught = near_foreground_only(taught, targets, recipe.teacher_reach)
        return loss.lerp(distillation_loss(logits, taught), recipe.teacher_weight)

    def _set_modes(self, frozen: bool) -> None:
        if self.model.training and frozen == self._frozen:
            return
        self._frozen = frozen
        self.model.train()
        self.model.get_submodule("network.encoder").requires_grad_(not frozen)
        if self.recipe.freeze_statistics:
            for module in self.model.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.eval()

    @contextmanager
    def _dropout(self) -> Iterator[None]:
        """Drops channels ahead of the network's last layer, whichever network it is."""
        layers = self.model.get_submodule("network").modules()
        *_, last = (layer for layer in layers if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d))
        with last.register_forward_pre_hook(
            lambda layer, inputs: nn.functional.dropout2d(
                inputs[0], self.recipe.dropout, layer.training
            )
        ):
            yield

    def _end_epoch(self) -> None:
        recipe, history = self.recipe, self.history
        history.epoch = math.floor(self._progress() * recipe.epochs + 1e-9)
        iou = self.lesson.watch(self.averaged.eval()) if self.lesson.watch else None
        loss = sum(history.losses) / len(history.losses)
        history.losses.clear()
        rate = self.optimizer.param_groups[0]["lr"]
        history.curve.append({"step": history.steps, "loss": loss, "iou": iou, "rate": rate})
        feedback.info(
            "Epoch {epoch} of {epochs}, step {step}: loss {loss}.",
            epoch=history.epoch,
            epochs=recipe.epochs,
            step=history.steps,
            loss=f"{loss:.3f}",
        )
        if iou is None:
            return
        if iou > history.best_iou:
            history.best_iou, history.best_step, history.stalled_epochs = iou, history.steps, 0
            if recipe.patience:
                self.best = copy.deepcopy(self.averaged.state_dict())
        else:
            history.stalled_epochs += 1
            history.plateaus += history.stalled_epochs % PLATEAU_EPOCHS == 0

    def _parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("model", "averaged", "optimizer", "scaler")}

    def _state(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts().items()} | {
            "best": self.best,
            "history": asdict(self.history),
            "random": torch.get_rng_state(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.best, self.history = state["best"], History(**state["history"])
        torch.set_rng_state(state["random"])


def _use_one_thread() -> None:
    """For the calling thread only. A thread that has already used torch keeps its own number."""
    torch.get_num_threads()  # A thread's first use would overwrite the number.
    torch.set_num_threads(1)


def _optimizer(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    shared: dict[str, Any] = {"weight_decay": recipe.weight_decay, "fused": True}
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(model.parameters(), momentum=recipe.momentum, **shared)
    return torch.optim.AdamW(model.parameters(), **shared)


def _float_state(model: nn.Module) -> list[Tensor]:
    return [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
