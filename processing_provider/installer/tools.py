"""Run venv, pip and uv, and turn what they print into progress and plain remedies."""

import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from ...i18n import tr
from ..child import run_child
from ..interpreter import child_environment

# Percentages at which pip starts and ends collecting; it then unpacks in silence.
COLLECTING = (5, 70)

# The first that matches wins: pip ends a network fault with "No matching distribution" too.
REMEDIES = {
    r"No space left|Errno 28|WinError 112": tr("The disk is full; make room and run again."),
    r"ensurepip is not|No module named (pip|ensurepip|venv)": tr(
        "This Python cannot build environments; install the system's python3-venv and python3-pip "
        "packages, and run again."
    ),
    r"SOCKS support": tr(
        "The installer cannot use a SOCKS proxy; set an HTTP proxy in QGIS's network options, or "
        "give a folder of wheels."
    ),
    r"ProxyError|407 Proxy": tr(
        "The proxy did not let the download through; check it in Settings > Options > Network."
    ),
    r"CERTIFICATE_VERIFY_FAILED|invalid peer certificate": tr(
        "The download's certificate is not trusted; ask your IT service for a mirror or for its "
        "certificate, or give a folder of wheels."
    ),
    r"connection broken|timed out|ConnectionError|error sending request": tr(
        "The download failed; check the connection and QGIS's proxy, then run again, or give a "
        "mirror or a folder of wheels."
    ),
    r"No matching distribution": tr(
        "A package has no wheel for this computer in the place that was searched; check the mirror "
        "or the folder of wheels, and the supported systems in docs/install.md."
    ),
}


@dataclass(frozen=True)
class Source:
    """Where wheels come from. With neither, pip's own configuration decides."""

    mirror: str = ""
    wheels: str = ""

    def __post_init__(self) -> None:
        if self.mirror and self.wheels:
            raise QgsProcessingException(tr("Give a mirror or a folder of wheels, not both."))
        if self.mirror and not re.match(r"https?://\w", self.mirror, re.IGNORECASE):
            raise QgsProcessingException(tr("The mirror's address must start with https://."))
        if self.wheels and not any(Path(self.wheels).glob("*.whl")):
            message = tr("{path} holds no .whl files; choose the folder that has them.")
            raise QgsProcessingException(message.format(path=self.wheels))

    def variables(self) -> dict[str, str]:
        """Not options, since a mirror's address may hold a password."""
        if self.wheels:
            return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": Path(self.wheels).resolve().as_uri()}
        address = urlsplit(self.mirror)
        if address.scheme == "http":
            # pip would pass over it in silence.
            return {"PIP_INDEX_URL": self.mirror, "PIP_TRUSTED_HOST": address.hostname or ""}
        return {"PIP_INDEX_URL": self.mirror} if self.mirror else {}


def pip_install(
    python: Path,
    pins: Sequence[str],
    destination: Sequence[str],
    source: Source,
    folder: Path,
    feedback: QgsProcessingFeedback,
) -> None:
    collected = 0

    def follow(line: str) -> None:
        nonlocal collected
        if line.startswith(("Collecting ", "Processing ")):
            collected += 1
            start, end = COLLECTING
            feedback.setProgress(start + (end - start) * min(1, collected / len(pins)))
        elif line.startswith("Installing collected"):
            feedback.pushInfo(tr("Unpacking the packages, which can take a few minutes."))

    listing = folder / "requirements.txt"
    listing.write_text("\n".join(pins), encoding="utf-8")
    command = [str(python), "-m", "pip", "install", f"--requirement={listing}", *destination]
    command += ["--only-binary=:all:", "--no-deps", "--no-user", "--no-input", "--retries=2"]
    # Python compiles the few modules that are used as it goes, in a fraction of the time.
    command += ["--no-compile", "--no-warn-script-location", "--disable-pip-version-check"]
    run_tool([*command, "--progress-bar=off"], folder, feedback, source.variables(), follow)


def run_tool(
    command: Sequence[str | Path],
    folder: Path,
    feedback: QgsProcessingFeedback,
    variables: Mapping[str, str] | None = None,
    follow: Callable[[str], None] | None = None,
) -> None:
    lines: list[str] = []

    def hear(line: str) -> None:
        if line.strip():
            lines.append(line.strip())
            feedback.pushConsoleInfo(line.rstrip())
        if follow:
            follow(line)

    # A cancelled pip leaves its downloads behind, and the system's temporary disk may be small.
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        environment = child_environment() | {"TMPDIR": scratch, **(variables or {})}
        exit_code = run_child(command, environment, hear, feedback)
    if feedback.isCanceled():
        raise QgsProcessingException(tr("Cancelled."))
    if exit_code:
        raise QgsProcessingException(explain(lines or [str(exit_code)]))


def explain(lines: Sequence[str]) -> str:
    for signs, remedy in REMEDIES.items():
        if re.search(signs, "\n".join(lines)):
            return remedy
    return tr("The set-up failed ({reason}); see the log above, and run again.").format(
        reason=lines[-1]
    )
