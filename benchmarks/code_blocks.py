"""CPU time of the code block parser on a streamed reply: `python benchmarks/code_blocks.py`."""

import re
from itertools import cycle, islice
from time import process_time

from tenon.mapper.reply.blocks import BlockParser

SECTION = """## How it works

The **parser** reads each `token` once, and keeps a small stack of what is open.

- One item, with a [link](https://example.com)
- Another, about `src/app.py`

```python
def total(items):
    return sum(item.price for item in items)
```

"""
REPLIES = {
    "Markdown": re.findall(r"\S+\s*", SECTION),
    "one long line": ["word "],
    "one line of backticks": ["`````"],
    "one block": ["```\n# filepath: a.py\n", *["x = 1\n"] * 500_000],
}


def milliseconds(deltas: list[str]) -> float:
    began, parser = process_time(), BlockParser()
    for delta in deltas:
        parser.feed(delta)
    parser.finish()
    return 1000 * (process_time() - began)


if __name__ == "__main__":
    print(f"{'deltas':<24}{50_000:>10,}{500_000:>10,}")
    for name, pieces in REPLIES.items():
        streams = (list(islice(cycle(pieces), count)) for count in (50_000, 500_000))
        print(
            f"{name:<24}"
            + "".join(f"{min(milliseconds(each) for _ in range(3)):>7.0f} ms" for each in streams)
        )
