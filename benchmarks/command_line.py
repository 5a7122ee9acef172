"""Running ``sk-eventdet`` without the cost of starting Python."""

from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper

from sk_eventdet.cli._process import run


def command(*arguments: object) -> None:
    """Run a command on one core, in this process. Its output shows only if it fails."""
    output = TextIOWrapper(written := BytesIO(), write_through=True)
    with redirect_stdout(output), redirect_stderr(output):
        code = run([*map(str, arguments), "--jobs", "1"])
    if code:
        raise RuntimeError(written.getvalue().decode())
