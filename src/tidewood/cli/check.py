"""`tidewood check`."""

from typing import TYPE_CHECKING

import click

from tidewood.cli.running import Result, reported

if TYPE_CHECKING:
    from tidewood.inference.runtime import Device


@click.command("check")
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "gpu"], case_sensitive=False),
    default="auto",
    help="With gpu, it is a fault if none works.",
)
@click.option("--threads", type=click.IntRange(1, 256), help="CPU threads; one a core by default.")
@reported
def command(device: "Device", threads: int | None) -> Result:
    """Test the installation, and print versions, the device that really ran, and its speed.

    \b
    Examples:
      tidewood check
      tidewood check --device gpu --json
    """
    from tidewood.health import check_engine

    return check_engine(device, threads)
