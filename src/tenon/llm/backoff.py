"""When to send a failed request again."""

from time import monotonic, monotonic_ns

from tenon.core.settings import Settings
from tenon.llm.model_errors import RateLimited, Transient, Unreachable

_ATTEMPTS = 6  # about 15 s of pauses
_RATE_LIMIT_SECONDS = 65  # most allowances are by the minute
_UNATTENDED_SECONDS = 900
_LONGEST_PAUSE = 15
_LONGEST_REQUESTED_PAUSE = 120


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
        wait = error.wait or 0
        elapsed = monotonic() - self._first_failure
        if self._patience is not None:
            left = self._patience - elapsed
            if error.wait is not None:  # the provider knows best, short of a busy loop
                pause = min(pause, 1)
            return max(wait, min(pause, left)) if left > wait else None
        if wait > _LONGEST_REQUESTED_PAUSE:
            return None
        if self.failures < _ATTEMPTS:
            return pause if error.wait is None else wait
        will_lift = isinstance(error, RateLimited) and error.wait != 0 and elapsed < _RATE_LIMIT_SECONDS
        return max(pause, wait) if will_lift else None
