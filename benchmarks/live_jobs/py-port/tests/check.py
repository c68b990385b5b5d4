from unittest import TestCase

from address import parse_port

assert parse_port(" 1 ") == 1 and parse_port("65535") == 65535
for text in ("0", "65536"):
    TestCase().assertRaises(ValueError, parse_port, text)
