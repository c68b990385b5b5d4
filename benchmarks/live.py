"""Small real jobs for a real model, each with a check that the model cannot see.

    python benchmarks/live.py --model ollama/smollm3 --intent edit
    python benchmarks/live.py --model ollama_chat/smollm3 --aider PATH

The jobs are the Harbor tasks in live_jobs/. The agent intent runs the model's commands in Tenon's default
sandbox, and the checks run the code that it wrote on this machine. Other options are passed to the agent.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

JOBS = Path(__file__).with_name("live_jobs")
AIDER_OPTIONS = (
    "--yes-always --no-auto-commits --no-pretty --no-gitignore --no-analytics --no-check-update "
    "--no-show-release-notes --no-show-model-warnings"
)


class Job:
    def __init__(self, folder: Path) -> None:
        task = tomllib.loads((folder / "task.toml").read_text())
        self.folder = folder
        self.name = folder.name
        self.instruction = (folder / "instruction.md").read_text().strip()
        self.files: list[str] = task["metadata"]["files"]
        self.held_out: bool = task["metadata"]["held_out"]
        self.attach: bool = task["metadata"].get("attach", True)
        self.agent_seconds: float = task["agent"]["timeout_sec"]
        self.check_seconds: float = task["verifier"]["timeout_sec"]

    def set_up(self, project: Path) -> None:
        shutil.rmtree(project, ignore_errors=True)
        shutil.copytree(self.folder / "environment/app", project)
        git = ["git", "-C", str(project), "-c", "user.name=Job", "-c", "user.email=job@example.invalid"]
        for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start", "--no-gpg-sign"]):
            subprocess.run([*git, *words], check=True)

    def passes(self, project: Path) -> bool:
        with tempfile.NamedTemporaryFile("r") as reward, suppress(subprocess.TimeoutExpired):
            subprocess.run(
                ["sh", self.folder / "tests/test.sh"],
                cwd=project,
                env={**os.environ, "REWARD_FILE": reward.name},
                capture_output=True,
                timeout=self.check_seconds,
            )
            return reward.read().strip() == "1"
        return False

    def is_damaged(self, project: Path) -> bool:
        """Whether a paragraph of code that the reference solution leaves alone has changed at all."""
        for name in self.files:
            original = (self.folder / "environment/app" / name).read_text()
            solution = self.folder / "solution/app" / name
            solved = solution.read_text() if solution.exists() else original
            result = (project / name).read_text() if (project / name).exists() else ""
            # A new method may come between a class's last one and its closing brace.
            paragraphs = [each.removesuffix("\n}") for each in re.split(r"\n\n+", original.strip())]
            if any(each in solved and each not in result for each in paragraphs):
                return True
        return False


@dataclass
class Result:
    passed: bool
    damaged: bool
    exit_code: int | None  # None if it ran out of time
    seconds: float


def all_jobs() -> list[Job]:
    return [Job(task.parent) for task in sorted(JOBS.glob("*/task.toml"))]


def command(job: Job, options: argparse.Namespace) -> list[str]:
    """Aider is given the files, as is the edit intent unless the job says not to. The agent intent is not."""
    if options.aider:
        return [options.aider, *AIDER_OPTIONS.split(), "--message", job.instruction, *job.files]
    attached = [f"@{name}" for name in job.files] if options.intent == "edit" and job.attach else []
    return [options.tenon, "--intent", options.intent, "-p", " ".join([*attached, job.instruction])]


def attempt(job: Job, argv: list[str], folder: Path) -> Result:
    project = folder / "app"  # the same for every job, so that the server's prompt cache holds
    job.set_up(project)
    began = perf_counter()
    exit_code = None
    with open(folder / f"{job.name}.log", "w") as log, suppress(subprocess.TimeoutExpired):
        exit_code = subprocess.run(
            argv, cwd=project, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=job.agent_seconds
        ).returncode
    seconds = perf_counter() - began
    with open(folder / f"{job.name}.diff", "w") as diff:
        subprocess.run(["git", "diff"], cwd=project, stdout=diff, check=True)
    return Result(job.passes(project), job.is_damaged(project), exit_code, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--intent", choices=["edit", "agent"], default="agent")
    parser.add_argument("--jobs", nargs="+", default=["all"], help="names, or all, tuning or held-out")
    parser.add_argument("--tenon", default=str(Path(sys.executable).with_name("tenon")), metavar="PATH")
    parser.add_argument("--aider", metavar="PATH", help="run this aider in place of Tenon")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="where logs and diffs are kept")
    options, passed_on = parser.parse_known_args()
    chosen = set(options.jobs)
    jobs = [job for job in all_jobs() if chosen & {"all", job.name, "held-out" if job.held_out else "tuning"}]
    if not jobs:
        parser.error(f"no job is named {' or '.join(chosen)}")
    folder = (options.output or Path(tempfile.mkdtemp(prefix="tenon-live-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    print("| Job | Check | Other code | Exit code | Seconds |\n| --- | --- | --- | --: | --: |")
    finished = 0
    for job in jobs:
        result = attempt(job, [*command(job, options), "--model", options.model, *passed_on], folder)
        finished += result.passed and not result.damaged
        check = "passed" if result.passed else "failed"
        rest = "damaged" if result.damaged else "intact"
        print(f"| {job.name} | {check} | {rest} | {result.exit_code} | {result.seconds:.0f} |", flush=True)
    print(f"\nFinished {finished} of {len(jobs)}. Logs and diffs are in {folder}.")


if __name__ == "__main__":
    main()
