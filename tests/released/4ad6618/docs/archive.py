def setup(ctx):
    @ctx.register_command("/archive", args="<file>")
    async def archive(cmd, path):
        transaction = cmd.workspace.transaction()
        await transaction.move(path, f"archive/{path}")
        index = await transaction.read("archive/INDEX") or ""
        await transaction.write("archive/INDEX", f"{index}{path}\n")
        await transaction.commit()
