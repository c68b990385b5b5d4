"""What other agents call Tenon's tools and their arguments. Models trained there bring the names along.

The names are those of Claude Code, Codex, Gemini CLI, Cursor, opencode and pi. One is listed only if it has
one meaning. Names are compared without their case, `_` and `-`.
"""

import re
import shlex
from collections.abc import Callable, Collection
from typing import Any

from tenon.core.messages import ToolCall

_TOOLS = {
    "read": "read_file view view_file notebook_read",
    "write": "write_file create_file write_to_file",
    "edit": "multi_edit edit_file replace search_replace str_replace",
    "apply_patch": "patch",
    "bash": "shell shell_command exec_command run_shell_command run_terminal_cmd run_command execute_command",
    "job": "bash_output kill_shell kill_bash",
    "grep": "grep_search grep_files search_file_content rg ripgrep",
    "find": "glob glob_file_search find_files",
    "ls": "list list_dir list_directory list_files",
    "todo": "todo_write write_todos update_plan",
    "ask": "ask_user ask_user_question ask_followup_question question request_user_input",
    "fetch": "web_fetch",
    "delegate": "task agent",
}
_IMPLIED: dict[str, dict[str, Any]] = {"killshell": {"stop": True}, "killbash": {"stop": True}}
# Anthropic's text editor is one tool, whose `command` says what it does.
_EDITORS = ("strreplaceeditor", "strreplacebasededittool")
_EDITOR_COMMANDS = {"view": "read", "create": "write", "str_replace": "edit"}

_ARGUMENTS = {
    "path": "file_path file filename absolute_path target_file notebook_path directory dir dir_path "
    "target_directory relative_workspace_path",
    "offset": "start_line start_line_one_indexed line_start",
    "limit": "head_limit max_results",
    "content": "contents file_text text step",
    "old": "old_string old_str old_text",
    "new": "new_string new_str new_text",
    "snippet": "code_edit",
    "replace_all": "allow_multiple",
    "patch": "input patch_text",
    "command": "cmd",
    "workdir": "cwd directory dir_path working_directory",
    "background": "run_in_background is_background",
    "id": "bash_id shell_id job_id",
    "pattern": "regex query glob glob_pattern",
    "glob": "include include_pattern",
    "ignore_case": "i case_insensitive",
    "files_only": "l names_only",
    "todos": "plan items",
    "options": "choices",
}
# They say why a call is made, or ask for what Tenon does anyway.
_IDLE = (
    "description explanation instruction instructions justification n line_numbers pages active_form "
    "priority id header yield_time_ms max_output_tokens login require_user_approval"
)
_IDLE_VALUES = {
    "multiline": False,
    "merge": False,
    "multiselect": False,
    "expectedreplacements": 1,
    "dangerouslydisablesandbox": False,
    "withescalatedpermissions": False,
    "sandboxpermissions": "use_default",
    "respectgitignore": True,
    "format": "markdown",
}
# Without the quotes, a shell would expand what the patch holds.
_PATCH_COMMAND = r"""apply_patch *<< *(['"])(\w+)\1\n(?P<patch>(?:(?!\2\n).*\n)*)\2"""
_FILE_TYPES = {
    "python": "py",
    "js": "{js,jsx,mjs,cjs}",
    "ts": "{ts,tsx,mts,cts}",
    "rust": "rs",
    "ruby": "rb",
    "c": "{c,h}",
    "cpp": "{cpp,cc,cxx,hpp,hh,h}",
    "csharp": "cs",
    "kotlin": "{kt,kts}",
    "markdown": "md",
    "yaml": "{yaml,yml}",
}

Arguments = dict[str, Any]


def _context(value: Any, known: Arguments) -> Arguments:
    return {"context": max(int(value), int(known.get("context", 0)))}


def _whole_file(value: Any, known: Arguments) -> Arguments:
    """Cursor's tool wants a range of lines even then, and ignores it."""
    return {"offset": 1, "limit": 0} if value else {}


def _last_line(value: Any, known: Arguments) -> Arguments:
    if known.get("limit") == 0:
        return {}
    return {"limit": max(int(value) - max(int(known.get("offset", 1)), 1) + 1, 1)} if int(value) > 0 else {}


