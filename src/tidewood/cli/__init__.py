"""The `tidewood` command: parse, call, print."""

import importlib

import click

from tidewood import __version__

# Each is a module of this package with a `command`, imported only when it is used.
COMMANDS = (
    "map",
    "prepare",
    "sentinel2",
    "pansharpen",
    "area",
    "change",
    "sample",
    "assess",
    "report",
    "train",
    "study",
    "match",
    "check",
    "species",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, name="tidewood")
@click.version_option(__version__)
def main() -> None:
    """Map mangroves and Spartina, and measure them in hectares.

    Exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted.
    """
