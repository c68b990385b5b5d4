"""Tenon as an agent for Harbor: `harbor run -a tenon.harbor:Tenon -m MODEL`. It needs the `harbor` extra."""

import os
import shlex
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, NonZeroAgentExitCodeError, with_prompt_template
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory

from tenon.frontends.atif import trajectory
from tenon.llm.directory.providers import BUILT_IN, CUSTOM_KEY_VARIABLE

_FOLDER = "/installed-agent"
_TENON = f"{_FOLDER}/venv/bin/tenon"
_EVENTS = "tenon.jsonl"
_INSTALL = f"""
set -e
cd {_FOLDER}
if ! command -v uv >/dev/null; then
    if python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' && python3 -m venv venv; then
        exec venv/bin/pip install --quiet ./*.whl
    fi
    curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL={_FOLDER}/uv sh
    PATH={_FOLDER}/uv:$PATH
fi
UV_PYTHON_INSTALL_DIR={_FOLDER}/python uv venv --quiet --clear --python '>=3.11' venv
uv pip install --quiet --python venv ./*.whl
"""


class TenonStoppedError(RuntimeError):
    """Tenon ended with no result, as when it is killed. Unlike a failure that it reports, this is retried."""


class TenonOptions(InstalledAgentOptions):
    arguments: str = ""  # more of Tenon's command line, such as "--max-cost 2"


class Tenon(BaseInstalledAgent):
    """Installs the very Tenon that Harbor imported in each task's environment, and runs it with `--yes`."""

    capabilities = AgentCapabilities(atif=True)
    options_model = TenonOptions

    @staticmethod
    def name() -> str:
        return "tenon"

    def get_version_command(self) -> str:
        return f"{_TENON} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        await self.ensure_system_dependencies(environment, ("bash", "curl"))
        with tempfile.TemporaryDirectory() as folder:
            wheel = _own_wheel(Path(folder))
            await environment.upload_file(wheel, f"{_FOLDER}/{wheel.name}")
        await self.exec_as_root(environment, _INSTALL)

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        events = self.environment_logs_dir / _EVENTS
        model = ["--model", self.model_name] if self.model_name else []
        command = [_TENON, "--mode", "json", "--yes", *model, *shlex.split(self.options.arguments)]
        # A prompt's `@word` must be a file and its `/word` a command. Piped after a prompt, all is text.
        if "@" in instruction or instruction.lstrip().startswith(("/", "!")):
            command += ["--", "Carry out this task."]
        await self._upload_config_text(
            environment,
            content=instruction,
            remote_path=f"{_FOLDER}/instruction.md",
            filename="instruction.md",
        )
        line = f"cat {_FOLDER}/instruction.md | {shlex.join(command)} > {events}"
        try:
            await self.exec_as_agent(environment, line, env=self._keys())
        except NonZeroAgentExitCodeError as error:
            last = await environment.exec(f"tail -n 1 {events} | head -c 100")
            if not (last.stdout or "").startswith('{"type":"result"'):
                raise TenonStoppedError(str(error)) from error
            raise

    def populate_context_post_run(self, context: AgentContext) -> None:
        events = self.logs_dir / _EVENTS
        if not events.exists():
            return
        with events.open("rb") as lines:
            found = trajectory(lines, self.version() or "unknown")
        if found is None:
            return
        checked = Trajectory.model_validate(found)
        (self.logs_dir / "trajectory.json").write_bytes(checked.model_dump_json(exclude_none=True).encode())
        totals = checked.final_metrics
        context.n_input_tokens = totals.total_prompt_tokens
        context.n_cache_tokens = totals.total_cached_tokens
        context.n_output_tokens = totals.total_completion_tokens
        context.cost_usd = totals.total_cost_usd

    def _keys(self) -> dict[str, str]:
        """Only the key of the model's own provider enters the environment. `--ae` passes anything else."""
        provider = BUILT_IN.get((self.model_name or "").partition("/")[0])
        names = provider.key_variables if provider else [CUSTOM_KEY_VARIABLE]
        return {name: os.environ[name] for name in names if name in os.environ}


def _own_wheel(folder: Path) -> Path:
    """Packed from the installed files, so that trials need neither Tenon's source nor a registry's copy."""
    installed = distribution("tenon-agent")
    stem = f"tenon_agent-{installed.version}"
    package = Path(__file__).parent
    path = folder / f"{stem}-py3-none-any.whl"
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for file in package.rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                wheel.write(file, file.relative_to(package.parent))
        for name in ("METADATA", "WHEEL", "entry_points.txt"):
            wheel.writestr(f"{stem}.dist-info/{name}", installed.read_text(name) or "")
        record = f"{stem}.dist-info/RECORD"
        wheel.writestr(record, "".join(f"{name},,\n" for name in [*wheel.namelist(), record]))
    return path