def _line_range(value: Any, known: Arguments) -> Arguments:
    first, last = value
    return {"offset": first} | _last_line(last, {"offset": first})


def _literal(value: Any, known: Arguments) -> Arguments:
    return {"pattern": re.escape(known["pattern"])} if value else {}


def _file_type(value: Any, known: Arguments) -> Arguments:
    if "glob" in known:
        raise ValueError
    return {"glob": f"*.{_FILE_TYPES.get(value, value)}"}


def _one_question(value: Any, known: Arguments) -> Arguments:
    (asked,) = value
    return {"question": asked["question"], "options": list(map(_option, asked.get("options", ())))}


def _option(option: Any) -> Any:
    if not isinstance(option, dict):
        return option
    return f"{option['label']}: {option['description']}" if option.get("description") else option["label"]


# Arguments whose value needs converting too: for each, an argument that the tool must have, and the way.
_CONVERSIONS: dict[str, tuple[str, Callable[[Any, Arguments], Arguments]]] = {
    **dict.fromkeys(("a", "b", "c", "before", "after"), ("context", _context)),
    **dict.fromkeys(("endline", "lineend", "endlineoneindexedinclusive"), ("offset", _last_line)),
    **dict.fromkeys(("viewrange", "linerange"), ("offset", _line_range)),
    **dict.fromkeys(("literal", "fixedstrings"), ("ignore_case", _literal)),
    "shouldreadentirefile": ("offset", _whole_file),
    "type": ("glob", _file_type),
    "outputmode": ("files_only", lambda value, _: {"files_only": value == "files_with_matches"}),
    "casesensitive": ("ignore_case", lambda value, _: {"ignore_case": not value}),
    "timeoutms": ("timeout", lambda value, _: {"timeout": float(value) / 1000}),
    "prompt": ("prompts", lambda value, _: {"prompts": [value]}),
    "subagenttype": ("agent", lambda value, _: {"agent": value.replace("general-purpose", "general")}),
    "questions": ("question", _one_question),
}


def own_tool_name(name: str) -> str | None:
    """Tenon's name for a tool that another agent calls `name`: "find" for "Glob". None if it has none."""
    return next((own for own, others in _TOOLS.items() if _is_among(name, f"{own} {others}")), None)


def rename_call(call: ToolCall, offered: Collection[str]) -> None:
    """Make a call to a tool that is not `offered` a call to the one that it means, if there is one."""
    if call.name in offered:
        return
    name = _bare(call.name.removeprefix("functions."))
    arguments = call.arguments | _IMPLIED.get(name, {})
    own = own_tool_name(name)
    if name in _EDITORS:
        own = _EDITOR_COMMANDS.get(str(arguments.pop("command", "")))
    if own and own in offered:
        call.name = own
        call.arguments = arguments


def own_argument_name(name: str, properties: Collection[str]) -> str | None:
    """The one of a tool's `properties` that `name` stands for."""
    return next((own for own in properties if _is_among(name, f"{own} {_ARGUMENTS.get(own, '')}")), None)


def converted(name: str, value: Any, known: Arguments, properties: Collection[str]) -> Arguments | None:
    """The arguments that a foreign one amounts to, beside the `known` ones. None if it is not understood."""
    needed, convert = _CONVERSIONS.get(_bare(name), ("", None))
    if convert and needed in properties:
        try:
            return convert(value, known)
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
            return None
    is_idle = _is_among(name, _IDLE) or (name == "prompt" and "url" in properties)
    return {} if is_idle or _IDLE_VALUES.get(_bare(name), ...) == value else None


def command_line(words: list[str]) -> str:
    """Codex gives a command as a list, often `bash -lc LINE`."""
    is_wrapped = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc")
    return words[2] if is_wrapped else shlex.join(words)


def patch_in(arguments: Arguments) -> str | None:
    """Codex also has `apply_patch` as a program. This is the patch, if a command runs that and no more."""
    command = arguments.get("command", arguments.get("cmd"))
    match command:
        case ["apply_patch", str(patch)]:
            return patch
        case [str(), str(), str()]:
            command = command_line(command)
    found = re.fullmatch(_PATCH_COMMAND, command.strip()) if isinstance(command, str) else None
    return found["patch"] if found else None


def _is_among(name: str, names: str) -> bool:
    return _bare(name) in _bare(names).split()


def _bare(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
