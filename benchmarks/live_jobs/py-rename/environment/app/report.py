from shapes import calc


def describe(width, height):
    return f"{width}x{height} covers {calc(width, height)}"
