"""When to send a failed request again, and what to leave out if the provider objects to part of it."""

import re
from collections.abc import Collection
from time import monotonic, monotonic_ns

from tenon.core.provider import Quirk
from tenon.core.settings import Settings
from tenon.llm.model_errors import ModelError, Transient, Unreachable

_ATTEMPTS = 6  # about 15 s of pauses
_UNATTENDED_SECONDS = 900
_LONGEST_PAUSE = 15
_LONGEST_REQUESTED_PAUSE = 120
_LASTING = r"not supported|must alternate|[Ff]ailed to (load|decode)"

# What a provider's complaint looks like, and what a request must hold for it to be about that.
_OBJECTIONS: list[tuple[Quirk, str, bytes]] = [
    ("max_completion_tokens", r"max_completion_tokens", rb'"max_tokens":'),
    ("no_stream_options", r"stream_options|include_usage", rb'"stream_options":'),
    ("no_temperature", r"temperature", rb'"temperature":'),
    ("no_schema", r"response_format|json.schema|grammar", rb'"response_format":'),
    ("no_cache_key", r"prompt_cache_key", rb'"prompt_cache_key":'),
    (
        "reasoning_required",
        r"reasoning_content.*(missing|must be passed)|missing.*reasoning_content",
        rb'"tool_calls":',
    ),
    (
        "no_signatures",
        r"signature|encrypted.content|prefix.mismatch|reasoning_content|(redacted_)?thinking\W+blocks?|'reasoning'",
        rb'"(signature|thoughtSignature|reasoning_details)":|encrypted_content"|"reasoning(_content)?":"[^"]',
    ),
    (
        "no_thinking",
        r"reasoning|thinking|effort",
        rb'"(reasoning_effort|think|enable_thinking|thinkingConfig|output_config)":|"(thinking|reasoning)":\{',
    ),
    ("no_images", r"image|vision|multi-?modal", rb'"(image_url|images|inlineData|media_type)":'),
    (
        "alternate_roles",
        r"roles must alternate|successive user|role 'user' after role 'tool'",
        rb'"messages":',
    ),
]


class Backoff:
    """The pauses between the attempts at one request."""

    def __init__(self, settings: Settings, reached_before: bool) -> None:
        unattended = _UNATTENDED_SECONDS if settings.max_cost or settings.max_time else None
        self._patience = unattended if settings.retry_seconds is None else settings.retry_seconds
        self._reached = reached_before
        self._first_failure = 0.0
        self.failures = 0

    def pause_after(self, error: Transient) -> float | None:
        """Seconds to wait, or None to give up."""
        self.failures += 1
        self._first_failure = self._first_failure or monotonic()
        self._reached = self._reached or not isinstance(error, Unreachable)
        if not self._reached:  # a wrong URL is far likelier than an outage
            return 0.3 if self.failures == 1 and self._patience != 0 else None
        jitter = 1 - monotonic_ns() // 1000 % 250 / 1000
        pause = min(0.25 * 2.0 ** min(self.failures, 10), _LONGEST_PAUSE) * jitter
        if self._patience is None:
            pause = pause if error.wait is None else error.wait
            return pause if self.failures < _ATTEMPTS and pause <= _LONGEST_REQUESTED_PAUSE else None
        left = self._first_failure + self._patience - monotonic()
        wait = error.wait or 0
        pause = (
            pause if error.wait is None else min(pause, 1)
        )  # the provider knows best, short of a busy loop
        return max(wait, min(pause, left)) if left > wait else None


def quirk_behind(error: ModelError, body: bytes, known: Collection[Quirk]) -> Quirk | None:
    """A change that would meet the provider's objection to `body`, so that a session is never stuck on it."""
    # llama.cpp reports what a model cannot take with status 500, but most of those are mere outages.
    if error.status not in (400, 404, 415, 422) and not (
        error.status == 500 and re.search(_LASTING, str(error))
    ):
        return None
    for quirk, complaint, cause in _OBJECTIONS:
        if quirk not in known and re.search(complaint, str(error), re.IGNORECASE) and re.search(cause, body):
            return quirk
    return None
