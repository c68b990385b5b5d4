"""Token estimates that need no tokenizer. They run a little high, so that a prompt said to fit does."""

from collections.abc import Iterable

from tenon.core.messages import AssistantMessage, Message, ToolCall, ToolSpec

MESSAGE_TOKENS = 5  # the role and separators
CALL_TOKENS = 12  # a call's id and wrapping
IMAGE_TOKENS = 1600
_REMEMBERED = 50_000

# Tokenizers split where the kind of character changes, and split some kinds further. So each byte costs
# some eighths of a token, and so does each bit by which its kind differs from that of the byte before.
# The numbers were fitted to the cl100k, o200k and SmolLM2 tokenizers; later rows override earlier ones.
_KINDS = (  # first byte, last byte, kind, eighths
    (0x00, 0x1F, 0b00000000, 8),  # control characters
    (0x21, 0x7F, 0b00010000, 3),  # punctuation
    (0x09, 0x09, 0b01000101, 3),  # tab
    (0x0A, 0x0A, 0b00110000, 2),  # line feed
    (0x0D, 0x0D, 0b00000000, 1),  # carriage return
    (0x20, 0x20, 0b00100000, 1),  # space
    (0x30, 0x39, 0b11001111, 6),  # digits, which many models spell one by one
    (0x41, 0x5A, 0b00110001, 4),  # capitals
    (0x61, 0x7A, 0b00000000, 2),  # small letters
    (0x80, 0xBF, 0b00000001, 2),  # the rest of a UTF-8 sequence
    (0xC0, 0xDF, 0b00000001, 5),  # accents, Greek, Hebrew, Arabic
    (0xD0, 0xD1, 0b00000001, 2),  # Cyrillic
    (0xE0, 0xEF, 0b00000001, 8),  # Chinese, Japanese, Korean, Indic scripts
    (0xF0, 0xFF, 0b00111101, 8),  # emoji
)


def _tables() -> tuple[bytes, bytes]:
    kinds = bytearray(256)
    costs = bytearray(256)
    for first, last, kind, eighths in _KINDS:
        kinds[first : last + 1] = [kind] * (last + 1 - first)
        costs[first : last + 1] = [2**eighths - 1] * (last + 1 - first)
    return bytes(kinds), bytes(costs)


_KIND, _COST = _tables()
_counts: dict[int, int] = {}  # by hash, so that no text is kept alive


def count_text(text: str) -> int:
    count = _counts.get(hash(text))
    if count is None:
        if len(_counts) > _REMEMBERED:
            _counts.clear()
        count = _counts[hash(text)] = _estimate(text)
    return count


def _estimate(text: str) -> int:
    # As one long integer, the text is summed without a loop in Python.
    data = text.encode("utf-8", "replace")
    kinds = int.from_bytes(data.translate(_KIND))
    changes = (kinds ^ kinds >> 8).bit_count()
    return (int.from_bytes(data.translate(_COST)).bit_count() + changes + 7) // 8


def count_call(call: ToolCall) -> int:
    count = CALL_TOKENS + count_text(call.name) + count_text(call.malformed or "")
    for name, value in call.arguments.items():
        text = value if isinstance(value, str) else repr(value)
        count += 3 + count_text(name) + count_text(text) + text.count("\n") // 2  # JSON escapes line ends
    return count


def count_message(message: Message) -> int:
    if not isinstance(message, AssistantMessage):
        return MESSAGE_TOKENS + count_text(message.content) + IMAGE_TOKENS * len(message.images)
    count = MESSAGE_TOKENS
    for part in message.content:
        count += count_call(part) if isinstance(part, ToolCall) else count_text(part.text)
    return count


def count_tools(specs: Iterable[ToolSpec]) -> int:
    return sum(
        CALL_TOKENS + count_text(f"{spec.name} {spec.description} {spec.parameters}") for spec in specs
    )
