"""Floors on labelled edits: the benchmark's first set, and those beside the repository if they are there."""

import json
import lzma
from collections import Counter
from pathlib import Path

import pytest

from tenon.mapper.merge import merge
from tenon.mapper.refusal import MergeRefused

EDITS = Path(__file__).parents[3] / "shared" / "data" / "edits"


def outcome(case):
    def is_right(text):
        return case["expected"] is not None and text.split() == case["expected"].split()

    try:
        return "right" if is_right(merge(case["original"], case["edit"], case["path"])) else "wrong"
    except MergeRefused as refusal:
        if case["expected"] is None:
            return "right"
        return "offered" if any(map(is_right, refusal.readings)) else "refused"


def test_the_first_set_of_written_snippets():
    with lzma.open(Path(__file__).parents[2] / "benchmarks/mapper_snippets/set-1.jsonl.xz") as lines:
        outcomes = Counter(outcome(json.loads(line)) for line in lines)
    assert outcomes["wrong"] == 0
    assert outcomes["right"] >= 86
    assert outcomes["refused"] <= 2


@pytest.mark.skipif(not EDITS.is_dir(), reason="the labelled edits are absent")
@pytest.mark.parametrize("name", ["faults", "real", "written-a", "written-b", "fixtures-patches"])
def test_accuracy(name):
    with (EDITS / f"{name}.jsonl").open(encoding="utf-8") as lines:
        outcomes = Counter(outcome(json.loads(line)) for line in lines)
    assert outcomes["wrong"] == 0
    assert outcomes["right"] >= 0.75 * outcomes.total()
    assert outcomes["right"] + outcomes["offered"] >= 0.9 * outcomes.total()
