from tenon.testing.model import call


async def test_undo_and_redo_change_the_files_and_tell_the_model(start_agent, project, model):
    agent = await start_agent(call("write", path="a.py", content="x = 1\n"), "Written.", "Noted.")
    await agent.prompt("Write a.py")
    assert (await agent.prompt("/undo")).text == "Removed a.py"
    assert not (project / "a.py").exists()
    await agent.prompt("What happened?")
    assert "The user undid" in str(model.requests[-1]["messages"])
    assert (await agent.prompt("/redo")).text == "Restored a.py"
    assert (project / "a.py").read_text() == "x = 1\n"


async def test_undo_stays_in_its_session(start_agent, project):
    first = await start_agent(call("write", path="a.py", content="x = 1\n"), "Written.")
    await first.prompt("Write a.py")
    result = await (await start_agent()).prompt("/undo")
    assert result.error == "Nothing to undo."
    assert (project / "a.py").exists()


async def test_a_commands_change_is_a_step_of_the_session(start_agent, project, tmp_path):
    (tmp_path / "note.py").write_text(
        "def setup(ctx):\n"
        "    @ctx.register_command('note')\n"
        "    async def note(cmd):\n"
        "        await cmd.write_file('note.txt', 'x')\n"
    )
    agent = await start_agent(extensions=[tmp_path / "note.py"])
    await agent.prompt("/note")
    assert (await agent.prompt("/undo")).text == "Removed note.txt"
