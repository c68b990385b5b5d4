"""How a request to a model fails."""

from tenon.core.errors import TenonError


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
