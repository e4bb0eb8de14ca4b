"""Measures ralph against its speed targets. Exits 1 if one is missed, or if a run fails."""

import argparse
import os
import platform
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import psutil

from . import peers
from .project import Failed
from .real_stories import MOST_STORIES
from .results import Row
from .rows import NAMES, QUICK, Benchmark, Sizes


def machine(benchmark: Benchmark) -> str:
    versions = {name: version(name) for name in ("ralph-prd", "typer", "rich", "pydantic")} | peers.VERSIONS
    return (
        f"{platform.platform()}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"load {os.getloadavg()[0]:.1f} at the start\n"
        f"Python {platform.python_version()}, {benchmark.project.git('--version')}, "
        + ", ".join(f"{name} {number}" for name, number in versions.items())
    )


def table(rows: list[Row]) -> str:
    """In Markdown, so that it can go into the docs as it is."""
    lines = [["Measure", "Result", "Target", "Verdict"]]
    lines += [[*row[:3], {True: "held", False: "missed", None: ""}[row.held]] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ROW", help=f"{', '.join(NAMES)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the benchmark itself")
    parser.add_argument("--only", default="", metavar="TEXT", help="of a row with cases, those so named")
    parser.add_argument("--stories", type=int, metavar="N", help="for the row stories (default: 10)")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in NAMES]:
        parser.error(f"there is no row {unknown[0]!r}. Choose from {', '.join(NAMES)}")

    sizes = QUICK if args.quick else Sizes()
    if args.stories is not None:
        if not 1 <= args.stories <= MOST_STORIES:
            parser.error(f"--stories must be from 1 to {MOST_STORIES}")
        sizes = replace(sizes, real_stories=args.stories)

    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="ralph-bench-") as folder:
        benchmark = Benchmark(Path(folder), sizes, args.only)
        heading = machine(benchmark)
        for name in dict.fromkeys(args.names or NAMES):
            print(f"bench: {name}", file=sys.stderr)
            try:
                rows.extend(getattr(benchmark, name)())
            except Failed as failure:
                print(f"bench: {failure}", file=sys.stderr)
                rows.append(Row(name, "not measured: a run failed, as shown above", held=False))
    print(f"{heading}\n\n{table(rows)}")
    if args.quick:
        print("\nThe targets are not meant for the sizes of --quick.")
    return any(row.held is False and not row.target.startswith("aim") for row in rows)


if __name__ == "__main__":
    sys.exit(main())
