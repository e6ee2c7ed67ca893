"""Set up engine installs the pins and nothing else, so they must be complete on every system."""

import os
import subprocess
import sys

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

WINDOWS = "x86_64-pc-windows-msvc", {"sys_platform": "win32", "platform_machine": "AMD64"}
MAC = "aarch64-apple-darwin", {"sys_platform": "darwin", "platform_machine": "arm64"}
INTEL_MAC = "x86_64-apple-darwin", {"sys_platform": "darwin", "platform_machine": "x86_64"}
LINUX = "x86_64-manylinux_2_28", {"sys_platform": "linux", "platform_machine": "x86_64"}
EVERYTHING = ("engine", "gpu", "train")

SYSTEMS = [
    (WINDOWS, "3.12", ("engine",)),
    (WINDOWS, "3.12", EVERYTHING),
    (WINDOWS, "3.13", EVERYTHING),
    (WINDOWS, "3.14", EVERYTHING),
    (MAC, "3.12", ("engine", "uv")),
    (MAC, "3.12", ("engine", "train")),
    (INTEL_MAC, "3.12", ("engine", "uv")),
    (LINUX, "3.11", ("engine", "gpu")),
    (LINUX, "3.12", ("engine", "train")),
    (LINUX, "3.13", EVERYTHING),
    (LINUX, "3.14", EVERYTHING),
]


@pytest.mark.parametrize(("system", "python", "parts"), SYSTEMS, ids=lambda value: str(value)[:26])
def test_the_pins_resolve_to_themselves_as_wheels(unpacked, system, python, parts):
    platform, markers = system
    text = "".join((unpacked / f"pins/{part}.txt").read_text() for part in parts)
    pins = [Requirement(line) for line in text.splitlines() if not line.startswith("#")]
    wanted = {
        f"{canonicalize_name(pin.name)}{pin.specifier}"
        for pin in pins
        if (not pin.marker or pin.marker.evaluate(markers))
        and not (pin.name == "onnxruntime" and "gpu" in parts)
    }
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--only-binary=:all:", "--quiet"]
    command += [f"--python-platform={platform}", f"--python-version={python}"]
    # ONNX Runtime names its CUDA libraries only in these extras.
    extras = {pin.replace("-gpu", "-gpu[cuda,cudnn]") for pin in wanted}
    done = subprocess.run(
        [*command, f"--python={sys.executable}", "--no-header", "--no-annotate"],
        input="\n".join(extras),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0" if system is INTEL_MAC else "14.0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.split()) == wanted
