"""How a request to a model fails, and telling which way from a provider's error."""

import re
import time
from collections.abc import Mapping
from typing import Any

from tenon.core.errors import TenonError
from tenon.core.text import harmless
from tenon.llm.codec import decode_leniently, encode

_OVERFLOW = (
    r"context[_ ](length|window|size)[_ ](has been |is )?exceeded|exceed_context_size|request_too_large"
    r"|exceeds? (the )?(model's |available |max |maximum )*context|(prompt|input) (is )?too long"
    r"|input token count.*exceeds the maximum|maximum (context|prompt) length|range of input length should be"
    r"|exceeded model token limit|too large for model with|reduce the length of the messages"
    r"|greater than the context length|prompt exceeds max length|longer than the maximum model length"
    r"|context length of only"
)
_NO_TOOLS = (
    r"(not|n't) support (tool|function)(s\b| use| call)|requires --jinja|enable-auto-tool-choice"
    r"|no endpoints found that support tool"
    r"|\b(tools?|function)( use| calling| calls)?\W{0,2} (is |are )?not supported"
)
_SPENT = (
    r"insufficient[_ ](quota|balance|credits)|perday|free-models-per-day|credit balance is too low"
    r"|billing_hard_limit|exceeded_current_quota"
)
_PERMANENT = r"invalid_|authentication|permission|not_found|content_filter|content_policy|safety"
_BAD_GENERATION = r"tool_use_failed"  # the request was fine, and another sample probably will be
_MAX_SHOWN = 500


class ModelError(TenonError):
    """The provider could not be reached, refused the request or broke off its reply."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class ContextOverflow(ModelError):
    """The request does not fit the model's window."""


class ToolsUnsupported(ModelError):
    """The model, or its server, cannot call tools."""


class Transient(ModelError):
    """The same request may well succeed later."""

    def __init__(self, message: str, *, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message, status=status)
        self.wait = wait  # seconds, if the provider named them


class Unreachable(Transient):
    """No connection could be made."""


class NoModel(TenonError):
    """No model is set up. The message lists the ways to get one."""


def failure(error: Any, status: int | None = None, headers: Mapping[str, str] | None = None) -> ModelError:
    """The exception for an error response, or, without `status`, for an error inside a stream."""
    if isinstance(error, bytes):
        error = decode_leniently(error) or error.decode(errors="replace")
    headers = headers or {}
    evidence = encode(error)[:20_000].decode(errors="replace").lower()
    message = summarise(_message(error)) or "no reason given"
    message = f"HTTP {status}: {message}" if status else message
    status = status or _status(error)
    if status != 429 and (status == 413 or re.search(_OVERFLOW, evidence)):
        return ContextOverflow(message, status=status)
    if re.search(_NO_TOOLS, evidence):
        advice = "This model cannot call tools here: use the edit intent (--intent edit, or /edit)"
        return ToolsUnsupported(f"{message.rstrip('.')}. {advice}", status=status)
    if _is_transient(status, evidence, headers):
        return Transient(message, status=status, wait=_wait(headers, evidence))
    return ModelError(message, status=status)


def summarise(text: str) -> str:
    """One short line that is safe to print."""
    if text.lstrip().startswith("<"):
        text = re.sub(r"(?is)<(script|style).*?</\1>|<[^<>]*>", " ", text[:20_000])
    line = " ".join(text[: 20 * _MAX_SHOWN].split())
    if len(line) > _MAX_SHOWN:  # cut between words, so that a key is either whole, and redacted, or gone
        line = re.sub(r"[\w.~+/=-]*$", "", line[:_MAX_SHOWN], count=1, flags=re.ASCII) + "…"
    return harmless(line).encode(errors="replace").decode()


def _message(error: Any) -> str:
    if isinstance(error, list) and error:
        return _message(error[0])
    if not isinstance(error, dict):
        return str(error)
    inner = next((error[key] for key in ("error", "message", "detail", "msg") if error.get(key)), None)
    text = encode(error).decode() if inner is None else _message(inner)
    upstream = error["metadata"].get("raw") if isinstance(error.get("metadata"), dict) else None
    return f"{text}: {upstream}" if upstream else text


def _status(error: Any) -> int | None:
    if not isinstance(error, dict):
        return None
    codes = (str(error.get(key)) for key in ("status_code", "code", "status"))
    return next(
        (int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), _status(error.get("error"))
    )


def _is_transient(status: int | None, evidence: str, headers: Mapping[str, str]) -> bool:
    if (advice := headers.get("x-should-retry")) in ("true", "false"):
        return advice == "true"
    if re.search(_SPENT, evidence):
        return False
    if re.search(_BAD_GENERATION, evidence):
        return True
    if status is None:
        return not re.search(_PERMANENT, evidence)
    return status in (408, 409, 429) or (status >= 500 and status != 501)


def _wait(headers: Mapping[str, str], evidence: str) -> float | None:
    in_body = re.search(r'"retrydelay":"([0-9.]+)s"', evidence)
    after = headers.get("retry-after", "")
    for text, unit in (headers.get("retry-after-ms", ""), 0.001), (after, 1), (in_body and in_body[1], 1):
        if text and re.fullmatch(r"[0-9]+(\.[0-9]+)?", text.strip()):
            return float(text) * unit
    if after:
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(after):
            return max(0.0, mktime_tz(date) - time.time())
    return None
