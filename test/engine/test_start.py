import os
import sys

import pytest

from tidewood import __main__ as process


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("*.tif", ["a1.tif", "a[1].tif"]),
        ("a[1].tif", ["a[1].tif"]),
        ("a[1]*", ["a[1].tif"]),
        ("*.jp2", ["*.jp2"]),
    ],
)
def test_on_windows_a_star_is_a_wildcard_and_brackets_are_not(typed, meant, tmp_path, monkeypatch):
    for name in ("a1.tif", "a[1].tif"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    given = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", {})
        patch.setattr(process.gc, "set_threshold", id)
        patch.setattr(process, "main", given.extend)
        patch.setattr(sys, "argv", ["tidewood", "map", typed])
        patch.setattr(sys, "platform", "win32")
        process.start()
    assert given == ["map", *meant]
