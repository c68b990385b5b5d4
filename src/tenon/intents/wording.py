"""What the words of a request or a reply show that it is for. Only English shows anything."""

import re

_CHANGE = r"(?:updat|chang|fix|modifi|modify|add|remov|delet|renam|edit|correct|implement|replac|refactor)"
_CLAIM = (
    r"(?i)\b(?:I(?:['’]ve| have|['’]ll| will)?|(?:has|have) been|here(?:['’]s| is| are) the) "
    rf"(?:now )?{_CHANGE}"
)
_NOT_A_NAME = r"\b(?![(/-]|\.\w)"  # as in search.py and run()
_ORDER = r"(?:^\W*(?:@\S+\s+)*|[.,;:!?\n]\s*|\b(?:and|then|please|also|first|you|to) )"
_COMMANDS = (
    rf"(?i){_ORDER}(?:run|execute|commit|install|compile|search|grep){_NOT_A_NAME}"
    rf"|\b(?:git|failing|tests? (?:pass|fail)){_NOT_A_NAME}"
)
_RUN_FIRST = r"(?i)\W*(?:@\S+\s+)*(?:please |first,? )?(?:run|execute) (?!(?:in|should|must|is) )"
_QUESTION = (
    r"(?i)\W*(?:@\S+\s+)*(?:in \S+ )?(?:please |(?:can|could) you )?"
    r"(?:what|why|how|where|which|who|does|is|are|explain|describe|show|list|summari[sz]e|review|tell)"
    + _NOT_A_NAME
)


def claims_a_change(prose: str) -> bool:
    """As "I have fixed it." and "Here is the updated file." do."""
    return bool(re.search(_CLAIM, prose))


def only_asks(request: str) -> bool:
    """Whether the user wants an answer, as in "Why is it slow?", and no change."""
    return bool(re.match(_QUESTION, request))


def calls_for_commands(request: str) -> bool:
    """As "Fix it and run the tests" does."""
    return bool(re.search(_COMMANDS, request))


def starts_with_a_command(request: str) -> bool:
    """As "Run the tests, and fix what fails" does."""
    return bool(re.match(_RUN_FIRST, request))
