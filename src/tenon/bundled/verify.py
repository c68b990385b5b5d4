"""`--verify CMD`: a request is done only when the command passes."""

from tenon import ExtensionContext
from tenon.events import BeforeAgentEndEvent

RETRIES, TIMEOUT_SECONDS = 3, 1_800
OUTPUT_CHARS = 8_000
CHANGES_NOTHING = ("ask", "plan")


def setup(ctx: ExtensionContext) -> None:
    ctx.register_flag("verify", type=str, description="finish only when this shell command passes")
    failures = 0

    @ctx.on("agent_start")
    def reset() -> None:
        nonlocal failures
        failures = 0

    @ctx.on("before_agent_end", guard=True)
    async def verify(event: BeforeAgentEndEvent) -> None:
        nonlocal failures
        command = ctx.flag_values["verify"] or ctx.config.get("command")
        if not command or event.intent in CHANGES_NOTHING:
            return
        event.error = f"`{command}` could not be run."  # stands if anything below raises
        ctx.ui.notify(f"Verifying: {command}")
        result = await ctx.exec(command, timeout=ctx.config.get("timeout", TIMEOUT_SECONDS), for_model=True)
        how = "timed out" if result.timed_out else f"failed with exit code {result.exit_code}"
        failures += result.exit_code != 0
        if failures > ctx.config.get("retries", RETRIES) and result.exit_code != 0:
            event.error = f"Verification gave up after {failures} tries: `{command}` {how}."
            return
        event.error = ""
        if result.exit_code != 0:
            output = ctx.models.redact(result.output[-OUTPUT_CHARS:])
            event.feedback = f"You are not done: `{command}` {how}. Fix the cause.\n\n{output}"
