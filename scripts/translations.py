"""Bring i18n/*.po up to date with the code, compile them, and list what is left to translate."""

import ast
import io
import re
import string
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parents[1]
CATALOGUES = sorted((ROOT / "i18n").glob("*.po"))
SOURCES = ("*.py", "processing_provider/**/*.py", "ui/**/*.py", "src/tidewood/**/*.py")
# The functions that take a template, and its position among their arguments.
MARKERS = {
    "tr": 0,
    "translated": 0,
    "TidewoodError": 0,
    "feedback.info": 0,
    "feedback.warn": 0,
    "feedback.say": 1,
}
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def templates() -> Iterator[tuple[str, ast.expr]]:
    """Each marked argument, with its file."""
    files = sorted(file for pattern in SOURCES for file in ROOT.glob(pattern))
    trees = {file: ast.parse(file.read_bytes()) for file in files}
    markers = MARKERS | {
        node.name: 0
        for tree in trees.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and "TidewoodError" in map(ast.unparse, node.bases)
    }
    for file, tree in trees.items():
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            if (position := markers.get(ast.unparse(call.func))) is not None:
                yield file.relative_to(ROOT).as_posix(), call.args[position]


def messages() -> dict[str, str]:
    """Each text, with the first file that has it."""
    found: dict[str, str] = {}
    for file, argument in templates():
        if isinstance(argument, ast.Constant):
            found.setdefault(str(argument.value), file)
    return found


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def compiled(catalogue: Catalog) -> bytes:
    content = io.BytesIO()
    write_mo(content, catalogue)
    return content.getvalue()


def faults(catalogue: Catalog, wanted: dict[str, str]) -> list[str]:
    found = [f"obsolete: {m.id!r}" for m in catalogue if m.id and m.id not in wanted]
    for text in wanted:
        message = catalogue.get(text)
        if message is None or not message.string or message.fuzzy:
            found.append(f"missing: {text!r}")
        elif _fixed_parts(str(message.string)) != _fixed_parts(text):
            found.append(f"its placeholders, options or paragraphs differ: {text!r}")
    return found


def _fixed_parts(text: str) -> object:
    fields = {tuple(parts) for _, *parts in string.Formatter().parse(text) if parts[0] is not None}
    return fields, Counter(OPTION.findall(text)), text.count("\n")


def update(path: Path, wanted: dict[str, str]) -> list[str]:
    catalogue = read(path)
    found = faults(catalogue, wanted)
    old = {message.id: message for message in catalogue if message.id}
    for text in old:
        del catalogue[text]
    for text, file in wanted.items():
        kept = old.get(text)
        flags = ["fuzzy"] if kept and kept.fuzzy else []
        added = catalogue.add(text, kept.string if kept else "", [(file, None)], flags)
        # Babel takes any % for a printf field.
        added.flags.discard("python-format")
    with path.open("wb") as target:
        write_po(target, catalogue, width=100)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))
    return found


if __name__ == "__main__":
    texts = messages()
    report = [f"{path.name}: {fault}" for path in CATALOGUES for fault in update(path, texts)]
    print(*report, f"{len(texts)} texts, {len(CATALOGUES)} languages.", sep="\n")
    sys.exit(any(faults(read(path), texts) for path in CATALOGUES))
