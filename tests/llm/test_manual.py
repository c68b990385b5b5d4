"""The examples in docs/models.md and docs/providers.md."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tenon import Stop, Thinking, ThinkingDelta, ToolCall
from tenon.core.settings_file import load_settings
from tenon.llm.directory.providers import BUILT_IN
from tenon.llm.models import Models
from tenon.testing import Harness

DOCS = Path(__file__).parents[2] / "docs"
PAGES = (DOCS / "models.md").read_text("utf-8") + (DOCS / "providers.md").read_text("utf-8")


def example(language, word=""):
    return next(code for code in re.findall(f"```{language}\n(.*?)```", PAGES, re.DOTALL) if word in code)


async def test_the_settings_example(home, project):
    (home / "settings.toml").write_text(example("toml"))
    models = Models(load_settings(project, False, {}))
    model = await models.open()
    assert (model.name, model.context_window, model.prices[0].output) == ("work/big", 200_000, 15)
    assert models.providers["qwen"].key_env == "DASHSCOPE_API_KEY"


def test_the_extension_example(run_tenon, tmp_path):
    (tmp_path / "parrot.py").write_text(example("python"))
    result = run_tenon("-e", tmp_path / "parrot.py", "--model", "parrot", "-p", "Hello", bare=True)
    assert (result.stdout, result.returncode) == ("You said: Hello\n", 0)


def test_the_sign_in_and_routing_examples(model, monkeypatch):
    opened = []
    monkeypatch.setattr("tenon.llm.signin.loopback._open_browser", opened.append)
    monkeypatch.setenv("BROWSER", "unused")
    signing_in, routing = {}, {}
    exec(example("python", "login"), signing_in)
    exec(example("python", "route"), routing)

    def paste(*question):
        query = dict(parse_qsl(urlsplit(opened[0]).query))
        return f"{query['redirect_uri']}?code=granted&state={query['state']}"

    model.add("Hi")
    providers = {"work": {"base_url": model.url}}
    with Harness(signing_in["setup"], routing["setup"], answers=[paste], providers=providers) as tenon:
        for text in "/login work", "/model auto", "Hello":
            assert not tenon.prompt(text).error
    assert (model.requests[0]["model"], model.headers[0]["authorization"]) == ("big", "Bearer granted")


def test_every_provider_and_key_is_listed():
    for name, provider in BUILT_IN.items():
        assert all(f"`{word}`" in PAGES for word in (name, *provider.key_variables))


def test_a_stream_has_its_key_gets_its_signed_thinking_back_and_can_be_cut_off():
    sent = []

    def setup(ctx):
        async def stream(model, request):
            sent.append(request.messages)
            if len(sent) == 1:
                yield ThinkingDelta("first")
                yield Thinking("", replay={"signature": "1"})
                yield Thinking("second", replay={"signature": "2"})
                yield ToolCall("a", "ls")
            else:
                yield f"With {await ctx.models.key(model.provider)}"
                yield Stop("refusal")

        ctx.register_provider("own", stream=stream, get_key=lambda: "k", default_model="one")

    with Harness(setup, model="own", base_url=None) as tenon:
        tenon.prompt("go")
        last = [each for each in tenon.agent.session.context() if each.role == "assistant"][-1]
    assert sent[1][-2].content[:2] == [
        Thinking("first", {"signature": "1"}),
        Thinking("second", {"signature": "2"}),
    ]
    assert (last.text, last.stop_reason) == ("With k", "refusal")
