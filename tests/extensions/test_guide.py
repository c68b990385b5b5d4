import re

from tenon.extensions.resources import GUIDE
from tenon.testing import Harness, call

TEXT = GUIDE.read_text("utf-8")
BLOCKS = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)


def setup_with(words):
    [block] = [block for block in BLOCKS if words in block]
    exec(block, names := {})
    return names["setup"]


def test_its_extension_passes_its_test(tmp_path, monkeypatch):
    extension, test = BLOCKS[:2]
    (tmp_path / "deploy.py").write_text(extension)
    monkeypatch.chdir(tmp_path)
    exec(test, names := {})
    names["test_deploy"]()


def test_its_wrapper_and_its_final_tool():
    replies = [call("read", path="a.txt"), call("give_score", score=9)]
    with Harness(setup_with("logged_read"), replies=replies, files={"a.txt": "apple\n"}) as tenon:
        assert tenon.prompt("Grade it").output == {"score": 9}
        assert "apple" in tenon.model.requests[1]["messages"][-1]["content"]
        assert tenon.agent.session.custom("reads") == ["a.txt"]


def test_its_background_child_and_its_bookmark():
    with Harness(setup_with("investigate"), setup_with("/bookmark"), replies=["It is 4.", "Noted."]) as tenon:
        assert tenon.prompt("/research 2+2", wait_for_background=True).text == "Noted."
        tenon.prompt("/bookmark sums")
        assert list(tenon.agent.session.labels.values()) == ["sums"]


def test_its_intent():
    with Harness(setup_with("class Audit"), replies=["Clean."]) as tenon:
        tenon.prompt("Audit the login")
        offered = {tool["function"]["name"] for tool in tenon.model.requests[0]["tools"]}
        assert "read" in offered and "write" not in offered


async def test_the_model_is_pointed_to_it_and_may_read_it(start_agent, model):
    def follow_pointer(request):
        return call("read", path=re.search(r"\S+guide\.md", request["messages"][0]["content"])[0])

    result = await (await start_agent(follow_pointer, "ok")).prompt("Write me an extension")
    assert result.stop_reason == "done"
    assert "register_tool" in model.requests[1]["messages"][-1]["content"]
