"""`/init`: have the model write the project's AGENTS.md."""

from tenon import ExtensionContext

REQUEST = """\
{task} It is read at the start of every request, so keep it under 60 lines, and to what a newcomer could \
not tell from one file: the commands to build, test (all, and one) and lint; how the code is laid out; \
conventions and traps. Take them from the README, the manifests, CI, other agents' instruction files and \
the code. Write nothing that you have not seen there."""
WRITE = "Study this project and write `{path}`, for coding agents."
IMPROVE = "Study this project and improve `{path}`, keeping what is still true in it."


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_command("/init", args="[wishes]")
    def init(cmd: ExtensionContext, args: str) -> None:
        """Write or improve this project's AGENTS.md"""
        path = cmd.workspace.root / "AGENTS.md"
        task = (IMPROVE if path.exists() else WRITE).format(path=cmd.workspace.name(path))
        request = f"{REQUEST.format(task=task)}\n\n{args}".strip()
        cmd.send_user_message(request, intent="plan" if cmd.intent == "plan" else "agent")
