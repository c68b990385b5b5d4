"""What the words before a code block say that it is."""

import re

_EXAMPLE = (
    r"(?im)\b(?:examples?|e\.g|usage|use it|call it|outputs?|prints?|run|try|test(?:ing| it)|verify"
    r"|you can|executable)\b|^\W*(?:do not|don['’]t|avoid|never)\b"
)
_ALTERNATIVE = (
    r"(?im)^\W*(?:or|alternative(?:ly)?|(?:option|approach|variant) (?:[2-9]|[B-D]|two)"
    r"|if you(?:['’]d| would)? (?:prefer|rather))\b"
)
_THIS = r"(?: (?:this|these|the|it|following|code|lines?|function|block|version))*"
_REPLACE_THIS = r"(?:replace|change|find) th(?:is|ese)"
_OLD = rf"(?i)\W*(?:(?:before|old|original|current|{_REPLACE_THIS}){_THIS}|replace|find)\W*"
_NEW = rf"(?i)\W*(?:and )?(?:after|new|fixed|updated|(?:(?:replace|change){_THIS} )?(?:with|to)){_THIS}\W*"


def offers_example(lead: str) -> bool:
    return bool(re.search(_EXAMPLE, lead))


def offers_alternative(lead: str) -> bool:
    return bool(re.search(_ALTERNATIVE, lead))


def announces_old(line: str) -> bool:
    """As "Before:" and "Replace this:" do."""
    return bool(re.fullmatch(_OLD, line))


def announces_new(line: str) -> bool:
    """As "After:" and "With this:" do."""
    return bool(re.fullmatch(_NEW, line))
