"""Every event's class, and for each hook a `TypedDict` of what its handlers may return."""

from tenon.events.base import Cancellable as Cancellable
from tenon.events.base import CancelResult as CancelResult
from tenon.events.base import Event as Event
from tenon.events.base import Gate as Gate
from tenon.events.base import GateResult as GateResult
from tenon.events.base import Hook as Hook
from tenon.events.files import *  # noqa: F403
from tenon.events.lifecycle import *  # noqa: F403
from tenon.events.requests import *  # noqa: F403
