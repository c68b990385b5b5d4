"""Floors on the labelled edits that are kept beside the repository, if they are there."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tenon.mapper.merge import merge
from tenon.mapper.refusal import MergeRefused

EDITS = Path(__file__).parents[3] / "shared" / "data" / "edits"


def outcome(case):
    try:
        merged = merge(case["original"], case["edit"], case["path"])
    except MergeRefused:
        return "right" if case["expected"] is None else "refused"
    return "right" if case["expected"] is not None and merged.split() == case["expected"].split() else "wrong"


@pytest.mark.skipif(not EDITS.is_dir(), reason="the labelled edits are absent")
@pytest.mark.parametrize(
    ("name", "floor"), [("written-a", 0.92), ("written-b", 0.92), ("fixtures-patches", 0.95)]
)
def test_accuracy(name, floor):
    with (EDITS / f"{name}.jsonl").open(encoding="utf-8") as lines:
        outcomes = Counter(outcome(json.loads(line)) for line in lines)
    assert outcomes["wrong"] == 0
    assert outcomes["right"] >= floor * outcomes.total()
