"""The lines of `--mode json` as a trajectory in ATIF, the Agent Trajectory Interchange Format."""

from collections.abc import Iterable
from typing import Any

import msgspec

from tenon.core.messages import AssistantMessage, Message, Thinking, ToolResultMessage, Usage, UserMessage

Json = dict[str, Any]


class _RecordedLine(msgspec.Struct):
    type: str
    agent: str = "main"
    message: Any = None
    usage: Any = None
    session_id: str | None = None
    stop_reason: str | None = None


def trajectory(lines: Iterable[bytes], version: str) -> Json | None:
    """None if no message was sent. A run that was killed gives the steps that it finished."""
    messages: list[Message] = []
    result = None
    for text in lines:
        try:
            line = msgspec.json.decode(text, type=_RecordedLine)
        except msgspec.DecodeError:  # the last line of a killed run
            continue
        if line.type == "message_end" and line.agent == "main":
            messages.append(msgspec.convert(line.message, Message))
        elif line.type == "result":
            result = line
    steps = _steps(messages)
    if not steps:
        return None
    replies = [each for each in messages if isinstance(each, AssistantMessage)]
    # Only the result counts what child agents and summaries cost.
    usage = msgspec.convert(result.usage, Usage) if result else sum((each.usage for each in replies), Usage())
    totals = {f"total_{name}": value for name, value in _metrics(usage).items()}
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": result.session_id if result else None,
        "agent": {"name": "tenon", "version": version, "model_name": _model(replies[0]) if replies else None},
        "steps": steps,
        "final_metrics": totals | {"total_steps": len(steps)},
        "extra": {"stop_reason": result.stop_reason if result else None},
    }


def _steps(messages: list[Message]) -> list[Json]:
    steps: list[Json] = []
    callers: dict[str, Json] = {}
    for message in messages:
        if isinstance(message, ToolResultMessage):
            observation = callers[message.tool_call_id].setdefault("observation", {"results": []})
            observation["results"].append({"source_call_id": message.tool_call_id, "content": message.text})
            continue
        source = "user" if isinstance(message, UserMessage) else "system"
        step: Json = {"step_id": len(steps) + 1, "source": source, "message": message.text}
        if isinstance(message, AssistantMessage):
            step |= _reply(message)
            callers |= {call.id: step for call in message.tool_calls}
        steps.append(step)
    return steps


def _reply(message: AssistantMessage) -> Json:
    reasoning = "".join(part.text for part in message.content if isinstance(part, Thinking))
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments}
        for call in message.tool_calls
    ]
    return {
        "source": "agent",
        "model_name": _model(message),
        "reasoning_content": reasoning or None,
        "tool_calls": calls or None,
        "metrics": _metrics(message.usage),
    }


def _model(message: AssistantMessage) -> str | None:
    return f"{message.provider}/{message.model}" if message.model else None


def _metrics(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.total - usage.output,
        "completion_tokens": usage.output,
        "cached_tokens": usage.cache_read,
        "cost_usd": usage.cost,
    }
