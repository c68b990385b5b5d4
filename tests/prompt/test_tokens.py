import pytest

from tenon.core.messages import AssistantMessage, Image, ToolCall, ToolSpec, UserMessage
from tenon.prompt import count_message, count_text, count_tools

# Each text, and what the cl100k tokenizer makes of 20 copies of it.
COUNTED = [
    ("def total(items):\n    return sum(item.price * item.count for item in items if not item.free)\n", 420),
    ("The quick answer is that we do not know why the build fails on a clean machine. ", 361),
    ("请修复登录页面在手机上无法显示的问题，并补充测试。", 400),
    ("設定ファイルを読み込めない場合はエラーを表示します。", 500),
    ("Исправь ошибку при чтении файла настроек. ", 301),
    ("1024,3.14159,20270102,77,65535\n", 340),
    ("9f86d081884c7d659a2feaa0c55ad015a3bf4f1b\n", 540),
    ('{"id": 17, "tags": ["a", "b"], "owner": null},\n', 400),
]


@pytest.mark.parametrize(("text", "real"), COUNTED)
def test_estimates_are_near_a_real_tokenizer_and_lean_high(text, real):
    assert 0.9 * real <= count_text(text * 20) <= 2.2 * real


def test_odd_text_is_counted():
    assert count_text("") == 0
    assert count_text("\ud800\0") > 0


def test_images_arguments_and_schemas_count():
    text = "word " * 500
    assert count_message(UserMessage("", [Image("", "image/png")])) > 1000
    assert count_message(AssistantMessage([ToolCall("1", "edit", {"edits": [{"old": text}]})])) > 500
    assert count_tools([ToolSpec("read", "", {"description": text})]) > 500
