"""Small statistics helpers."""


def mean(values):
    return sum(values) / len(values)


def median(values):
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


def spread(values):
    # Callers rely on 0 for an empty list.
    if not values:
        return 0
    return max(values) - min(values)
