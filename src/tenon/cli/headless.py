"""One request with nobody to ask: `-p` and `--mode json`."""

import asyncio
import sys
from functools import partial

from tenon.cli.launch import Launch
from tenon.cli.signals import on_stop_signals
from tenon.core.errors import UsageError
from tenon.core.outcome import Outcome
from tenon.core.threads import in_thread
from tenon.frontends.json_events import JsonFrontend
from tenon.frontends.printing import PrintFrontend, say
from tenon.frontends.stdio import private_stdin, private_stdout, read_all
from tenon.intents.context.situation import look_ahead

MAX_STDIN_BYTES = 20_000_000
QUIET_SECONDS = 2


def run(launch: Launch) -> int:
    if launch.pick_session:
        raise UsageError("-r needs the terminal; use -c or --session ID")
    with private_stdout() as stdout:
        frontend: JsonFrontend | PrintFrontend
        if launch.options.mode == "json":
            frontend = JsonFrontend(stdout)
        else:
            frontend = PrintFrontend(stdout, only_valid_output=launch.options.output_schema is not None)
        try:
            outcome = asyncio.run(_converse(launch, frontend))
        except asyncio.CancelledError:
            outcome = Outcome(stop_reason="interrupted", error="Interrupted.")
        except Exception as error:
            frontend.finish(Outcome(stop_reason="error", error=str(error)))
            raise
        frontend.finish(outcome)
    return outcome.exit_code


async def _converse(launch: Launch, frontend: JsonFrontend | PrintFrontend) -> Outcome:
    agent = launch.make_agent(frontend)
    frontend.attach(agent)
    task = asyncio.current_task()
    assert task
    is_prompting = False
    on_stop_signals(lambda: agent.abort() if is_prompting else task.cancel())
    try:
        if not agent.session.context() and agent.settings.intent in (None, "agent"):
            await look_ahead(agent.workspace)
        typed = await launch.load(agent)
        try:
            async with asyncio.timeout(agent.settings.max_time):
                piped = await _piped_text()
        except TimeoutError:
            error = f"Standard input did not end within the time limit of {agent.settings.max_time:g} s."
            frontend.notify(error, "error")
            return Outcome(stop_reason="max_time", error=error)
        prompt = _joined(typed, piped)
        await agent.start()
        is_prompting = True
        outcome = await agent.prompt(
            prompt, output_schema=launch.options.output_schema, wait_for_background=True
        )
        await agent.wait_for_idle()
        return outcome
    finally:
        is_prompting = False
        await agent.aclose()


async def _piped_text() -> str:
    """A slow command before the pipe looks just like a pipe left open, so it says that it is waiting."""
    if sys.stdin.isatty():
        return ""
    hint = "tenon: Waiting for standard input to end. If there is none to give, add </dev/null."
    reminder = asyncio.get_running_loop().call_later(QUIET_SECONDS, say, hint)
    try:
        data = await in_thread(partial(read_all, private_stdin(), MAX_STDIN_BYTES))
    finally:
        reminder.cancel()
    return data.decode("utf-8-sig", "replace").strip("\r\n") if data else ""


def _joined(typed: str, piped: str) -> str:
    if typed.strip() and piped.strip():  # the tags keep an @word in the data from naming a file
        return f"{typed}\n\n<stdin>\n{piped}\n</stdin>"
    if not (typed.strip() or piped.strip()):
        raise UsageError("There is no prompt: give one as an argument or on standard input")
    return typed if typed.strip() else piped
