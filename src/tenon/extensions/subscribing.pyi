"""The type of `ctx.on`: each event's name, its payload and what its handlers may return."""

from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, Literal, Protocol, TypeVar, overload

from tenon.events import agent, files, results, session

E = TypeVar("E")
R = TypeVar("R")
Reply = R | None | Awaitable[R | None]
Handler = Callable[[E], Reply[R]]
Decorator = Callable[[Callable[Concatenate[E, ...], Reply[R]] | Callable[[], Reply[R]]], Callable[..., Any]]

class On(Protocol):
    @overload  # type: ignore[performance-limit]  # the names differ, so none overlap
    def __call__(
        self, name: Literal["input"], *, guard: bool = ...
    ) -> Decorator[agent.InputEvent, results.InputResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["input"],
        handler: Handler[agent.InputEvent, results.InputResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["before_agent_start"], *, guard: bool = ...
    ) -> Decorator[agent.BeforeAgentStartEvent, results.BeforeAgentStartResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["before_agent_start"],
        handler: Handler[agent.BeforeAgentStartEvent, results.BeforeAgentStartResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["agent_start"], *, guard: bool = ...
    ) -> Decorator[agent.AgentStartEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["agent_start"],
        handler: Handler[agent.AgentStartEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["before_agent_end"], *, guard: bool = ...
    ) -> Decorator[agent.BeforeAgentEndEvent, results.BeforeAgentEndResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["before_agent_end"],
        handler: Handler[agent.BeforeAgentEndEvent, results.BeforeAgentEndResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["agent_end"], *, guard: bool = ...
    ) -> Decorator[agent.AgentEndEvent, object]: ...
    @overload
    def __call__(
        self, name: Literal["agent_end"], handler: Handler[agent.AgentEndEvent, object], *, guard: bool = ...
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["agent_settled"], *, guard: bool = ...
    ) -> Decorator[agent.AgentSettledEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["agent_settled"],
        handler: Handler[agent.AgentSettledEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["turn_start"], *, guard: bool = ...
    ) -> Decorator[agent.TurnStartEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["turn_start"],
        handler: Handler[agent.TurnStartEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["turn_end"], *, guard: bool = ...
    ) -> Decorator[agent.TurnEndEvent, object]: ...
    @overload
    def __call__(
        self, name: Literal["turn_end"], handler: Handler[agent.TurnEndEvent, object], *, guard: bool = ...
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["context"], *, guard: bool = ...
    ) -> Decorator[agent.ContextEvent, results.ContextResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["context"],
        handler: Handler[agent.ContextEvent, results.ContextResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["before_provider_request"], *, guard: bool = ...
    ) -> Decorator[agent.BeforeProviderRequestEvent, results.BeforeProviderRequestResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["before_provider_request"],
        handler: Handler[agent.BeforeProviderRequestEvent, results.BeforeProviderRequestResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["message_start"], *, guard: bool = ...
    ) -> Decorator[agent.MessageStartEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["message_start"],
        handler: Handler[agent.MessageStartEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["message_update"], *, guard: bool = ...
    ) -> Decorator[agent.MessageUpdateEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["message_update"],
        handler: Handler[agent.MessageUpdateEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["message_end"], *, guard: bool = ...
    ) -> Decorator[agent.MessageEndEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["message_end"],
        handler: Handler[agent.MessageEndEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["retry"], *, guard: bool = ...
    ) -> Decorator[agent.RetryEvent, object]: ...
    @overload
    def __call__(
        self, name: Literal["retry"], handler: Handler[agent.RetryEvent, object], *, guard: bool = ...
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["tool_execution_start"], *, guard: bool = ...
    ) -> Decorator[agent.ToolExecutionStartEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["tool_execution_start"],
        handler: Handler[agent.ToolExecutionStartEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["tool_call"], *, guard: bool = ...
    ) -> Decorator[agent.ToolCallEvent, results.ToolCallResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["tool_call"],
        handler: Handler[agent.ToolCallEvent, results.ToolCallResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["tool_execution_update"], *, guard: bool = ...
    ) -> Decorator[agent.ToolExecutionUpdateEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["tool_execution_update"],
        handler: Handler[agent.ToolExecutionUpdateEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["tool_result"], *, guard: bool = ...
    ) -> Decorator[agent.ToolResultEvent, results.ToolResultResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["tool_result"],
        handler: Handler[agent.ToolResultEvent, results.ToolResultResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["tool_execution_end"], *, guard: bool = ...
    ) -> Decorator[agent.ToolExecutionEndEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["tool_execution_end"],
        handler: Handler[agent.ToolExecutionEndEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["user_bash"], *, guard: bool = ...
    ) -> Decorator[agent.UserBashEvent, results.UserBashResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["user_bash"],
        handler: Handler[agent.UserBashEvent, results.UserBashResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["queue_update"], *, guard: bool = ...
    ) -> Decorator[agent.QueueUpdateEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["queue_update"],
        handler: Handler[agent.QueueUpdateEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["model_select"], *, guard: bool = ...
    ) -> Decorator[agent.ModelSelectEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["model_select"],
        handler: Handler[agent.ModelSelectEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["notice"], *, guard: bool = ...
    ) -> Decorator[agent.NoticeEvent, object]: ...
    @overload
    def __call__(
        self, name: Literal["notice"], handler: Handler[agent.NoticeEvent, object], *, guard: bool = ...
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["command_output"], *, guard: bool = ...
    ) -> Decorator[agent.CommandOutputEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["command_output"],
        handler: Handler[agent.CommandOutputEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["before_read"], *, guard: bool = ...
    ) -> Decorator[files.BeforeReadEvent, results.FileAccessResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["before_read"],
        handler: Handler[files.BeforeReadEvent, results.FileAccessResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["before_edit"], *, guard: bool = ...
    ) -> Decorator[files.BeforeEditEvent, results.FileAccessResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["before_edit"],
        handler: Handler[files.BeforeEditEvent, results.FileAccessResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["after_edit"], *, guard: bool = ...
    ) -> Decorator[files.AfterEditEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["after_edit"],
        handler: Handler[files.AfterEditEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["edit_preview"], *, guard: bool = ...
    ) -> Decorator[files.EditPreviewEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["edit_preview"],
        handler: Handler[files.EditPreviewEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["map_code"], *, guard: bool = ...
    ) -> Decorator[files.MapCodeEvent, results.MapCodeResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["map_code"],
        handler: Handler[files.MapCodeEvent, results.MapCodeResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_start"], *, guard: bool = ...
    ) -> Decorator[session.SessionStartEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_start"],
        handler: Handler[session.SessionStartEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_shutdown"], *, guard: bool = ...
    ) -> Decorator[session.SessionShutdownEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_shutdown"],
        handler: Handler[session.SessionShutdownEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["resources_discover"], *, guard: bool = ...
    ) -> Decorator[session.ResourcesDiscoverEvent, results.ResourcesDiscoverResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["resources_discover"],
        handler: Handler[session.ResourcesDiscoverEvent, results.ResourcesDiscoverResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_before_switch"], *, guard: bool = ...
    ) -> Decorator[session.SessionBeforeSwitchEvent, results.CancelResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_before_switch"],
        handler: Handler[session.SessionBeforeSwitchEvent, results.CancelResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_switch"], *, guard: bool = ...
    ) -> Decorator[session.SessionSwitchEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_switch"],
        handler: Handler[session.SessionSwitchEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_before_fork"], *, guard: bool = ...
    ) -> Decorator[session.SessionBeforeForkEvent, results.SessionBeforeForkResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_before_fork"],
        handler: Handler[session.SessionBeforeForkEvent, results.SessionBeforeForkResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_fork"], *, guard: bool = ...
    ) -> Decorator[session.SessionForkEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_fork"],
        handler: Handler[session.SessionForkEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_before_compact"], *, guard: bool = ...
    ) -> Decorator[session.SessionBeforeCompactEvent, results.SessionBeforeCompactResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_before_compact"],
        handler: Handler[session.SessionBeforeCompactEvent, results.SessionBeforeCompactResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["compaction_start"], *, guard: bool = ...
    ) -> Decorator[session.CompactionStartEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["compaction_start"],
        handler: Handler[session.CompactionStartEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_compact"], *, guard: bool = ...
    ) -> Decorator[session.SessionCompactEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_compact"],
        handler: Handler[session.SessionCompactEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_before_tree"], *, guard: bool = ...
    ) -> Decorator[session.SessionBeforeTreeEvent, results.SessionBeforeTreeResult]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_before_tree"],
        handler: Handler[session.SessionBeforeTreeEvent, results.SessionBeforeTreeResult],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: Literal["session_tree"], *, guard: bool = ...
    ) -> Decorator[session.SessionTreeEvent, object]: ...
    @overload
    def __call__(
        self,
        name: Literal["session_tree"],
        handler: Handler[session.SessionTreeEvent, object],
        *,
        guard: bool = ...,
    ) -> object: ...
    @overload
    def __call__(
        self, name: str, handler: Callable[[], object] | Callable[[Any, Any], object], *, guard: bool = ...
    ) -> object: ...
