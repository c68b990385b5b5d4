"""Recall of code search beside BM25 over whole files: python benchmarks/code_search.py FOLDER [SPLIT]

FOLDER is filled by code_search_patches.py and code_search_releases.py. SPLIT is `tuning` or `held-out`.
Both rankers see the same files. The baseline also gets each file's path and splits identifiers into words.
"""

import asyncio
import json
import math
import os
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path
from statistics import mean

from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.search import search_code
from tenon.workspace.search.sources import list_sources, read_source
from tenon.workspace.workspace import Workspace

QUERIES = ("subject", "message", "changelog")


def words(text: str) -> list[str]:
    return " ".join(re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", text)).lower().split()


@lru_cache(1)
def documents(tree: Path) -> dict[str, tuple[Counter, int]]:
    texts = ((name, read_source(tree, name)) for name, _ in sorted(list_sources(tree)))
    counted = ((name, Counter(words(f"{name} {data.decode()}"))) for name, data in texts if data is not None)
    return {name: (counts, counts.total()) for name, counts in counted}


def bm25(tree: Path, query: str, k1: float = 1.2, b: float = 0.75) -> list[str]:
    files = documents(tree)
    average = mean(length for _, length in files.values())
    scores: Counter = Counter()
    for word in set(words(query)):
        holders = [(name, counts[word], length) for name, (counts, length) in files.items() if word in counts]
        rarity = math.log(1 + (len(files) - len(holders) + 0.5) / (len(holders) + 0.5))
        for name, count, length in holders:
            scores[name] += rarity * count * (k1 + 1) / (count + k1 * (1 - b + b * length / average))
    return [name for name, _ in scores.most_common(5)]


async def tenon(tree: Path, query: str) -> list[str]:
    matches = await search_code(Workspace(tree, Dispatcher(), Settings()), query, limit=5)
    return [match.path.relative_to(tree).as_posix() for match in matches]


def report(label: str, recalls: list[tuple[float, float]]) -> None:
    gains = [ours - theirs for ours, theirs in recalls]
    draw = random.Random(0)
    resampled = sorted(mean(draw.choices(gains, k=len(gains))) for _ in range(1000))
    ours, theirs = map(mean, zip(*recalls, strict=True))
    interval = f"{resampled[25]:+.3f} to {resampled[974]:+.3f}"
    print(f"{label:20} {len(recalls):4} queries  Tenon {ours:.3f}  BM25 {theirs:.3f}  gain, 95%: {interval}")


async def main(folder: Path, split: str) -> None:
    by_query = defaultdict(list)
    for listing in sorted(folder.glob("*.json")):
        project = json.loads(listing.read_text())
        if project["split"] != split or not project["changes"]:
            continue
        recalls = []
        for change in project["changes"]:
            tree, answer = folder / listing.stem / change.get("tree", ""), set(change["files"])
            for kind in filter(change.__contains__, QUERIES):
                found = await tenon(tree, change[kind]), bm25(tree, change[kind])
                recalls.append(tuple(len(answer.intersection(names)) / len(answer) for names in found))
                by_query[kind].append(recalls[-1])
        report(listing.stem, recalls)
    print(f"\nRecall at 5, {split} split")
    for kind, recalls in by_query.items():
        report(kind, recalls)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TENON_HOME"]:
        asyncio.run(main(Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else "held-out"))
