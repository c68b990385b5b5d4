from tenon.testing import Harness, call


def test_deploy():
    replies = [call("count_lines", path="a.txt"), "It has two."]
    with Harness("deploy.py", replies=replies, answers=["prod"], files={"a.txt": "1\n2\n"}) as tenon:
        tenon.prompt("/deploy")
        assert tenon.ui.notices == ["Deployed to prod"]
        assert tenon.prompt("How long is a.txt?").text == "It has two."
        assert {"role": "user", "content": "Keep it short."} in tenon.model.requests[0]["messages"]
