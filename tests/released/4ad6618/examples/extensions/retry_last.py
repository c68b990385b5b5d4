"""/again asks your last question afresh, files rewound. /again fork does so in a copy of the session."""

from tenon import ExtensionContext, TenonError, UserMessage


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_command("/again", args="[fork]", description="Try the last request again")
    async def again(cmd, args):
        await cmd.wait_for_idle()
        asked = [e.id for e in cmd.session.branch() if isinstance(getattr(e, "message", None), UserMessage)]
        if not asked:
            raise TenonError("Nothing has been asked yet")
        move = cmd.fork(asked[-1]) if args == "fork" else cmd.navigate_tree(asked[-1], rewind_files=True)
        if moved := await move:
            cmd.send_user_message(moved.editor_text)
