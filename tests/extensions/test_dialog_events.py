import asyncio

from tenon.testing import Harness, call


def test_they_surround_each_dialog_but_not_a_handlers_own():
    heard = []

    def listening(ctx):
        @ctx.on("ui_prompt_start")
        async def start(event):
            heard.append(("start", event.kind, event.title))
            await ctx.ui.confirm("Nested")

        ctx.on("ui_prompt_end", lambda event: heard.append(("end", event.kind, event.title)))

        @ctx.register_tool
        def name() -> str:
            """Asks from a thread."""
            return asyncio.run(ctx.ui.input("Name?"))

    replies = [call("name"), call("write", path="a", content="x"), "Over"]
    with Harness(listening, replies=replies, answers=[True, "Ada", True, True], confirm_edits=True) as tenon:
        tenon.prompt("go")
    assert heard[:2] == [("start", "input", "Name?"), ("end", "input", "Name?")]
    assert [each[:2] for each in heard[2:]] == [("start", "approve"), ("end", "approve")]
