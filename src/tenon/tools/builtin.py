"""The tools that every agent starts with."""

from tenon.tools.bash import bash, job
from tenon.tools.change_files import apply_patch, edit, write
from tenon.tools.function import tool_from_function
from tenon.tools.grep import grep
from tenon.tools.list_files import find, ls
from tenon.tools.read import read
from tenon.tools.tool import Tool


def builtin_tools() -> list[Tool]:
    return [
        tool_from_function(function, read_only=function in (read, grep, find, ls))
        for function in (read, write, edit, bash, grep, find, ls, apply_patch, job)
    ]
