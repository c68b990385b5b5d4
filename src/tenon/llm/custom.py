"""The functions that an extension gives its provider, such as one that stands in for a wire protocol."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.callbacks import resolved, with_trailing
from tenon.core.errors import TenonError
from tenon.core.failures import describe
from tenon.core.messages import (
    AssistantMessage,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    Usage,
)
from tenon.llm.codec import encode
from tenon.llm.model import Listener, Model, ModelRequest
from tenon.llm.model_errors import ModelError, Stalled
from tenon.llm.reply import ReplyBuilder
from tenon.llm.turns import tidy


class Stop(Struct, frozen=True):
    """A provider's `stream` yields this if the reply met the output limit, or was refused."""

    reason: Literal["length", "refusal"]


Piece = str | TextDelta | ThinkingDelta | Thinking | ToolCall | Usage | Stop
StreamFunction = Callable[[Model, ModelRequest], AsyncGenerator[Piece, None]]
_KEEP_ALIVES = ("", TextDelta(""), ThinkingDelta(""))


async def call_extension(role: str, function: Callable[..., Any], *arguments: object) -> Any:
    """The result of a plain or async function, whose failure is blamed on it and not on Tenon."""
    try:
        return await resolved(with_trailing(function, len(arguments))(*arguments))
    except TenonError:
        raise
    except Exception as error:
        raise TenonError(f"The {role} failed: {describe(error)}") from None


async def stream_custom(
    stream: StreamFunction,
    model: Model,
    request: ModelRequest,
    message: AssistantMessage,
    listen: Listener,
    idle: float,
) -> None:
    reply = ReplyBuilder(message)
    pieces = _pieces(stream, model, replace(request, messages=tidy(request.messages, model)))
    try:
        while (piece := await _next(pieces, idle)) is not None:
            _add(reply, piece)
            for delta in reply.take_deltas():
                await listen(delta)
    finally:
        await pieces.aclose()
    reply.finish()


async def _pieces(stream: StreamFunction, model: Model, request: ModelRequest) -> AsyncGenerator[Piece, None]:
    try:
        async with aclosing(with_trailing(stream, 2)(model, request)) as pieces:
            async for piece in pieces:
                if not isinstance(piece, Piece):
                    raise ModelError(
                        f"its stream function yielded {type(piece).__name__}, which is no part of a reply"
                    )
                yield piece
    except TenonError:
        raise
    except Exception as error:
        raise ModelError(f"its stream function failed: {describe(error)}") from None


async def _next(pieces: AsyncGenerator[Piece, None], idle: float) -> Piece | None:
    try:
        async with asyncio.timeout(idle):
            async for piece in pieces:
                if piece not in _KEEP_ALIVES:
                    return piece
            return None
    except TimeoutError:
        raise Stalled(f"nothing arrived for {idle:g} s") from None


def _add(reply: ReplyBuilder, piece: Piece) -> None:
    if isinstance(piece, Usage):
        reply.message.usage = replace(piece)
    elif isinstance(piece, ToolCall):
        raw = encode(piece.arguments).decode() if piece.malformed is None else piece.malformed
        reply.add(reply.open(replace(piece)), raw)
    elif isinstance(piece, Stop):
        reply.stop = piece.reason
    elif isinstance(piece, Thinking | ThinkingDelta):
        draft = reply.latest(Thinking)
        if draft.part.replay:  # what is signed is closed
            draft = reply.open(Thinking(""))
        reply.add(draft, piece.text)
        if isinstance(piece, Thinking):
            draft.part.replay = piece.replay
    else:
        reply.add(reply.latest(Text), piece if isinstance(piece, str) else piece.text)
