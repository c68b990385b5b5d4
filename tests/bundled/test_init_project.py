from tenon.testing import Harness, call


def test_init_writes_agents_md_and_later_requests_follow_it():
    replies = [
        call("write", path="AGENTS.md", content="Test with `make check`.\n"),
        "Written",
        "Fine as it is",
    ]
    with Harness(replies=replies) as tenon:
        assert [edit.path for edit in tenon.prompt("/init mention make").edits] == ["AGENTS.md"]
        assert "mention make" in tenon.model.requests[0]["messages"][-1]["content"]
        tenon.prompt("/init")
        assert "improve `AGENTS.md`" in tenon.model.requests[2]["messages"][-1]["content"]
