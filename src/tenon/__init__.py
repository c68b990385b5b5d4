"""Tenon: a coding agent for the terminal and for Python programs.

Each name is imported at its first use, so that `tenon.merge` does not pay for the agent, nor the reverse.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tenon.core.approval import Approval as Approval
    from tenon.core.approval import ApprovalRequest as ApprovalRequest
    from tenon.core.edits import FileEdit as FileEdit
    from tenon.core.errors import NotApproved as NotApproved
    from tenon.core.errors import TenonError as TenonError
    from tenon.core.errors import UsageError as UsageError
    from tenon.core.messages import AssistantMessage as AssistantMessage
    from tenon.core.messages import CustomMessage as CustomMessage
    from tenon.core.messages import Image as Image
    from tenon.core.messages import Message as Message
    from tenon.core.messages import Text as Text
    from tenon.core.messages import TextDelta as TextDelta
    from tenon.core.messages import Thinking as Thinking
    from tenon.core.messages import ThinkingDelta as ThinkingDelta
    from tenon.core.messages import ToolCall as ToolCall
    from tenon.core.messages import ToolCallDelta as ToolCallDelta
    from tenon.core.messages import ToolResultMessage as ToolResultMessage
    from tenon.core.messages import Usage as Usage
    from tenon.core.messages import UserMessage as UserMessage
    from tenon.core.outcome import Outcome as Outcome
    from tenon.core.provider import Provider as Provider
    from tenon.core.settings import Settings as Settings
    from tenon.extensions.components import Component as Component
    from tenon.extensions.components import Theme as Theme
    from tenon.extensions.context import ExtensionContext as ExtensionContext
    from tenon.extensions.ui import UI as UI
    from tenon.intents.agent import AgentIntent as AgentIntent
    from tenon.intents.ask import AskIntent as AskIntent
    from tenon.intents.edit import EditIntent as EditIntent
    from tenon.intents.intent import Intent as Intent
    from tenon.intents.intent import Invocation as Invocation
    from tenon.intents.intent import Request as Request
    from tenon.mapper.merge import merge as merge
    from tenon.mapper.refusal import MergeRefused as MergeRefused
    from tenon.runtime.agent import Agent as Agent
    from tenon.tools.tool import Tool as Tool
    from tenon.tools.tool import ToolResult as ToolResult
    from tenon.tools.tool import ToolRun as ToolRun

__version__ = "0.1.0"

_MODULES = {
    "core.approval": "Approval ApprovalRequest",
    "core.edits": "FileEdit",
    "core.errors": "NotApproved TenonError UsageError",
    "core.messages": "AssistantMessage CustomMessage Image Message Text TextDelta Thinking ThinkingDelta "
    "ToolCall ToolCallDelta ToolResultMessage Usage UserMessage",
    "core.outcome": "Outcome",
    "core.provider": "Provider",
    "core.settings": "Settings",
    "extensions.components": "Component Theme",
    "extensions.context": "ExtensionContext",
    "extensions.ui": "UI",
    "intents.agent": "AgentIntent",
    "intents.ask": "AskIntent",
    "intents.edit": "EditIntent",
    "intents.intent": "Intent Invocation Request",
    "mapper.merge": "merge",
    "mapper.refusal": "MergeRefused",
    "runtime.agent": "Agent",
    "tools.tool": "Tool ToolResult ToolRun",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'tenon' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"tenon.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return __all__
