"""The first interactive run: confirm the provider that a key points to, or help to choose a model."""

import asyncio
import re
import select
import sys
import tomllib
from collections.abc import Iterable, Sequence
from getpass import getpass

from msgspec.json import encode

from tenon.core.errors import TenonError
from tenon.core.paths import tenon_home, write_private
from tenon.core.provider import Provider
from tenon.core.settings import Settings
from tenon.core.text import harmless
from tenon.llm.directory.api_keys import account_of, key_variable, sign_in, store_key
from tenon.llm.directory.provider_registry import SETUP_CHOICES
from tenon.llm.directory.providers import BUILT_IN, LOCAL, LOCAL_MODELS, is_redirected
from tenon.llm.directory.servers import is_nearby
from tenon.llm.llama import llama_program, source_options
from tenon.llm.model_errors import NoModel
from tenon.llm.models import Models
from tenon.llm.transport.network import Address

_LONGEST_MENU = 30


def ensure_model(settings: Settings) -> Settings:
    """Ask for a model if `settings` names none, and keep the answer for later runs."""
    if settings.model or settings.base_url:
        return settings
    known = set(settings.providers)
    try:
        settings.model = _confirm_default(Models(settings)) or guide(settings)
    except EOFError:
        raise NoModel(SETUP_CHOICES) from None
    owner = settings.model.partition("/")[0]
    _remember(settings.model, None if owner in known else settings.providers.get(owner))
    return settings


def _confirm_default(models: Models) -> str | None:
    """A key may be there for another program, so the user's code goes nowhere unasked."""
    for name in models.defaults():
        owner = name.partition("/")[0]
        provider = models.providers[owner]
        variable = key_variable(provider)
        place = f" at {Address.parse(provider.base_url).origin}" if is_redirected(owner, provider) else ""
        found = f"Found {variable}. " if variable else ""
        while (answer := input(harmless(f"{found}Use {name}{place}? [Y/n] ")).strip().lower()) not in (
            "n",
            "no",
        ):
            if answer in ("", "y", "yes"):
                return name
    return None


def guide(settings: Settings) -> str:
    ways = {
        "Paste a provider's key": _paste_key,
        "Use a server that runs on this machine": _use_server,
        "Run a local model": _run_locally,
        "Enter a URL": _enter_url,
        "Continue with ChatGPT": _continue_with_chatgpt,
    }
    while True:
        way = list(ways.values())[_choose("Tenon needs a model.", list(ways))]
        try:
            return way(settings)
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


def _paste_key(settings: Settings) -> str:
    names = [name for name, provider in BUILT_IN.items() if provider.key_env and provider.default_model]
    name = names[_choose("Whose key?", names)]
    account = account_of(name, Models(settings).providers[name])
    path = store_key(account, getpass(f"Key for {account} (not shown): "))
    print(f"Saved in {path}, which only you can read.")
    return f"{name}/{BUILT_IN[name].default_model}"


def _use_server(settings: Settings) -> str:
    nearby = [name for name, provider in Models(settings).providers.items() if is_nearby(name, provider)]
    names = asyncio.run(_offered(settings, nearby))
    if not names:
        raise TenonError(
            "No Ollama, llama.cpp, LM Studio or vLLM server answers on its usual port. Start one and choose "
            "again, or enter its URL."
        )
    return names[_choose("Which model?", names)]


async def _offered(settings: Settings, providers: Iterable[str]) -> list[str]:
    models = Models(settings)
    try:
        return [model.name for model in await models.available(only=providers)]
    finally:
        await models.aclose()


def _enter_url(settings: Settings) -> str:
    """The server becomes a provider that is named after its address."""
    url = input("The base URL, such as http://localhost:8080/v1: ").strip().strip("'\"")
    name = re.sub(r"[^a-z0-9]+", "-", Address.parse(url).authority.lower()).strip("-")
    name += "-server" if name in BUILT_IN else ""
    if key := getpass("Its key, if it needs one (not shown): ").strip():
        print(f"Saved in {store_key(name, key)}, which only you can read.")
    settings.providers = {name: Provider(base_url=url)} | settings.providers
    names = asyncio.run(_offered(settings, [name]))
    if 0 < len(names) <= _LONGEST_MENU:
        return names[_choose("Which model?", names)]
    if not names:
        print("That server lists no models. Is it running, and are the URL and the key right?")
    if model_id := input("The model's id, or nothing to choose again: ").strip():
        return f"{name}/{model_id}"
    raise TenonError("No model was chosen.")


class _PlainPrompts:
    """Stands in for the terminal's UI, which is not open yet."""

    def notify(self, message: str) -> None:
        print(harmless(message))

    def write_escape(self, sequence: str) -> None:
        if sys.stdout.isatty():
            print(sequence, end="")

    async def input(self, title: str) -> str:
        print(f"\n{title}: ", end="", flush=True)
        try:
            while not _has_input():  # a blocked read could not be called off when the browser answers
                await asyncio.sleep(0.1)
        except asyncio.CancelledError:
            print()
            raise
        return input()


def _has_input() -> bool:
    if not sys.stdin.isatty():
        return True
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit()
    return bool(select.select([sys.stdin], [], [], 0)[0])


def _continue_with_chatgpt(settings: Settings) -> str:
    path = asyncio.run(sign_in("chatgpt", BUILT_IN["chatgpt"], _PlainPrompts()))
    print(f"Signed in. The tokens are in {path}, which only you can read.")
    return asyncio.run(_offered(settings, ["chatgpt"]))[0]


def _run_locally(settings: Settings) -> str:
    llama_program()
    options = [*(f"{name} ({note})" for name, note in LOCAL_MODELS.items()), "Another"]
    index = _choose("Which model? It is downloaded from Hugging Face once.", options)
    if index < len(LOCAL_MODELS):
        return f"{LOCAL}/{list(LOCAL_MODELS)[index]}"
    _, source = source_options(input("A GGUF file, or a Hugging Face repository: ").strip().strip("'\""))
    return f"{LOCAL}/{source}"


def _remember(model: str, new_provider: Provider | None) -> None:
    """A key put first in a TOML file is at its top level, whatever follows; the rest stays as it is."""
    path = (tenon_home() / "settings.toml").resolve()
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        ending = "\r\n" if "\r\n" in text else "\n"
        text = f"model = {encode(model).decode()}{ending}{text}"
        if new_provider:
            table = f"[providers.{model.partition('/')[0]}]"
            text += ending.join(["", table, f"base_url = {encode(new_provider.base_url).decode()}", ""])
        tomllib.loads(text)
        write_private(path, text.encode())
    except (OSError, ValueError) as error:
        print(f"Using {harmless(model)} for now. It could not be saved in {path}: {error}")
    else:
        print(f"Using {harmless(model)}. Change it with /model, or for good in {path}.")
