"""What a request allows a small model to change. Only English is understood."""

import re

REMOVING = r"(?i)\b(?:remov|delet|drop|renam|replac|inlin|merg|mov(?:e|ing)|rewr[io]t|from scratch|get rid)"
_CLAUSE = r"(?:(?![.;,!?](?:\s|$)| but | and (?:add|make|fix|then) ).){0,200}"
_TOUCH = r"(?:chang|touch|modif|edit|alter|break|remov|delet|renam|rewrit|reformat|export)"
_PROHIBITION = (
    rf"(?i)\b(?:do not|don['’]t|never|without) {_TOUCH}{_CLAUSE}"
    r"|\b(?:leave|keep|leaving|keeping) (?:(?![.;!?]\s).){1,100}? "
    r"(?:alone|unchanged|untouched|intact|the same|as (?:it |they )?(?:is|are))\b"
)
_DESCRIBES_CODE = r"(?i)\b(?:removes|deletes|drops|renames|replaces|merges|moves|rewrites)\b"
_ALL_CODE = (
    r"(?i)\b(?:every(?:where|thing)|throughout|others|the rest|callers?|uses|usages?)\b"
    r"|\b(?:all|every|each|other)(?: \w+){0,2} "
    r"(?:function|method|class|code|file|bug|error|problem|call|use|place|occurrence|reference|them|one)"
)


def without_prohibitions(request: str) -> str:
    """A clause such as "do not touch the other functions" has the very words that would allow it."""
    return re.sub(_PROHIBITION, "", request)


def asks_for_removal(request: str) -> bool:
    """As "drop the helper" does, and "it drops the last item" does not."""
    return bool(re.search(REMOVING, re.sub(_DESCRIBES_CODE, "", without_prohibitions(request))))


def reaches_all_code(request: str) -> bool:
    """As "and all other bugs" does, and "the sum of all prices" does not."""
    return bool(re.search(_ALL_CODE, without_prohibitions(request)))
