from tenon.testing.scripted_model import call


async def test_a_request_reads_edits_and_answers(start_agent, project):
    (project / "a.py").write_text("x = 1\n")
    agent = await start_agent(
        call("read", path="a.py"), call("edit", path="a.py", edits=[{"old": "1", "new": "2"}]), "Done."
    )
    result = await agent.prompt("Make it two")
    assert (result.text, result.stop_reason, result.error) == ("Done.", "done", None)
    assert [edit.path for edit in result.edits] == ["a.py"]
    assert (project / "a.py").read_text() == "x = 2\n"
