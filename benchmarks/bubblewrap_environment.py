"""A Harbor environment for machines without Docker: a scratch folder as root, with the system's programs.

    PYTHONPATH=benchmarks harbor run -p benchmarks/live_jobs -e bubblewrap_environment:Bubblewrap ...

It builds no image: it copies the task's environment/app to /app. It keeps trials apart, but shares the host's
network, so it is not for tasks or models that you distrust. `--ek share=FOLDER:FOLDER` shows more of the
host, read-only, and `--ek cache=FOLDER` gives all trials one uv cache.
"""

import asyncio
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc")
FOLDERS = ("app", "root", "tmp", "logs/agent", "logs/verifier", "logs/artifacts")
PASSED_ON = ("PATH", "LANG", "SSL_CERT_FILE", "UV_", "PIP_")


class Bubblewrap(BaseEnvironment):
    def __init__(self, *args, share: str = "", cache: str = "", **kwargs) -> None:
        super().__init__(*args, **kwargs)
        self._mounts_of_host = ["--bind", cache, "/root/.cache/uv"] if cache else []
        for folder in [*SYSTEM, *filter(None, share.split(":"))]:
            self._mounts_of_host += ["--ro-bind-try", folder, folder]
        self._root: Path | None = None

    @staticmethod
    def type() -> str:
        return "bubblewrap"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities()

    def _validate_definition(self) -> None:
        if not shutil.which("bwrap"):
            raise FileNotFoundError("bubblewrap is not installed")

    async def start(self, force_build: bool) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="harbor-bubblewrap-")).resolve()
        for folder in FOLDERS:
            (self._root / folder).mkdir(parents=True)
        if (self.environment_dir / "app").is_dir():
            await self.upload_dir(self.environment_dir / "app", "/app")

    async def stop(self, delete: bool) -> None:
        if delete and self._root:
            await asyncio.to_thread(shutil.rmtree, self._root, ignore_errors=True)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        target = self._on_host(target_path)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source_path, target)

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._on_host(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._on_host(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._on_host(source_dir), target_dir, symlinks=True, dirs_exist_ok=True)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        inherited = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
        process = await asyncio.create_subprocess_exec(
            *("bwrap", "--bind", self._root, "/", *self._mounts_of_host, "--dev", "/dev", "--proc", "/proc"),
            *("--unshare-pid", "--die-with-parent", "--chdir", cwd or "/app", "bash", "-c", command),
            env={**inherited, "HOME": "/root", **(self._merge_env(env) or {})},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        return ExecResult(
            stdout=stdout.decode(errors="replace"),
            stderr=stderr.decode(errors="replace"),
            return_code=process.returncode,
        )

    def _on_host(self, path: str) -> Path:
        found = (self._root / str(path).lstrip("/")).resolve()
        if not found.is_relative_to(self._root):
            raise PermissionError(f"{path} leads out of the environment")
        return found
