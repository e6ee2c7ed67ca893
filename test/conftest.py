from pathlib import Path

import pytest

# Imported first: in a clone named `tidewood`, the plugin's root package would take the name.
import tidewood  # noqa: F401

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return SHARED_DATA
