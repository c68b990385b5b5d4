import pytest

from tenon.core.messages import Usage
from tenon.testing import Harness, Reply


@pytest.fixture
def two_models(model):
    specs = {"small": {"context_window": 9000}, "large": {"context_window": 90_000, "price": {"input": 2}}}
    return {
        "model": "mine/small",
        "base_url": None,
        "providers": {"mine": {"base_url": model.url, "models": specs}},
    }


@pytest.fixture(autouse=True)
def no_local_servers(monkeypatch):
    """Whatever runs on this machine's usual ports is none of a test's business."""
    from tenon.llm.directory.providers import BUILT_IN, LOCAL_SERVERS

    for name in LOCAL_SERVERS:
        monkeypatch.delitem(BUILT_IN, name)


def test_a_model_is_chosen_by_name_by_part_of_it_or_from_a_list(model, two_models):
    model.add("a", "b", "c")
    with Harness(
        answers=[lambda rows: next(row for row in rows if "mine/large" in row)], **two_models
    ) as tenon:
        for command in "/model LAR", "/model mine/unlisted", "/model":
            tenon.prompt(command)
            tenon.prompt("Hello")
        assert "PROVIDER/nonsense" in tenon.prompt("/model nonsense").error
    assert [request["model"] for request in model.requests] == ["large", "unlisted", "large"]


def test_at_an_endpoint_any_name_is_taken():
    with Harness(replies=["a"]) as tenon:
        assert tenon.prompt("/model script").text == "Model: custom/script"
        tenon.prompt("Hello")
        assert tenon.model.requests[0]["model"] == "script"


def test_the_thinking_level_is_set_and_unset():
    with Harness(replies=["a", "b"], answers=["default"]) as tenon:
        for command in "/thinking HIGH", "/thinking":
            tenon.prompt(command)
            tenon.prompt("Hello")
        assert [request.get("reasoning_effort") for request in tenon.model.requests] == ["high", None]
        assert "Did you mean 'medium'" in tenon.prompt("/thinking medum").error


def test_cost_is_shown_or_called_unknown(model, two_models):
    model.add(Reply("a", usage=Usage(1000, 5)), Reply("b", usage=Usage(2000, 5, 1000)))
    with Harness(**two_models) as tenon:
        tenon.prompt("Hello")
        assert "unknown" in tenon.prompt("/cost").text
        tenon.prompt("/model large")
        tenon.prompt("Hello")
        shown = tenon.prompt("/cost").text
    assert "3,000 in, 10 out, 1,000 read" in shown and "$0.0060" in shown


def test_login_stores_a_key_that_reaches_the_provider_and_nothing_else(model, two_models):
    model.add("a")
    with Harness(answers=["mine", "sk-0123456789"], **two_models) as tenon:
        assert "Saved" in tenon.prompt("/login").text
        tenon.prompt("Hello")
        assert "stays out of your history" in tenon.prompt("/login mine sk-0123456789").error
        assert "sk-0123" not in tenon.agent.session.path.read_text()
    assert model.headers[0]["authorization"] == "Bearer sk-0123456789"
