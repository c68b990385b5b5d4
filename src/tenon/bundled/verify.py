"""`--verify CMD`: a request is done only when the command passes."""

import msgspec

from tenon import ExtensionContext, TenonError
from tenon.events import BeforeAgentEndEvent

SHOWN_LINES = 20
OUTPUT_CHARS = 8_000
CHANGES_NOTHING = ("ask", "plan")


class VerifyOptions(msgspec.Struct):
    """`[extensions.verify]` in settings."""

    retries: int = 3
    timeout: float = 1_800  # seconds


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
        try:
            options = msgspec.convert(ctx.config, VerifyOptions)
        except msgspec.ValidationError as error:
            raise TenonError(f"[extensions.verify] in settings: {error}") from None
        ctx.ui.notify(f"Verifying: {command}")
        result = await ctx.exec(command, timeout=options.timeout, for_model=True)
        event.error = ""
        if result.exit_code == 0:
            ctx.ui.notify(f"Verified: `{command}` passed.")
            return
        failures += 1
        how = "timed out" if result.timed_out else f"failed with exit code {result.exit_code}"
        output = ctx.models.redact(result.output)[-OUTPUT_CHARS:]
        if failures > options.retries:
            ending = "".join(f"\n  {line}" for line in output.splitlines()[-SHOWN_LINES:])
            ctx.ui.notify(f"Not verified: `{command}` {how}.{ending}")
            event.error = f"Verification gave up after {failures} tries: `{command}` {how}."
        else:
            ctx.ui.notify(f"Not verified: `{command}` {how}. The model is told to fix it.")
            event.feedback = f"You are not done: `{command}` {how}. Fix the cause.\n\n{output}"
