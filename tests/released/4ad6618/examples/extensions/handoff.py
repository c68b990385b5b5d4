"""/handoff GOAL carries on in a new session, with a briefing in place of the history. /back returns."""

from tenon import ExtensionContext, TenonError, UserMessage


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_command("/handoff", args="<goal>", description="Carry on in a fresh session")
    async def handoff(cmd, goal):
        await cmd.wait_for_idle()
        question = UserMessage(f"Brief a colleague who has seen none of this and must now: {goal}")
        briefing = await cmd.complete([*cmd.session.context(), question])
        previous = cmd.session.id
        if await cmd.new_session():
            cmd.append_entry("handed off from", previous)
            cmd.send_message(briefing.text)
            cmd.send_user_message(goal)

    @ctx.register_command("/back", description="Return to the session before the handoff")
    async def back(cmd):
        if not (origins := cmd.get_entries("handed off from")):
            raise TenonError("This session did not come from a handoff")
        await cmd.switch_session(origins[-1])
