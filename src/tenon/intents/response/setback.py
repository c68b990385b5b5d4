"""A reply that was meant to change a file and cannot be used. The model gets one chance to mend it."""

from tenon.core.errors import TenonError

NOTHING_CHANGED = "No file was changed"


class Setback(TenonError):
    """Its message is for the user, and `correction` for the model."""

    def __init__(self, message: str, correction: str) -> None:
        super().__init__(message)
        self.correction = correction
