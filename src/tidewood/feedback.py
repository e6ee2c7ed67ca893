"""Progress, log lines and warnings, sent to whoever listens: a terminal, the plugin or a test."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Event = dict[str, Any]
Listener = Callable[[Event], None]

# Process-wide rather than a context variable, so that worker threads are heard too.
_listeners: list[Listener] = []
_spans: list[tuple[float, float]] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def emit(event: str, /, **fields: object) -> None:
    for listener in _listeners:
        listener({"event": event, **fields})


def say(event: str, template: str, values: dict[str, object]) -> None:
    emit(event, message=template.format(**values), template=template, values=values)


def info(template: str, /, **values: object) -> None:
    say("info", template, values)


def warn(template: str, /, **values: object) -> None:
    say("warning", template, values)


def progress(fraction: float) -> None:
    """Report how much of the innermost `stage` is done, from 0 to 1."""
    for start, end in reversed(_spans):
        fraction = start + fraction * (end - start)
    emit("progress", fraction=fraction)


@contextmanager
def stage(start: float, end: float) -> Iterator[None]:
    """Make the progress reported inside fill only this part of the bar."""
    _spans.append((start, end))
    try:
        yield
    finally:
        _spans.pop()
