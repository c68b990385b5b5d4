"""A model, and what is asked of it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec import Struct

from tenon.core.messages import Delta, Message, ToolSpec, Usage
from tenon.core.provider import Api, Price, ThinkingLevel

DEFAULT_WINDOW = 128_000
SMALL_PARAMETERS = 15e9


class Model(Struct):
    """A model, and what is known of it."""

    provider: str
    id: str
    api: Api = "chat"
    base_url: str = ""
    context_window: int = DEFAULT_WINDOW
    max_output: int | None = None
    supports_tools: bool = True
    supports_images: bool = True
    uses_patches: bool = False
    supports_schema: bool = False  # whether `ModelRequest.schema` constrains its decoding
    is_strong: bool = False  # known to be; False for a weak model and for an unknown one
    is_small: bool = False  # known to have under 15 billion parameters
    self_hosted: bool = False  # on Ollama, llama.cpp, LM Studio or vLLM
    temperature: float | None = None  # None leaves it to the model's or the provider's own
    window_is_guess: bool = False
    loaded_window: int = 0  # the part of the window that Ollama has set memory aside for
    price_step: int | None = None  # the prompt's size above which tokens cost more, if that is to be avoided
    prices: dict[int, Price] = {}  # each holds for prompts of at least that many tokens; empty if unknown

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"

    @property
    def working_window(self) -> int:
        """The part of the window that a conversation may fill before it is compacted."""
        return min(self.context_window, self.price_step or self.context_window)

    def cost(self, usage: Usage) -> float:
        if not self.prices:
            return 0.0
        prompt = usage.total - usage.output
        price = self.prices[max(start for start in self.prices if start <= prompt)]
        return (
            usage.input * price.input
            + usage.output * price.output
            + usage.cache_read * (price.input if price.cache_read is None else price.cache_read)
            + usage.cache_write * (price.input if price.cache_write is None else price.cache_write)
        ) / 1e6


class ModelRequest(Struct):
    """What a model is asked, in a form that belongs to no provider."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    thinking: ThinkingLevel | None = None
    max_tokens: int | None = None
    cache_key: str = ""  # the same for every request of one conversation
    schema: dict[str, Any] | None = None  # the reply's text is JSON of this shape, if `supports_schema`
    is_chore: bool = False  # a summary, say: little thinking, with room beyond `max_tokens`, and no caching


class Retrying(Struct):
    """An attempt failed. Whatever it streamed is void, and the request is sent again after `delay`."""

    attempt: int
    delay: float
    error: str


Listener = Callable[[Delta | Retrying], Awaitable[None]]
PayloadEditor = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]


class Taps(Struct, frozen=True):
    """Where a caller follows the HTTP exchange. Each first gets the name of the real model."""

    edit_headers: Callable[[str, dict[str, str]], Awaitable[dict[str, str]]] | None = None
    on_response: Callable[[str, int, dict[str, str]], Awaitable[None]] | None = None  # status, headers
    on_stream_event: Callable[[str, Any], Awaitable[None]] | None = None  # as the provider sent it
