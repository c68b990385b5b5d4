"""`tenon doctor`: what is set up, what is missing, and what each extension costs at start."""

import asyncio
import platform
import shutil
from collections.abc import AsyncIterator

from tenon import __version__
from tenon.cli.launch import Launch
from tenon.core.errors import TenonError
from tenon.core.findings import by_state
from tenon.core.paths import tenon_home
from tenon.core.text import harmless
from tenon.runtime.agent import Agent

OPTIONAL_PROGRAMS = {
    "rg": "grep is slower on large trees",
    "git": "`tenon install` cannot take a git URL",
    "llama-server": "`--model local/NAME` cannot run",
}
Check = tuple[str, str]  # "ok", "note" or "FAIL"; and what was found


def run(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print("usage: tenon doctor [OPTIONS]\n\nCheck the set-up that `tenon [OPTIONS]` would start with.")
        return 0
    return asyncio.run(_report(Launch(arguments[1:])))


async def _report(launch: Launch) -> int:
    failed = False
    async for verdict, text in _checks(launch):
        print(f"{verdict:4}  {harmless(text)}")
        failed |= verdict == "FAIL"
    return int(failed)


async def _checks(launch: Launch) -> AsyncIterator[Check]:
    yield "ok", f"tenon {__version__}, Python {platform.python_version()}, {platform.system()}"
    yield "ok", f"state in {tenon_home()}"
    for program, without in OPTIONAL_PROGRAMS.items():
        yield ("ok", path) if (path := shutil.which(program)) else ("note", f"no {program}: {without}")
    try:
        async with launch.loaded_agent() as agent:
            yield _project(agent)
            yield await _sandbox(agent)
            yield await _model(agent)
            for extension in agent.extensions.loaded.values():
                place = "built in" if extension.bundled else extension.path or "entry point"
                yield "ok", f"extension {extension.name}: {extension.load_seconds * 1000:.1f} ms ({place})"
            for failure in agent.extensions.failures.values():
                yield "FAIL", failure
            for check in await _setup(agent):
                yield check
    except TenonError as error:
        yield "FAIL", str(error)


def _project(agent: Agent) -> Check:
    project = agent.project
    if not project.skipped():
        return "ok", f"project {project.root}" + ", trusted" * project.trusted
    return "note", f"project {project.root} is not trusted, so skipped: {', '.join(project.skipped())}"


async def _setup(agent: Agent) -> list[Check]:
    """No session starts, so no hook runs and no server is started."""
    resources = agent.extensions.resources
    await resources.discover("startup")
    verdicts = {"used": "ok", "covered": "ok", "not understood": "FAIL"}
    return [
        (verdicts.get(state, "note"), f"{state}: {finding.describe(agent.project.root)}")
        for state, findings in by_state(await resources.findings()).items()
        for finding in findings
    ]


async def _sandbox(agent: Agent) -> Check:
    """It is started, as an installed bubblewrap may not be allowed to work."""
    if obstacle := await agent.workspace.shell.sandbox_obstacle():
        return "note", f"no sandbox, so shell commands are asked about: {obstacle}"
    if agent.workspace.journal.can_listen:
        return "ok", "the sandbox works"
    return "ok", "the sandbox works, but with no seccomp listener, so commands must ask for access beforehand"


async def _model(agent: Agent) -> Check:
    try:
        model = await agent.current_model()
    except TenonError as error:
        return "note", str(error)
    return "ok", f"model {model.name}, {model.context_window:,} tokens (no request was sent to it)"
