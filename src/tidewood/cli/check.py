"""`tidewood check`."""

from typing import TYPE_CHECKING

import click

from tidewood.cli.device_options import device_option, threads_option
from tidewood.cli.running import Result, reported

if TYPE_CHECKING:
    from tidewood.inference.runtime import Device


@click.command("check")
@device_option
@threads_option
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
