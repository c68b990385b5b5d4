"""/model, /thinking, /cost and /login."""

from typing import cast, get_args

from tenon.core.errors import UsageError
from tenon.core.provider import ThinkingLevel
from tenon.core.spelling import did_you_mean
from tenon.extensions.context import ExtensionContext
from tenon.llm.directory.providers import CUSTOM
from tenon.llm.model import Model

LEVELS = ["default", *get_args(ThinkingLevel)]


def setup(ctx: ExtensionContext) -> None:
    ctx.register_command("/model", choose_model, args="[name]")
    ctx.register_command(
        "/thinking", choose_thinking, args="[level]", complete=lambda text: _starting(LEVELS, text)
    )
    ctx.register_command("/cost", show_cost)
    ctx.register_command(
        "/login", log_in, args="[provider]", complete=lambda text: _starting(_hosts(ctx), text)
    )


async def choose_model(cmd: ExtensionContext, args: str) -> str | None:
    """Switch to another model"""
    from tenon.llm.directory.offer import table

    name = args.strip()
    found = await _candidates(cmd, name)
    if name and len(found) == 1:
        name = found[0].name
    elif found:
        title, rows = _current(cmd), table(found)
        if not cmd.has_ui:
            return "\n".join([title, *rows])
        if (row := await cmd.ui.select(title, rows)) is None:
            return None
        name = found[rows.index(row)].name
    await cmd.set_model(name)
    return _current(cmd)


async def _candidates(cmd: ExtensionContext, name: str) -> list[Model]:
    """Empty if the name is to be taken at its word, as at an endpoint, which may serve more than it lists."""
    from tenon.llm.directory.offer import matching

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
    """Store a provider's key"""
    from tenon.llm.directory.keys import key_variable, store_key

    names, words = _hosts(cmd), args.split()
    if not cmd.has_ui:
        raise UsageError("/login has to ask for the key. Without a terminal, set the provider's key variable")
    if len(words) > 1:
        raise UsageError(
            "Give only the provider. /login asks for the key, so that it stays out of your history"
        )
    if (name := words[0] if words else await cmd.ui.select("Whose key?", names)) is None:
        return None
    if name not in names:  # not repeated: it may be a key
        raise UsageError(f"The providers are {', '.join(names)}.{did_you_mean(name, names)}")
    if not (key := await cmd.ui.secret(f"Key for {name}")):
        return None
    saved = f"Saved in {store_key(name, key)}, which only you can read."
    if variable := key_variable(cmd.models.providers[name]):
        return f"{saved} While {variable} is set, that is used instead."
    return f"{saved} To switch to it: /model {name}"


def _hosts(ctx: ExtensionContext) -> list[str]:
    return [
        name for name, p in ctx.models.providers.items() if p.base_url and name != CUSTOM and not p.stream
    ]


def _starting(words: list[str], text: str) -> list[str]:
    return [word for word in words if word.startswith(text)]
