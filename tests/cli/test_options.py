import random

from tenon.cli.arguments import build_parser
from tenon.cli.options import OPTIONS, read_plain

FLAGS = [flag for option in OPTIONS for flag in option.flags]
WORDS = [
    "go",
    "7",
    "1.5",
    "",
    " ",
    "json",
    "chat",
    "@a b",
    "-",
    "--",
    "-5",
    "-pc",
    "--model=m",
    "--new",
    "-x y",
]


def test_a_line_that_is_read_without_argparse_means_the_same():
    chance = random.Random(1)
    parser = build_parser()
    read = 0
    for _ in range(5_000):
        line = [chance.choice(chance.choice([FLAGS, WORDS])) for _ in range(chance.randrange(7))]
        if plain := read_plain(line):
            options, unknown = parser.parse_known_args(line)
            assert (vars(plain), []) == (vars(options), unknown), line
            read += 1
    assert read > 1_000


def test_the_usual_lines_are_plain():
    assert read_plain([])
    assert read_plain(["--model", "m", "--context-window", "9", "--yes", "-c", "-p", "Fix", "it"])
