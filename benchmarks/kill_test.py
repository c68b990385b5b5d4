"""Kill Tenon at random moments of a run that edits files, and check that nothing is lost.

python benchmarks/kill_test.py [--kills 200] [--seed 0]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from tenon.testing.scripted_model import ScriptedModel, call

TENON = str(Path(sys.executable).with_name("tenon"))
ROUNDS = 12
FILES = ("a.txt", "linked.txt", "sub/b.txt")  # linked.txt has a second name, twin.txt
FILLER = ("x" * 999 + "\n") * 600  # several write calls long


def text(number):
    return f"first {number}\n{FILLER}last {number}\n"


def patch(number):
    hunks = "".join(f"@@\n-{line} {number - 1}\n+{line} {number}\n" for line in ("first", "last"))
    updates = "".join(f"*** Update File: {name}\n{hunks}" for name in FILES)
    return call("apply_patch", patch=f"*** Begin Patch\n{updates}*** End Patch\n")


class Trial:
    def __init__(self, scratch):
        self.project = Path(scratch, "project")
        self.environment = {**os.environ, "TENON_HOME": f"{scratch}/home"}
        (self.project / "sub").mkdir(parents=True)
        for name in FILES:
            (self.project / name).write_text(text(0))
        os.link(self.project / "linked.txt", self.project / "twin.txt")

    def start(self, *arguments, model=None):
        endpoint = ["--model", "gpt-5", "--base-url", model.url, "-p"] if model else []
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen(
            [TENON, *endpoint, *arguments], cwd=self.project, env=self.environment, **quiet
        )

    def edit(self, kill_after):
        """Run, and kill this many seconds after the first request. Returns the requests and the time."""
        began = threading.Event()
        later = [patch(number) for number in range(2, ROUNDS + 1)]
        with ScriptedModel(lambda request: began.set() or patch(1), *later, "Done.") as model:
            with self.start("Count up.", model=model) as process:
                try:
                    assert began.wait(60), "no request was sent"
                    start = time.monotonic()
                    assert process.wait(kill_after) == 0, "the run failed by itself"
                except subprocess.TimeoutExpired:
                    pass
                finally:
                    process.kill()
            return model.requests, time.monotonic() - start

    def rounds(self):
        """The round that each file of the project is wholly from, or None."""
        known = {text(number): number for number in range(ROUNDS + 1)}
        files = (path for path in self.project.rglob("*") if path.is_file())
        return {path.relative_to(self.project).as_posix(): known.get(path.read_text()) for path in files}

    def check(self, kill_after):
        """Returns what the kill left behind."""
        requests, _ = self.edit(kill_after)
        killed = self.rounds()
        assert None not in (killed["a.txt"], killed["sub/b.txt"]), f"a file is torn: {killed}"

        with ScriptedModel("Continued.") as model:
            assert self.start("-c", "Go on.", model=model).wait(60) == 0, "-c failed"
        sent, resumed = requests[-1]["messages"], model.requests[0]["messages"]
        assert resumed[1 : len(sent)] == sent[1:], "a completed message was lost"

        recovered = self.rounds()
        reached = recovered["a.txt"]
        assert recovered == dict.fromkeys((*FILES, "twin.txt"), reached), f"not all or none: {recovered}"
        results = sum(message["role"] == "tool" and "Edited" in message["content"] for message in resumed)
        assert results <= reached <= results + 1, (
            f"the files are at round {reached}, the session at {results}"
        )
        if reached:
            assert self.start("undo").wait(60) == 0 and set(self.rounds().values()) == {0}, "undo failed"

        if killed["linked.txt"] is None:
            return "inside a commit, with the hard-linked file half written"
        if len({killed[name] for name in FILES}) > 1:
            return "inside a commit, with some files written"
        return "outside a commit" if killed == recovered else "inside a commit, before or after its writes"


def main(kills, seed):
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(scratch)
        _, duration = trial.edit(60)
        assert set(trial.rounds().values()) == {ROUNDS}, "the undisturbed run did not make its edits"
    moments, outcomes = random.Random(seed), Counter()
    for _ in range(kills):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                outcomes[Trial(scratch).check(moments.uniform(0, duration))] += 1
            except AssertionError as failure:
                outcomes[f"FAILED: {failure}"] += 1
    for outcome, count in outcomes.most_common():
        print(f"{count:4} {outcome}")
    return int(any(outcome.startswith("FAILED") for outcome in outcomes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    sys.exit(main(**vars(parser.parse_args())))
