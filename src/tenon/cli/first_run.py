"""The first interactive run: confirm the provider that a key points to, or help to choose a model."""

import asyncio
import tomllib
from collections.abc import Sequence
from getpass import getpass

from msgspec.json import encode

from tenon.core.errors import TenonError
from tenon.core.paths import tenon_home, write_private
from tenon.core.settings import Settings
from tenon.core.text import harmless
from tenon.llm.directory.keys import key_variable, store_key
from tenon.llm.directory.provider_registry import SETUP_CHOICES
from tenon.llm.directory.providers import BUILT_IN, LOCAL, LOCAL_MODELS
from tenon.llm.llama import llama_program, source_options
from tenon.llm.model_errors import NoModel
from tenon.llm.models import Models
from tenon.llm.transport.network import Address


def ensure_model(settings: Settings) -> Settings:
    """Ask for a model if `settings` names none, and keep the answer for later runs."""
    if settings.model or settings.base_url:
        return settings
    try:
        settings.model = _confirm_default(Models(settings)) or _guide(settings)
    except EOFError:
        raise NoModel(SETUP_CHOICES) from None
    _remember(settings.model)
    return settings


def _confirm_default(models: Models) -> str | None:
    """A key may be there for another program, so the user's code goes nowhere unasked."""
    for name in models.defaults():
        variable = key_variable(models.providers[name.partition("/")[0]])
        found = f"Found {variable}. " if variable else ""
        while (answer := input(harmless(f"{found}Use {name}? [Y/n] ")).strip().lower()) not in ("n", "no"):
            if answer in ("", "y", "yes"):
                return name
    return None


def _guide(settings: Settings) -> str:
    ways = ["Paste a provider's key", "Use a server that runs on this machine", "Run a local model"]
    while True:
        way = _choose("Tenon needs a model.", ways)
        try:
            return _paste_key() if way == 0 else _use_server(settings) if way == 1 else _run_locally()
        except TenonError as error:
            print(harmless(str(error)))


def _choose(title: str, options: Sequence[str]) -> int:
    print(f"\n{title}")
    for number, option in enumerate(options, 1):
        print(f"  {number}. {harmless(option)}")
    answers = {option.lower(): index for index, option in enumerate(options)}
    answers |= {str(index + 1): index for index in range(len(options))}
    while (answer := input(f"Choose 1-{len(options)} [1]: ").strip().lower() or "1") not in answers:
        pass
    return answers[answer]


def _paste_key() -> str:
    names = [name for name, provider in BUILT_IN.items() if provider.key_env and provider.default_model]
    name = names[_choose("Whose key?", names)]
    path = store_key(name, getpass(f"Key for {name} (not shown): "))
    print(f"Saved in {path}, which only you can read.")
    return f"{name}/{BUILT_IN[name].default_model}"


def _use_server(settings: Settings) -> str:
    names = asyncio.run(_served_models(Models(settings)))
    if not names:
        raise TenonError(
            "No Ollama, llama.cpp, LM Studio or vLLM server answers on its usual port. Start one and choose "
            "again, or run: tenon --base-url URL --model NAME"
        )
    return names[_choose("Which model?", names)]


async def _served_models(models: Models) -> list[str]:
    try:
        offered = await models.available()
    finally:
        await models.aclose()
    return [model.name for model in offered if model.base_url and Address.parse(model.base_url).is_local]


def _run_locally() -> str:
    llama_program()
    options = [*(f"{name} ({note})" for name, note in LOCAL_MODELS.items()), "Another"]
    index = _choose("Which model? It is downloaded from Hugging Face once.", options)
    if index < len(LOCAL_MODELS):
        return f"{LOCAL}/{list(LOCAL_MODELS)[index]}"
    _, source = source_options(input("A GGUF file, or a Hugging Face repository: ").strip().strip("'\""))
    return f"{LOCAL}/{source}"


def _remember(model: str) -> None:
    """A key put first in a TOML file is at its top level, whatever follows; the rest stays as it is."""
    path = (tenon_home() / "settings.toml").resolve()
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        text = f"model = {encode(model).decode()}" + ("\r\n" if "\r\n" in text else "\n") + text
        tomllib.loads(text)
        write_private(path, text.encode())
    except (OSError, ValueError) as error:
        print(f"Using {harmless(model)} for now. It could not be saved in {path}: {error}")
    else:
        print(f"Using {harmless(model)}. Change it with /model, or for good in {path}.")
