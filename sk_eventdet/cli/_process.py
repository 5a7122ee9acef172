"""The life of a command: its exit code, its messages, and a prompt stop."""

import os
import re
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from typer import TyperException

from ._commands import app
from ._console import FAILED, MISUSED, plain_warnings, show_error
from ._scratch import discard_unfinished

SIGNALLED = 128  # Shells add the signal's number to this.
POLL_SECONDS = 0.05


def main() -> NoReturn:
    """Run the command in ``sys.argv`` and end the process.

    The work runs in a second thread, so a signal is heard even during a long native call, and
    never arrives as an exception inside a decoder or a compiler, which would swallow it.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    # For child processes only: after a stop, joblib's would warn of all that it cleans up.
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    codes: list[int] = []
    worker = threading.Thread(target=lambda: codes.append(_work()))
    worker.start()
    while worker.is_alive():  # On Windows, an endless wait is deaf to Ctrl-C.
        worker.join(POLL_SECONDS)
    sys.exit(codes[0] if codes else FAILED)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit code. A fault in the input is told in one line."""
    with warnings.catch_warnings():
        warnings.showwarning = plain_warnings()
        try:
            return app(list(arguments) or ["--help"], "sk-eventdet", standalone_mode=False) or 0
        except (ValueError, OSError, MemoryError, ImportError) as error:
            if os.environ.get("SK_EVENTDET_TRACEBACK"):
                traceback.print_exc()
            show_error(error)
            return FAILED
        except SystemExit:  # Typer's answer to a closed pipe, while it prints the help.
            return FAILED
        except TyperException as error:
            sentence = re.sub(r"(?<![.?])\Z", ".", error.format_message())
            show_error(f"{sentence} See --help.")
            return MISUSED


def _work() -> int:
    if hasattr(signal, "pthread_sigmask"):  # Workers inherit this, and leave Ctrl-C to `_stop`.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return run(sys.argv[1:])


def _stop(number: int, frame: object) -> NoReturn:
    """End every thread at once. The system releases the cache's locks."""
    try:
        with suppress(OSError):
            os.write(2, b"\nStopped.\n")
        discard_unfinished()
    finally:
        os._exit(SIGNALLED + number)
