"""Time the library beside its peers, on one thread and with the cache off."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks import cases
from benchmarks.timing import Result


def table_row(result: Result) -> str:
    """Format one result as a Markdown row."""
    target, met = "", True
    if result.at_least is not None:
        target, met = f"≥ {result.at_least:g}", result.value >= result.at_least
    elif result.at_most is not None:
        target, met = f"≤ {result.at_most:g}", result.value <= result.at_most
    figure = f"{result.value:.3g} {result.unit}"
    return f"| {result.work} | {result.detail} | {figure} | {target}{'' if met else ', missed'} |"


def main() -> None:
    """Run the chosen cases and print their table."""
    names = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=names, help=f"any of: {', '.join(names)}")
    parser.add_argument("--data", type=Path, help="a folder of real clips, in place of generated")
    args = parser.parse_args()

    os.environ["SK_EVENTDET_CACHE"] = "off"
    cv2.setNumThreads(1)
    print("| Work | Measured | Figure | Target |\n|---|---|---|---|")
    for name in args.cases:
        case = importlib.import_module(f"{cases.__name__}.{name}")
        with threadpool_limits(1):
            for result in case.run(args.data):
                print(table_row(result), flush=True)


if __name__ == "__main__":
    main()
