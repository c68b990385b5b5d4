"""/model, /thinking, /cost, /login and /logout."""

from typing import cast, get_args

from tenon.core.errors import UsageError
from tenon.core.provider import ThinkingLevel
from tenon.core.spelling import did_you_mean
from tenon.extensions.context import ExtensionContext
from tenon.llm.directory.api_keys import account_of, key_variable, sign_in, sign_out, store_key
from tenon.llm.directory.offer import matching, table
from tenon.llm.model import Model

LEVELS = ["default", *get_args(ThinkingLevel)]


def setup(ctx: ExtensionContext) -> None:
    ctx.register_command("/model", choose_model, args="[name]")
    ctx.register_command(
        "/thinking", choose_thinking, args="[level]", complete=lambda text: _starting(LEVELS, text)
    )
    ctx.register_command("/cost", show_cost)
    for name, run in ("/login", log_in), ("/logout", log_out):
        ctx.register_command(name, run, args="[provider]", complete=lambda text: _starting(_hosts(ctx), text))


async def choose_model(cmd: ExtensionContext, args: str) -> str | None:
    """Switch to another model"""
    name = args.strip()
    found = await _candidates(cmd, name)
    if name and len(found) == 1:
        name = found[0].name
    elif found:
        title = _current(cmd)
        rows = table(found)
        if not cmd.has_ui:
            return "\n".join([title, *rows])
        row = await cmd.ui.select(title, rows)
        if row is None:
            return None
        name = found[rows.index(row)].name
    await cmd.set_model(name)
    return _current(cmd)


async def _candidates(cmd: ExtensionContext, name: str) -> list[Model]:
    """Empty if the name is to be taken at its word, as at an endpoint, which may serve more than it lists."""
    if "/" in name or name in cmd.models.providers or (name and cmd.settings.base_url):
        return []
    found = matching(await cmd.models.available(), name)
    return [model for model in found if model.id == name] or found


def _current(cmd: ExtensionContext) -> str:
    return f"Model: {cmd.model.name if cmd.model else 'none yet'}"


async def choose_thinking(cmd: ExtensionContext, args: str) -> str:
    """Set how hard the model thinks"""
    current = cmd.thinking or "default"
    level = args.strip().lower() or await cmd.ui.select(f"Thinking: {current}", LEVELS) or current
    if level not in LEVELS:
        raise UsageError(f"The levels are {', '.join(LEVELS)}.{did_you_mean(level, LEVELS)}")
    if level != current:
        cmd.set_thinking(None if level == "default" else cast(ThinkingLevel, level))
    return f"Thinking: {level}"


def show_cost(cmd: ExtensionContext, args: str) -> str:
    """Show this session's tokens and cost"""
    usage = cmd.session.usage()
    tokens = f"Tokens: {usage.input:,} in, {usage.output:,} out"
    if usage.cache_read or usage.cache_write:
        tokens += f", {usage.cache_read:,} read from the cache, {usage.cache_write:,} written to it"
    if usage.total and not usage.cost and cmd.model and not cmd.model.prices:
        return f"{tokens}\nCost: unknown, as there is no price for {cmd.model.name}"
    limit = f" (limit ${cmd.settings.max_cost:g})" if cmd.settings.max_cost else ""
    return f"{tokens}\nCost: ${usage.cost:.4f}{limit}"


async def log_in(cmd: ExtensionContext, args: str) -> str | None:
    """Sign in to a provider, or store its key"""
    if not cmd.has_ui:
        raise UsageError("/login has to ask for the key. Without a terminal, set the provider's key variable")
    name = await _choose_host(cmd, args, "Sign in to which provider?")
    if name is None:
        return None
    provider = cmd.models.providers[name]
    if provider.login:
        path = await sign_in(name, provider, cmd.ui)
    else:
        account = account_of(name, provider)
        key = await cmd.ui.secret(f"Key for {account}")
        path = store_key(account, key) if key else None
    if path is None:
        return None
    saved = f"Saved in {path}, which only you can read."
    if variable := key_variable(provider):
        return f"{saved} While {variable} is set, that is used instead."
    return f"{saved} To switch to it: /model {name}"


async def log_out(cmd: ExtensionContext, args: str) -> str | None:
    """Forget a provider's stored key or sign-in"""
    name = await _choose_host(cmd, args, "Sign out of which provider?")
    if name is None:
        return None
    forgotten = await sign_out(name, cmd.models.providers[name])
    return f"Signed out of {name}." if forgotten else f"Nothing is stored for {name}."


async def _choose_host(cmd: ExtensionContext, args: str, title: str) -> str | None:
    names = _hosts(cmd)
    words = args.split()
    if len(words) > 1:
        raise UsageError(
            "Give only the provider. /login asks for the key, so that it stays out of your history"
        )
    name = words[0] if words else await cmd.ui.select(title, names)
    if name is not None and name not in names:  # not repeated: it may be a key
        raise UsageError(f"The providers are {', '.join(names)}.{did_you_mean(name, names)}")
    return name


def _hosts(ctx: ExtensionContext) -> list[str]:
    providers = ctx.models.providers.items()
    return [name for name, each in providers if each.login or (each.base_url and not each.stream)]


def _starting(words: list[str], text: str) -> list[str]:
    return [word for word in words if word.startswith(text)]
