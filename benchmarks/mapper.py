"""How often the mapper merges a snippet right, asks, or merges it wrong; and how long it takes.

    python benchmarks/mapper.py [set-1] [set-2] [set-3] [tune] [held-out] [large] [--show OUTCOME]

The sets are snippets that a model wrote (see mapper_snippets/). `tune` and `held-out` are made from real
changes (see mapper_cases.py); they download about twenty packages with npm and pip. Look only into the
failures of `set-1`, `set-2` and `tune`, so that the others stay a fair test. `large` times very long and
very repetitive files. All times are CPU time.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from mapper_cases import RELEASES, WRITTEN, Case, cases

from tenon import MergeRefused, merge
from tenon.mapper.merge import explain
from tenon.mapper.snippet import weights

MARKER = "// ... existing code ...\n"
OUTCOMES = ("right", "offered first", "offered later", "refused", "wrong")


def timed(original: str, edit: str, path: str) -> tuple[list[str], bool, float]:
    """The merged text or the readings, whether the merge was certain, and the milliseconds taken."""
    started = time.process_time()
    try:
        texts = [merge(original, edit, path)]
        is_certain = True
    except MergeRefused as refusal:
        texts = refusal.readings
        is_certain = False
    return texts, is_certain, 1000 * (time.process_time() - started)


def outcome(case: Case, texts: list[str], is_certain: bool) -> str:
    rights = [case.is_right(text) for text in texts]
    if is_certain:
        return "right" if rights[0] else "wrong"
    if any(rights):
        return "offered first" if rights[0] else "offered later"
    return "refused"


def score(name: str, chosen: list[Case], show: str | None = None) -> None:
    counts: Counter[str] = Counter()
    times = []
    for case in chosen:
        texts, is_certain, taken = timed(case.original, case.edit, case.path)
        result = outcome(case, texts, is_certain)
        counts[result] += 1
        times.append(taken)
        if result == show:
            print(f"== {case.id}\n{case.edit}\n{explain(case.original, case.edit, case.path)}\n")
    shares = ", ".join(f"{counts[each] / len(times):.1%} {each}" for each in OUTCOMES)
    speed = f"median {statistics.median(times):.1f} ms, slowest {max(times):.0f} ms"
    print(f"{name}: {len(times)} cases, {shares}; {speed}")


def score_without_each_weight(chosen: list[Case]) -> None:
    for name, value in list(vars(weights).items()):
        if name.isupper():
            setattr(weights, name, 0)
            score(f"  {name} = 0", chosen)
            setattr(weights, name, value)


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
        texts, is_certain, taken = timed(original, edit, "a.js")
        print(f"{name}: {'merged' if is_certain else f'{len(texts)} readings'} in {taken:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=[*WRITTEN, *RELEASES, "large"])
    parser.add_argument("--show", choices=OUTCOMES, help="explain the cases with this outcome")
    parser.add_argument("--weights", action="store_true", help="score again with each weight set to zero")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "tenon-mapper-releases"))
    args = parser.parse_args()
    for part in args.parts:
        if part == "large":
            time_large_files()
            continue
        chosen = list(cases(part, args.cache))
        score(part, chosen, args.show)
        if args.weights:
            score_without_each_weight(chosen)


if __name__ == "__main__":
    main()
