"""The tools that every agent starts with."""

from tenon.tools.bash import bash_tool, job
from tenon.tools.change_files import apply_patch, edit, write
from tenon.tools.function import tool_from_function
from tenon.tools.grep import grep
from tenon.tools.list_files import find, ls
from tenon.tools.read import read
from tenon.tools.tool import Tool


def builtin_tools() -> list[Tool]:
    tools = [
        tool_from_function(function, read_only=function in (read, grep, find, ls))
        for function in (read, write, edit, grep, find, ls, apply_patch, job)
    ]
    return [*tools[:3], bash_tool(), *tools[3:]]
