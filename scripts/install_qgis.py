"""Install QGIS from conda-forge into a folder, with no conda tool: `install_qgis.py PREFIX`."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve

# Without the bound on sqlite the solver takes a 2020 build, on which QGIS does not start.
PACKAGES = ["qgis 3.44.*", "python 3.12.*", "sqlite >=3.50"]


async def install_qgis(prefix: str) -> None:
    records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install_qgis(sys.argv[1]))
    # rattler's threads may still be calling into Python, and abort it if it shuts down normally.
    os._exit(0)
