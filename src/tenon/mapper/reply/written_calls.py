"""Tool calls that a model wrote into its text, where the server took them for prose."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, Literal

from msgspec import Struct

from tenon.mapper.reply.leads import announces_action, explains

Verdict = Literal["calls", "botched", "unclear"]

_MOST_CANDIDATES = 50
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input", "params")
_TAG = r"</?(?:tool_calls?|function_calls?|tool_use)>|\[TOOL_CALLS\]|<\|(?:python_tag|tool_call)\|>"
_FENCE = r"(?m:^[ \t]*(?:`{3,}|~{3,})[\w-]*[ \t]*$)"
_START = (
    rf"(?m)(?:^[ \t]*(?:(?:{_TAG})[ \t]*)*|(?<![`\"'])<tool_call>[ \t]*)"
    r"(?P<call>(?:\[\s{0,20})?\{|<function=|<invoke |[\w.-]+\[ARGS\]|(?<=<tool_call>)[\w.-]+\s*<arg_key>)"
)
_ELEMENTS = (
    r"<function=(?P<name>[\w.-]+)>(?P<body>.*?)</function>",
    r"<invoke name=\"(?P<name>[\w.-]+)\">(?P<body>.*?)</invoke>",
    r"(?P<name>[\w.-]+)\s*(?P<body><arg_key>.*?)(?=</tool_call>)",
)
_PARAMETER = (
    r"<parameter(?:=| name=\")([\w.-]+)\"?>\n?(.*?)\n?</parameter>"
    r"|<arg_key>([\w.-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>"
)
_NAME_IN_BROKEN_JSON = r"""\[?\s*\{\s*["']?(?:name|tool|function)["']?\s*:\s*["']([\w.-]+)["']\s*,"""


class WrittenCall(Struct):
    name: str
    arguments: dict[str, Any]


class WrittenCalls(Struct):
    verdict: Verdict  # only "calls" may be run; a "botched" one was meant to be
    calls: list[WrittenCall] = []
    prose: str = ""  # the text before them


class _Span(Struct):
    start: int
    end: int
    calls: list[WrittenCall]  # none if it cannot be read


def written_calls(
    text: str, is_tool: Callable[[str], bool], is_quoted: Callable[[str], bool] = lambda _: False
) -> WrittenCalls | None:
    """None if the text has no call, or only quotes or explains one.

    `is_quoted` tells whether a piece of text comes from a file or a tool's output.
    """
    spans = list(_spans(text, is_tool))
    starts_a_tag = re.search(r"(?m)^[ \t]*(?:<tool_call>|\[TOOL_CALLS\])", text)
    if not spans and starts_a_tag:
        spans = [_Span(starts_a_tag.start(), len(text), [])]
    if not spans or any(is_quoted(text[each.start : each.end]) for each in spans):
        return None
    before = text[: spans[0].start]
    lead = _without_wrapping(before)
    gaps = [text[one.end : other.start] for one, other in pairwise(spans)]
    rest = "\n".join(filter(None, map(_without_wrapping, [*gaps, text[spans[-1].end :]])))
    last_words = lead.rpartition("\n\n")[2]
    is_announced = announces_action(last_words)
    if explains(last_words) or (not is_announced and explains(f"{lead}\n{rest}")):
        return None
    is_fenced = len(re.findall(_FENCE, before)) % 2 == 1
    opening = text[max(spans[0].start - 40, 0) : spans[0].start + 10]
    is_tagged = not is_fenced and bool(re.search(rf"{_TAG}|<function=|<invoke ", opening))
    is_meant = is_announced or is_tagged or not (lead or rest)
    if not is_meant:
        return None if lead and rest else WrittenCalls("unclear")
    if not all(each.calls for each in spans):
        return WrittenCalls("botched")
    # A model that talks on has imagined the result, so only the calls before that are sound.
    sound = 1 + next((index for index, gap in enumerate(gaps) if _without_wrapping(gap)), len(gaps))
    return WrittenCalls("calls", [call for each in spans[:sound] for call in each.calls], lead)


def _spans(text: str, is_tool: Callable[[str], bool]) -> Iterator[_Span]:
    position = 0
    for _ in range(_MOST_CANDIDATES):
        found = re.compile(_START).search(text, position)
        if found is None:
            return
        start = found.start("call")
        calls, end = _read(text, start)
        is_tagged = bool(re.search(rf"(?:{_TAG})\s*$", text[max(start - 40, 0) : start]))
        broken = None if end else re.match(_NAME_IN_BROKEN_JSON, text[start : start + 200])
        if calls and (is_tagged or all(is_tool(call.name) for call in calls)):
            yield _Span(start, end, calls)
        elif broken and is_tool(broken[1]):
            closing = re.compile(f"{_FENCE}|{_TAG}").search(text, start)
            end = closing.start() if closing else len(text)
            yield _Span(start, end, [])
        position = end or found.end()


def _read(text: str, start: int) -> tuple[list[WrittenCall], int]:
    """The calls that begin here, and where they end: 0 if nothing well-formed does."""
    for pattern in _ELEMENTS:
        if element := re.compile(pattern, re.DOTALL).match(text, start):
            pairs = re.findall(_PARAMETER, element["body"], re.DOTALL)
            arguments = {name or key: value or other for name, value, key, other in pairs}
            if element["body"].strip() and not pairs:
                arguments = _json_at(element["body"].strip(), 0)[0]
            return _calls_in({"name": element["name"], "arguments": arguments}), element.end()
    if named := re.compile(r"([\w.-]+)\[ARGS\]").match(text, start):
        arguments, end = _json_at(text, named.end())
        return _calls_in({"name": named[1], "arguments": arguments}), end
    value, end = _json_at(text, start)
    return _calls_in(value), end


def _json_at(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)  # models leave newlines unescaped
    except (ValueError, RecursionError):
        return None, 0


def _calls_in(value: Any) -> list[WrittenCall]:
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list):
        value = value["tool_calls"]
    calls = [_call_in(each) for each in (value if isinstance(value, list) else [value])]
    return [call for call in calls if call] if all(calls) else []


def _call_in(value: Any) -> WrittenCall | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or "description" in value:  # a tool's definition has one
        return None
    name = next((value[key] for key in _NAME_KEYS if key in value), None)
    arguments = next((value[key] for key in _ARGUMENT_KEYS if key in value), None)
    if isinstance(arguments, str):
        arguments = _json_at(arguments, 0)[0]
    return WrittenCall(name, arguments) if isinstance(name, str) and isinstance(arguments, dict) else None


def _without_wrapping(text: str) -> str:
    """The prose, without the fences and tags at its ends."""
    lines = re.sub(_TAG, "", text).strip().split("\n")
    while lines and re.fullmatch(rf"{_FENCE}|[\s,]*", lines[-1]):
        lines.pop()
    while lines and re.fullmatch(rf"{_FENCE}|[\s,]*", lines[0]):
        del lines[0]
    return "\n".join(lines)
