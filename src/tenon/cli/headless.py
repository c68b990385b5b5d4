"""One request with nobody to ask: `-p` and `--mode json`."""

import asyncio
import sys

from tenon.cli.launch import Launch
from tenon.cli.signals import on_stop_signals
from tenon.core.errors import TenonError, UsageError
from tenon.core.outcome import Outcome
from tenon.frontends.json_events import JsonFrontend
from tenon.frontends.printing import PrintFrontend
from tenon.frontends.stdio import private_stdout

MAX_STDIN_BYTES = 20_000_000


def run(launch: Launch) -> int:
    if launch.pick_session:
        raise UsageError("-r needs the terminal; use -c or --session ID")
    piped = _read_stdin()
    with private_stdout() as stdout:
        frontend = (JsonFrontend if launch.options.mode == "json" else PrintFrontend)(stdout)
        try:
            outcome = asyncio.run(_converse(launch, frontend, piped))
        except asyncio.CancelledError:
            outcome = Outcome(stop_reason="interrupted", error="Interrupted.")
        except TenonError as error:
            frontend.finish(Outcome(stop_reason="error", error=str(error)))
            raise
        frontend.finish(outcome)
    return outcome.exit_code


async def _converse(launch: Launch, frontend: JsonFrontend | PrintFrontend, piped: str) -> Outcome:
    agent = launch.make_agent(frontend)
    frontend.attach(agent)
    on_stop_signals()
    try:
        typed = await launch.load(agent)
        prompt = _joined(typed, piped)
        await agent.start()
        on_stop_signals(agent.abort)
        outcome = await agent.prompt(prompt)
        await agent.wait_for_idle()
        return outcome
    finally:
        on_stop_signals()
        await agent.aclose()


def _read_stdin() -> str:
    if sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
    if len(data) > MAX_STDIN_BYTES:
        raise TenonError(f"Standard input is over the limit of {MAX_STDIN_BYTES // 1_000_000} MB")
    return data.decode("utf-8-sig", "replace").strip("\r\n") if data else ""


def _joined(typed: str, piped: str) -> str:
    if typed.strip() and piped.strip():  # the tags keep an @word in the data from naming a file
        return f"{typed}\n\n<stdin>\n{piped}\n</stdin>"
    if not (typed.strip() or piped.strip()):
        raise UsageError("There is no prompt: give one as an argument or on standard input")
    return typed if typed.strip() else piped
