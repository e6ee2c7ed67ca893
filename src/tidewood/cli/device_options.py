"""The options that choose what a command runs on."""

import click

threads_option = click.option(
    "--threads", type=click.IntRange(1, 256), help="CPU threads; one a core by default."
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "gpu"], case_sensitive=False),
    default="auto",
    help="auto takes a GPU only if it really works; gpu fails without one.",
)
