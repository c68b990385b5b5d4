"""Errors whose message is fit to show, as it stands, to the user or the model."""


class TenonError(Exception):
    """An expected failure. Front ends print its message and never a traceback."""


class UsageError(TenonError):
    """The command line, or a call into the library, asked for something that makes no sense."""


class NotApproved(TenonError):
    """An action needed approval and did not get it. `told` is for the model, if it should hear more."""

    def __init__(self, *message: object, told: str = "") -> None:
        super().__init__(*message)
        self.told = told


class Blocked(TenonError):
    """A rule or an extension forbade an action."""
