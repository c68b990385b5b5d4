"""What the words around a code block say that it is. They are read as English; other words say nothing."""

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
_ACTION = (
    r"(?im)\b(?:(?:I|we)(?:['’]ll| will| need to| must|(?: am|['’]m) going to)|let(?: me|['’]s))\b"
    r"|^\W*(?:now,? )?(?:call|read|runn|writ|us|check|edit|search|creat)ing\b"
)
_EXPLANATION = (
    r"(?i)\b(?:examples?|e\.g|for instance|such as|would|could|might|you can|looks? like|like (?:this|so)"
    r"|format|syntax|illustrat\w+|explain|show you|quot\w+|says|not (?:run|call|execute|do)\w*"
    r"|won['’]t|never|don['’]t)\b"
)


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


def announces_action(lead: str) -> bool:
    """As "I will read it first." does."""
    return bool(re.search(_ACTION, lead))


def explains(prose: str) -> bool:
    """Whether it speaks of something, as "A call looks like this:" does, rather than do it."""
    return bool(re.search(_EXPLANATION, prose))
