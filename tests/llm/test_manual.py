"""The examples in docs/models.md."""

import re
from pathlib import Path

from tenon.core.settings_file import load_settings
from tenon.llm.directory.providers import BUILT_IN
from tenon.llm.models import Models

PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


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


def test_every_provider_and_key_is_listed():
    for name, provider in BUILT_IN.items():
        assert all(f"`{word}`" in PAGE for word in (name, *provider.key_variables))
