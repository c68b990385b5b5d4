"""`--model duo/auto` has a strong model explore and make the first edit, and a cheap one finish the request.

[extensions.two_models]
strong = "anthropic/claude-opus-4-5"
cheap = "anthropic/claude-haiku-4-5"
context_window = 200000  # the smaller of the two
"""

from tenon import ExtensionContext, Model, ModelRequest, TenonError


def setup(ctx: ExtensionContext) -> None:
    has_edited = False

    @ctx.on("agent_start")
    def begin() -> None:
        nonlocal has_edited
        has_edited = False

    @ctx.on("after_edit")
    def hand_over() -> None:
        nonlocal has_edited
        has_edited = True

    def route(model: Model, request: ModelRequest) -> str:
        role = "cheap" if has_edited or request.is_chore else "strong"
        if role not in ctx.config:
            raise TenonError(f"Name the {role} model under [extensions.two_models] in settings.toml")
        return str(ctx.config[role])

    window = ctx.config.get("context_window", 128_000)
    ctx.register_provider("duo", route=route, models={"auto": {"context_window": window}})
