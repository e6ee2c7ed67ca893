"""Pack the plugin for QGIS's "Install from ZIP": `build_zip.py PATH...` (the plugin's code)."""

import configparser
import sys
import zipfile
from pathlib import Path

FOLDER = "tidewood_qgis"
BESIDE_THE_CODE = ("metadata.txt", "LICENSE", "README.md", "docs", "models", "src/tidewood")
# What users install the engine's packages from.
PINS = ("pins/engine.txt", "pins/gpu.txt", "pins/train.txt", "pins/uv.txt")
# The most that plugins.qgis.org accepts.
MOST_BYTES = 25_000_000


def build_zip(code: list[str]) -> Path:
    metadata = configparser.ConfigParser()
    metadata.read("metadata.txt", encoding="utf-8")
    target = Path("dist", f"{FOLDER}-{metadata['general']['version']}.zip")
    target.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for top in map(Path, (*code, *BESIDE_THE_CODE, *PINS)):
            for file in [top, *sorted(top.rglob("*"))]:
                if file.is_file() and not any(p.startswith((".", "__pyc")) for p in file.parts):
                    archive.write(file, FOLDER / file)
    if (size := target.stat().st_size) > MOST_BYTES:
        target.unlink()
        sys.exit(f"The zip would be {size:,} bytes, over the limit of {MOST_BYTES:,}.")
    return target


if __name__ == "__main__":
    built = build_zip(sys.argv[1:])
    print(f"{built}: {built.stat().st_size:,} bytes")
