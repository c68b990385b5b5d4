"""Harbor drives Tenon through many trials at once, against a scripted model, and one of them is killed.

Run it with the Python that has the `harbor` extra. Its options, such as --ek, go to `harbor run`.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from time import perf_counter

from harbor.models.trajectories import Trajectory
from live import JOBS, all_jobs

from tenon.testing import ScriptedModel, call

ATTEMPTS = 4
TASKS = 10
AT_ONCE = 8
KILLED = 5  # the trial that starts in this place


def main() -> None:
    jobs = all_jobs()[:TASKS]
    started = count(1)

    def answer(request: dict) -> object:
        """Writes the job's reference solution, and then looks at it."""
        if any(message["role"] == "assistant" for message in request["messages"]):
            return "Done."
        if next(started) == KILLED:
            return call("bash", command="kill -KILL $PPID")  # Tenon, inside the trial's own PID namespace
        job = next(job for job in jobs if job.instruction in request["messages"][-1]["content"])
        solution = job.folder / "solution/app"
        writes = [call("write", path=name, content=(solution / name).read_text()) for name in job.files]
        return [*writes, call("bash", command=f"cat {job.files[0]}")]

    began = perf_counter()
    folder = Path(tempfile.mkdtemp(prefix="tenon-harbor-"))
    with ScriptedModel(*[answer] * (4 * TASKS * ATTEMPTS)) as model:
        command = [Path(sys.executable).with_name("harbor"), "run", "-p", JOBS, "-o", folder, "--quiet"]
        command += ["-a", "tenon.harbor:Tenon", "-m", "scripted", "--ak", f"arguments=--base-url {model.url}"]
        command += ["-e", "bubblewrap_environment:Bubblewrap", "-k", str(ATTEMPTS), "-n", str(AT_ONCE)]
        command += ["-r", "1", *(word for job in jobs for word in ("-i", job.name)), *sys.argv[1:]]
        settings = {"HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        subprocess.run(command, env={**os.environ, **settings, "PYTHONPATH": str(JOBS.parent)}, check=True)
    results = [json.loads(path.read_text()) for path in folder.glob("*/*/result.json")]
    passed = sum((each["verifier_result"] or {}).get("rewards") == {"reward": 1} for each in results)
    counted = sum(bool((each["agent_result"] or {}).get("n_input_tokens")) for each in results)
    valid = [
        Trajectory.model_validate_json(path.read_text()) for path in folder.glob("*/*/agent/trajectory.json")
    ]
    retried = next(started) - 1 - len(results)
    print(f"{len(results)} trials in {perf_counter() - began:.0f} s: {passed} passed, {counted} have usage,")
    print(f"{len(valid)} have a valid trajectory, and {retried} started again. The logs are in {folder}.")
    sys.exit(not (passed == counted == len(valid) == TASKS * ATTEMPTS and retried == 1))


if __name__ == "__main__":
    main()
