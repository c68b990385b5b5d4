from shapes import area


def describe(width, height):
    return f"{width}x{height} covers {area(width, height)}"
