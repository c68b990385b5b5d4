"""How often the mapper merges a snippet right, and how long it takes.

    python benchmarks/mapper.py [tune] [held-out] [large] [--cache DIR]

`tune` and `held-out` score snippets made from real changes (see mapper_cases.py); they download about
twenty packages with npm and pip. Look into failures of `tune` only, so that `held-out` stays a fair test.
`large` times very long and very repetitive files. All times are CPU time.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from mapper_cases import RELEASES, Case, cases

from tenon import MergeRefused, merge

MARKER = "// ... existing code ...\n"


def timed(original: str, edit: str, path: str) -> tuple[str | None, float]:
    """The merged text, or None if it was refused, and the milliseconds taken."""
    started = time.process_time()
    try:
        merged = merge(original, edit, path)
    except MergeRefused:
        merged = None
    return merged, 1000 * (time.process_time() - started)


def outcome(case: Case, merged: str | None) -> str:
    """Blank lines never count against a merge, and indentation only where it has meaning."""
    if merged is None or merged == case.expected:
        return "refused" if merged is None else "exact"
    trim = str.rstrip if case.path.endswith((".py", ".yml", ".md")) else str.strip
    ours, theirs = (
        [trim(line) for line in text.split("\n") if line.strip()] for text in (merged, case.expected)
    )
    return "right" if ours == theirs else "wrong"


def score(split: str, cache: Path) -> None:
    counts: Counter[str] = Counter()
    times = []
    for case in cases(split, cache):
        merged, taken = timed(case.original, case.edit, case.path)
        counts[outcome(case, merged)] += 1
        times.append(taken)
    counts["right"] += counts["exact"]
    shares = ", ".join(
        f"{counts[name] / len(times):.1%} {name}" for name in ("right", "exact", "refused", "wrong")
    )
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"{split}: {len(times)} cases, {shares}")
    print(f"  median {median:.1f} ms, 99th percentile {p99:.0f} ms, slowest {max(times):.0f} ms")


def time_large_files() -> None:
    long = "".join(f"function f{n}(x) {{\n  const y = x + {n};\n  return y;\n}}\n\n" for n in range(20_000))
    alike = "".join(f"row({n}, 'value');\n" for n in range(10_000))
    same = "row(0, 'value');\n"
    for name, original, edit in [
        (
            "100,000 lines, one hunk",
            long,
            f"{MARKER}function f9000(x, z) {{\n  const y = z + 9000;\n{MARKER}",
        ),
        (
            "100,000 lines, 50 hunks",
            long,
            "".join(f"function f{n}(x, z) {{\n{MARKER}" for n in range(0, 20_000, 400)),
        ),
        ("100,000 lines, retyped", long, long.replace("x + 777;", "x - 777;")),
        ("10,000 similar lines", alike, f"{MARKER}row(5000, 'value');\nflush();\n{MARKER}"),
        ("10,000 identical lines", same * 10_000, f"{MARKER}{same * 20}flush();\n{same * 20}{MARKER}"),
    ]:
        merged, taken = timed(original, edit, "a.js")
        print(f"{name}: {'refused' if merged is None else 'merged'} in {taken:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=[*RELEASES, "large"])
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "tenon-mapper-releases"))
    args = parser.parse_args()
    for part in args.parts:
        if part == "large":
            time_large_files()
        else:
            score(part, args.cache)


if __name__ == "__main__":
    main()
