"""Checking a request's work: by `--verify CMD`, or else, where nobody is watching, by the model itself."""

import msgspec

from tenon import ExtensionContext, TenonError
from tenon.events import BeforeAgentEndEvent, BeforeAgentStartEvent, ToolExecutionEndEvent

SHOWN_LINES = 20
OUTPUT_CHARS = 8_000
CHANGES_NOTHING = ("ask", "plan")
UNATTENDED = ("print", "json")
REQUEST_CHARS = 4_000
RECHECK = (
    "You changed files and have not checked them. Run the project's tests or a quick check, if there is "
    "one, and see that every part of the request is met. Change only what is wrong. Then give your final "
    "reply again, in full. The request was:\n\n"
)


class VerifyOptions(msgspec.Struct):
    """`[extensions.verify]` in settings."""

    recheck: bool = True
    retries: int = 3
    timeout: float = 1_800  # seconds


def setup(ctx: ExtensionContext) -> None:
    ctx.register_flag("verify", type=str, description="finish only when this shell command passes")
    _ask_for_a_check(ctx)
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


def _ask_for_a_check(ctx: ExtensionContext) -> None:
    """Send the model back, once, if it ran no command after its last edit."""
    request: str | None = None  # None once it has been sent back
    is_unchecked = False

    @ctx.on("before_agent_start")
    def begin(event: BeforeAgentStartEvent) -> None:
        nonlocal request, is_unchecked
        if event.agent == "main":
            request = event.prompt[:REQUEST_CHARS]
            is_unchecked = False

    @ctx.on("after_edit")
    def note_edit() -> None:
        nonlocal is_unchecked
        is_unchecked = True

    @ctx.on("tool_execution_end")
    def note_command(event: ToolExecutionEndEvent) -> None:
        nonlocal is_unchecked
        is_unchecked &= event.tool_name not in ("bash", "job", "delegate")

    @ctx.on("before_agent_end")
    async def send_back(event: BeforeAgentEndEvent) -> None:
        nonlocal request
        is_an_agents_answer = event.intent == "agent" and not event.message.tool_calls
        if request is not None and is_unchecked and is_an_agents_answer and await _should_recheck(ctx):
            event.optional_feedback = RECHECK + request
            request = None


async def _should_recheck(ctx: ExtensionContext) -> bool:
    """Not for a small model, which takes the question for a complaint and may undo good work."""
    has_a_command = ctx.flag_values["verify"] or ctx.config.get("command")
    is_wanted = ctx.ui.mode in UNATTENDED and ctx.config.get("recheck", True) and not has_a_command
    if not is_wanted or (ctx.model and ctx.model.is_small) or "bash" not in ctx.get_active_tools():
        return False
    rules = ctx.settings.permissions
    is_allowed = ctx.settings.yes or any(rule.startswith("bash") for rule in rules.allow)
    is_allowed = is_allowed or await ctx.workspace.shell.sandbox_obstacle() is None
    return is_allowed and not {"bash", "bash:*"}.intersection(rules.deny)
