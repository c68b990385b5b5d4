"""How a request to a model fails, and telling which way from a provider's error."""

import re
import time
from collections.abc import Mapping
from typing import Any

from tenon.core.errors import TenonError
from tenon.core.text import harmless
from tenon.llm.codec import decode_leniently, encode

_OVERFLOW = (
    r"context[_ ](length|window|size)[_ ](has been |is )?exceed|exceed_context_size|request_too_large"
    r"|(exceeds?|(longer|greater) than) (the )?(model's |available |max |maximum )*(context|model length)"
    r"|(prompt|input) (is )?too long|token count.*exceeds the (maximum|limit)|exceeded model token limit"
    r"|maximum (context|prompt|allowed input) length|range of input length should be|context length of only"
    r"|too large for model with|reduce the length of the messages|prompt exceeds max length"
    r"|but the configured context size|decoded body exceeds"
)
_NO_TOOLS = (
    r"(not|n't) support (tool|function)(s\b| use| call)|requires --jinja|enable-auto-tool-choice"
    r"|no endpoints found that support tool"
    r"|\b(tools?|function)( use| calling| calls)?\W{0,2} (is |are )?not supported"
)
_SPENT = (
    r"insufficient[_ ](quota|balance|credits)|perday|free-models-per-day|credit balance is too low"
    r"|billing_hard_limit|exceeded_current_quota|usage_limit_exceeded|usagelimiterror"
    r"|monthly usage limit"
    r'|"code":"?1308\b'  # Z.ai's allowance, which comes back hours later
)
_PERMANENT = (
    r"invalid_|unsupported_|authentication|permission|not_found|not_eligible"
    r"|content_filter|content_policy|safety"
)
_RATE_LIMIT = r"rate.?limit|too.many.requests"
_BAD_KEY = r"api.key.(is.)?(not.valid|invalid|expired)|(incorrect|invalid).api.key"
_SECONDS = {
    "ms": 0.001,
    "millisecond": 0.001,
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
}
_BAD_GENERATION = r"tool_use_failed"  # the request was fine, and another sample probably will be
_MAX_SHOWN = 500


class ModelError(TenonError):
    """The provider could not be reached, refused the request or broke off its reply."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.evidence = message.lower()  # all that the provider said, of which the message may be a part


class ContextOverflow(ModelError):
    """The request does not fit the model's window."""


class OverAllowance(ContextOverflow):
    """The request is larger than the provider's allowance for a minute, so waiting does not help."""

    excess = 0  # tokens


class KeyRefused(ModelError):
    """The key is wrong, or does not allow this."""


class ToolsUnsupported(ModelError):
    """The model, or its server, cannot call tools."""


class Transient(ModelError):
    """The same request may well succeed later."""

    def __init__(self, message: str, *, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message, status=status)
        self.wait = wait  # seconds, if the provider named them


class RateLimited(Transient):
    """An allowance is used up for the moment."""


class Stalled(Transient):
    """The reply made no progress for too long."""


class Unreachable(Transient):
    """No connection could be made."""


class NoModel(TenonError):
    """No model is set up. The message lists the ways to get one."""


def failure(error: Any, status: int | None = None, headers: Mapping[str, str] | None = None) -> ModelError:
    """The exception for an error response, or, without `status`, for an error inside a stream."""
    if isinstance(error, bytes):
        error = decode_leniently(error) or error.decode(errors="replace")
    message = summarise(_message(error)) or "no reason given"
    whole = encode(error)[:20_000].decode(errors="replace")
    fields, _, _ = whole.partition(',"input":')  # pydantic repeats the request there
    evidence = f"{message}\n{fields}".lower()
    message = f"HTTP {status}: {message}" if status else message
    classified = _classify(message, status or _status(error), evidence, headers or {})
    classified.evidence = evidence
    return classified


def _classify(message: str, status: int | None, evidence: str, headers: Mapping[str, str]) -> ModelError:
    limited = status == 429 or (status is None and bool(re.search(_RATE_LIMIT, evidence)))
    sizes = re.search(r"\(tpm\): limit (\d{1,12}),.{0,30}requested ~?(\d{1,12})", evidence)
    if sizes and int(sizes[2]) > int(sizes[1]):
        error = OverAllowance(message, status=status)
        error.excess = int(sizes[2]) - int(sizes[1])
        return error
    if not limited and (status == 413 or re.search(_OVERFLOW, evidence)):
        return ContextOverflow(message, status=status)
    if re.search(_NO_TOOLS, evidence):
        advice = "This model cannot call tools here: use the edit intent (--intent edit, or /edit)"
        return ToolsUnsupported(f"{message.rstrip('.')}. {advice}", status=status)
    if _is_transient(429 if limited else status, evidence, headers):
        kind = RateLimited if limited else Transient
        return kind(message, status=status, wait=_wait(headers, evidence))
    if status in (401, 403) or re.search(_BAD_KEY, evidence):
        return KeyRefused(message, status=status)
    if re.search(r"subscription_sharing_\w*usage_limit", evidence):
        message = f"{message.rstrip('.')}. See https://chatgpt.com/settings/usage"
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
    inner = next(
        (error[key] for key in ("error_description", "error", "message", "detail", "msg") if error.get(key)),
        None,
    )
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
    """The seconds that the provider asks for, in a header, a field or a sentence."""
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        if re.fullmatch(r"\s*[0-9]+(\.[0-9]+)?\s*", headers.get(name, "")):
            return float(headers[name]) * unit
    if "retry-after" in headers:
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(headers["retry-after"]):
            return max(0.0, mktime_tz(date) - time.time())
    amount = rf"([0-9]+(?:\.[0-9]+)?) ?({'|'.join(sorted(_SECONDS, key=len, reverse=True))})s?(?![a-z]) ?"
    said = re.search(rf'(?:"retrydelay":"|(?:try again|retry) (?:in|after) )((?:{amount})+)', evidence)
    return (
        sum(float(number) * _SECONDS[unit] for number, unit in re.findall(amount, said[1])) if said else None
    )
