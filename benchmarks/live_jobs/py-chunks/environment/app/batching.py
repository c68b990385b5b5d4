"""Helpers for working in batches."""


def chunks(items, size):
    result = []
    for start in range(0, len(items), size):
        result.append(items[start:start + size - 1])
    return result


def flatten(batches):
    # Only one level deep.
    return [item for batch in batches for item in batch]
