import io
import tomllib

import pytest
from msgspec.structs import replace

from tenon.cli.first_run import ensure_model
from tenon.cli.list_models import list_models
from tenon.core.errors import TenonError
from tenon.core.settings import Settings
from tenon.llm.directory.providers import BUILT_IN, LOCAL_SERVERS
from tenon.llm.model_errors import NoModel
from tenon.llm.models import Models


@pytest.fixture(autouse=True)
def local_servers(monkeypatch, model):
    """Only the scripted one is asked."""
    monkeypatch.setitem(BUILT_IN, "vllm", replace(BUILT_IN["vllm"], base_url=model.url))
    for name in set(LOCAL_SERVERS) - {"vllm"}:
        monkeypatch.delitem(BUILT_IN, name)


@pytest.fixture
def answer(monkeypatch):
    def run(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        monkeypatch.setattr("tenon.cli.first_run.getpass", input)
        return ensure_model(Settings()).model

    return run


def test_a_key_in_the_environment_is_confirmed_and_the_choice_kept(answer, monkeypatch, home, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "a")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "b")
    (home / "dotfile").write_bytes(b"\xef\xbb\xbf# Mine\r\n[compaction]\r\nauto = false\r\n")
    (home / "settings.toml").symlink_to("dotfile")
    chosen = answer("what?", "N", "")
    assert chosen.startswith("deepseek/") and "Found OPENAI_API_KEY" in capsys.readouterr().out
    saved = (home / "dotfile").read_bytes()
    assert tomllib.loads(saved.decode()) == {"model": chosen, "compaction": {"auto": False}}
    assert b'"\r\n# Mine\r\n' in saved


def test_a_pasted_key_is_stored_for_its_owner_only(answer, home):
    assert answer("1", "kimi", "not a key", "1", "kimi", "sk-0123456789").startswith("kimi/")
    [stored] = (home / "keys").iterdir()
    assert stored.read_text() == "sk-0123456789\n" and stored.stat().st_mode & 0o077 == 0
    assert "sk-" not in (home / "settings.toml").read_text()


def test_a_running_server_offers_its_models(answer, model):
    model.pages["/v1/models"] = {"data": [{"id": "a"}, {"id": "b"}]}
    assert answer("9", "2", "2") == "vllm/b"


def test_a_url_becomes_a_provider_that_later_runs_use(answer, model, run_tenon, home):
    model.pages["/v1/models"] = {"data": [{"id": "a"}, {"id": "b"}]}
    model.add("Hi")
    answer("Enter a URL", "not one", "4", model.url, "sk-0123456789", "2")
    assert run_tenon("-p", "Hello", bare=True).stdout == "Hi\n"
    assert (model.requests[0]["model"], model.headers[0]["authorization"]) == ("b", "Bearer sk-0123456789")
    assert "sk-" not in (home / "settings.toml").read_text()


def test_a_local_file_is_kept_by_its_absolute_path(answer, monkeypatch, tmp_path):
    for name in "llama-server", "my.gguf":
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert answer("3", "another", "my.gguf") == f"local/{tmp_path}/my.gguf"


def test_a_dead_end_leads_back_to_the_choices_and_nothing_is_saved(answer, monkeypatch, home, capsys):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(NoModel):
        answer("2", "3")
    shown = capsys.readouterr().out
    assert "No Ollama" in shown and "install llama.cpp" in shown and not (home / "settings.toml").exists()


def test_headless_with_nothing_set_up_prints_the_choices(run_tenon):
    result = run_tenon("-p", "Hello", bare=True)
    assert result.returncode == 1 and "ANTHROPIC_API_KEY" in result.stderr and "local/" in result.stderr


async def test_listing_shows_what_is_ready_or_else_what_needs_a_key(monkeypatch, model, capsys):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "a")
    monkeypatch.setitem(BUILT_IN, "deepseek", replace(BUILT_IN["deepseek"], base_url=f"{model.url}/silent"))
    model.pages["/v1/models"] = {"data": [{"id": "mine\x1b[2J", "max_model_len": 32_000}]}
    models = Models(Settings())
    await list_models(models, "")
    rows = capsys.readouterr().out.splitlines()
    assert {row.split("/")[0] for row in rows} == {"deepseek", "vllm"}
    assert "$" in rows[0] and rows[-1].split() == ["vllm/mine\\x1b[2J", "32k", "free"]
    await list_models(models, "CLAUDE sonnet")
    shown = capsys.readouterr()
    assert (
        "anthropic/claude-sonnet" in shown.out
        and "gemini/" not in shown.out
        and "need their provider's key" in shown.err
    )
    with pytest.raises(TenonError, match="No model matches"):
        await list_models(models, "nonsense")
    await models.aclose()
