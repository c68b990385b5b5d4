"""Whether a command line only looks. It says no to whatever it does not know."""

import re

from tenon.permissions.command_line import SimpleCommand, parse

_WITH_ANY_ARGUMENTS = (
    r"basename|cat|cd|cmp|column|comm|cut|df|diff|dirname|du|echo|egrep|false|fgrep|fold|grep|head|id|jq"
    r"|ls|md5sum|nl|nproc|od|paste|pwd|readlink|realpath|rev|seq|sha1sum|sha256sum|sleep|stat|strings|tac"
    r"|tail|tr|true|type|uname|wc|which|whoami"
)
# The options that make a program write a file or run another. Long ones can be abbreviated.
_WITHOUT_OPTIONS = {
    "find": r"-(exec|ok|delete|fprint|fls).*",
    "rg": r"--(pre|hostname-bin|search-zip)(=.*)?|-[a-zA-Z]*z.*",
    "sort": r"-[a-zA-Z]*[oT].*|--(o|co|t).*",
    "tree": r"-[a-zA-Z]*[oR].*",
    "file": r"-[a-zA-Z]*C.*|--co.*",
    "printf": r"-v.*",
    "git": r"--(ou|ext|textc|op|filters).*|-[a-zA-Z]*O.*",
}
_GIT_LOOKS = {
    *("status", "log", "diff", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "rev-list"),
    *("cat-file", "describe", "shortlog", "merge-base", "show-ref", "for-each-ref", "check-ignore"),
}
_GIT_LISTS = (
    r"(branch|tag|remote)( (-a|-r|-v|-vv|-l|--all|--list|--show-current))*|(stash|worktree) list|reflog"
)
_SED_PRINTS = r"((\d+|\$|/[^/\\\[\n]*/)(,(\d+|\$|/[^/\\\[\n]*/))?[pq];? ?)+"


def is_read_only(command: str) -> bool:
    """True only if no part of the line can change a file or start an unknown program."""
    line = parse(command)
    if line is None or not all(map(only_looks, line.commands)):
        return False
    return not any(
        each.writes or each.target.dynamic or "/dev/" in each.target.text for each in line.redirects
    )


def only_looks(command: SimpleCommand) -> bool:
    if command.assignments or command.construct or not command.words or command.words[0].dynamic:
        return False
    program, *arguments = (word.text for word in command.words)
    if re.fullmatch(_WITH_ANY_ARGUMENTS, program):
        return True
    # A variable, or a glob that matches a file named like one, could turn into an option.
    if any(word.dynamic or (word.globbed and word.text[0] in "*?[-") for word in command.words):
        return False
    if program in _WITHOUT_OPTIONS:
        harmless = not any(re.fullmatch(_WITHOUT_OPTIONS[program], each, re.DOTALL) for each in arguments)
        return harmless and (program != "git" or _git_only_looks(arguments))
    if program == "sed":
        script, *files = [each for each in arguments if each != "-n"] or [""]
        return bool(re.fullmatch(_SED_PRINTS, script)) and not any(each.startswith("-") for each in files)
    return program == "uniq" and all(re.fullmatch(r"-[cdiu]+", each) for each in arguments)


def _git_only_looks(arguments: list[str]) -> bool:
    arguments = arguments[1:] if arguments[:1] == ["--no-pager"] else arguments
    return bool(arguments) and (
        arguments[0] in _GIT_LOOKS or bool(re.fullmatch(_GIT_LISTS, " ".join(arguments)))
    )
