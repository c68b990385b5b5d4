"""Finding the options that hold a query's letters in order."""

from collections.abc import Sequence


class Fuzzy:
    def __init__(self, options: Sequence[str]) -> None:
        self._folded = [option.lower() for option in options]

    def search(self, query: str) -> list[int]:
        """Indexes, best first: a match at the start, then each word whole, then scattered letters."""
        words = query.lower().split()
        folded = self._folded
        if not words:
            return list(range(len(folded)))
        from rapidfuzz.distance import LCSseq
        from rapidfuzz.process import extract

        longest = max(words, key=len)
        found = extract(longest, folded, scorer=LCSseq.similarity, score_cutoff=len(longest), limit=None)
        indexes = [index for _, _, index in found]
        for word in set(words) - {longest}:
            indexes = [i for i in indexes if LCSseq.similarity(word, folded[i]) == len(word)]
        return sorted(indexes, key=lambda i: _rank(words, folded[i]))


def _rank(words: list[str], option: str) -> int:
    return 0 if option.startswith(words[0]) else 1 + sum(word not in option for word in words)
