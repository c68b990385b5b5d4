"""The tools that every agent starts with."""

from tenon.tools.apply_patch import apply_patch
from tenon.tools.bash import bash, job
from tenon.tools.edit import edit
from tenon.tools.find import find
from tenon.tools.function import tool_from_function
from tenon.tools.grep import grep
from tenon.tools.ls import ls
from tenon.tools.read import read
from tenon.tools.tool import Tool
from tenon.tools.write import write


def builtin_tools() -> list[Tool]:
    return [
        tool_from_function(function, read_only=function in (read, grep, find, ls))
        for function in (read, write, edit, bash, grep, find, ls, apply_patch, job)
    ]
