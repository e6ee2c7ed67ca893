import subprocess
import sys

import psutil
import pytest

from tidewood.errors import TidewoodError
from tidewood.outputs import staged_outputs

WRITER = """
import sys
from tidewood.outputs import staged_outputs
with staged_outputs() as staging:
    staging.path(sys.argv[1]).write_text("first")
    print(flush=True)
    input()
"""


@pytest.fixture
def writer(tmp_path):
    """Another process, halfway through writing table.csv until it is sent a line."""
    command = [sys.executable, "-Pc", WRITER, tmp_path / "table.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def write(path):
    with staged_outputs() as staging:
        staging.path(path).write_text("second")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_second_run_to_one_output_stops_and_the_first_ends_well(writer, tmp_path):
    with pytest.raises(TidewoodError, match="Another run is writing"):
        write(tmp_path / "table.csv")
    write(tmp_path / "other.csv")
    writer.communicate(b"\n")
    assert contents(tmp_path) == {"table.csv": "first", "other.csv": "second"}


def test_what_a_killed_run_left_is_removed(writer, tmp_path):
    writer.kill()
    writer.wait()
    write(tmp_path / "table.csv")
    assert contents(tmp_path) == {"table.csv": "second"}


def test_a_later_process_with_the_same_number_holds_nothing_up(writer, tmp_path, monkeypatch):
    later = psutil.Process(writer.pid).create_time() + 60
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: later)
    write(tmp_path / "table.csv")
    assert contents(tmp_path) == {"table.csv": "second"}
