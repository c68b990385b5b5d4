"""The user's own `!command`."""

from collections.abc import Callable

from tenon.core.messages import CustomMessage
from tenon.events.requests import UserBashEvent
from tenon.intents.conversation import Conversation
from tenon.workspace.shell.shell import ShellResult


async def run_user_shell(
    conversation: Conversation,
    command: str,
    exclude_from_context: bool,
    on_output: Callable[[str], None] | None,
) -> ShellResult:
    workspace = conversation.workspace
    event = await conversation.events.emit(UserBashEvent(command, str(workspace.cwd), exclude_from_context))
    if event.output is None:
        result = await workspace.shell.run_for_user(event.command, on_output)
    else:
        result = ShellResult(event.output, event.exit_code)
    if not exclude_from_context:
        text = f"I ran `{command}` in the shell (exit code {result.exit_code}):\n{result.output}"
        details = {"command": command, "exit_code": result.exit_code}
        await conversation.record_aside(
            CustomMessage("bash", conversation.models.redact(text), details=details)
        )
    return result
