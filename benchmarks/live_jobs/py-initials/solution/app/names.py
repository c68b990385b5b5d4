import re

TITLES = ("dr", "mr", "ms")


def tidy(name):
    """Collapse runs of white space."""
    return re.sub(r"\s+", " ", name).strip()


def without_title(name):
    first, _, rest = tidy(name).partition(" ")
    return rest if first.lower().rstrip(".") in TITLES else tidy(name)


def initials(name):
    return "".join(word[0].upper() for word in name.split())
