"""After a request, give each file that it created a final newline and no trailing spaces."""

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    created = set()

    @ctx.on("after_edit")
    def note(event):
        if event.action == "create":
            created.add(ctx.workspace.root / event.path)

    @ctx.on("before_agent_end")  # still within the request, so one /undo takes back both changes
    async def trim():
        while created:
            if (path := created.pop()).is_file():
                text = (await ctx.workspace.read(str(path))).text
                await ctx.write_file(
                    str(path), "".join(f"{line.rstrip()}\n" for line in text.rstrip().split("\n"))
                )
