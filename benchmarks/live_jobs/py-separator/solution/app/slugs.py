import re

WORD = re.compile(r"[a-z0-9]+")


def slugify(title, sep="-"):
    words = WORD.findall(title.lower())
    return sep.join(words)


def shorten(text, limit=20):
    if len(text) <= limit:
        return text
    return text[:limit - 3] + "..."
