"""What shows only in a process of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sk_eventdet as ed

COMMAND = [sys.executable, "-m", "sk_eventdet.cli"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

# A command that never ends by itself, and holds a lock, a scratch folder and half an output.
STUCK = """
import signal
import sk_eventdet as ed
from sk_eventdet._files import written_whole
from sk_eventdet.cli import _process, _scratch

def stuck(arguments):
    with ed.Cache().lock("ledger"), _scratch.scratch_folder() as scratch:
        with written_whole("out.csv") as draft, draft.open("w"):
            print("writing", flush=True)
            while True:
                ed.Cache(scratch / "cache").write("rows", "0" * 32, {})

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
_process.run = stuck
_process.main()
"""


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["--version"], []])
def test_help_imports_no_numerical_library(arguments):
    line = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    result = subprocess.run(line, check=True, **PIPES)
    imported = {row.split("|")[-1].strip() for row in result.stderr.splitlines()}
    assert "sk-eventdet" in result.stdout
    assert "typer" in imported
    assert imported.isdisjoint({"av", "cv2", "numba", "numpy", "pandas", "sklearn"})


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_lock_and_no_partial_output(tmp_path, number):
    (work := tmp_path / "work").mkdir()
    (work / "out.csv").write_text("earlier")
    variables = os.environ | {"TMPDIR": str(work), "SK_EVENTDET_CACHE": str(tmp_path / "cache")}
    with subprocess.Popen([sys.executable, "-c", STUCK], cwd=work, env=variables, **PIPES) as child:
        try:
            assert child.stdout.readline() == "writing\n"
            assert len(list(work.iterdir())) == 3
            child.send_signal(number)
            assert child.communicate(timeout=60)[1].strip() == "Stopped."
        finally:
            child.kill()
    assert child.returncode == 128 + number
    assert {path.name: path.read_text() for path in work.iterdir()} == {"out.csv": "earlier"}
    ed.Cache(tmp_path / "cache").clear()  # This takes the same lock.


def test_commands_without_a_home_share_one_cache(here, command):
    line = "detect model.skops films"
    # Not even root can make a folder inside a file.
    variables = {"HOME": str(here / "events.csv"), "SK_EVENTDET_CACHE": str(here / "cache")}
    variables = {k: v for k, v in os.environ.items() if not k.startswith("XDG_")} | variables
    pair = [subprocess.Popen([*COMMAND, *line.split()], env=variables, **PIPES) for _ in range(2)]
    outputs = [child.communicate()[0].splitlines() for child in pair]
    assert [child.returncode for child in pair] == [0, 0]
    assert outputs == [command(line).out.splitlines()] * 2
    assert ed.Cache("cache").info().entries["descriptors"] > 0
    assert list(Path("cache").rglob(".*")) == []
