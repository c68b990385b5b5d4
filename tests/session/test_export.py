import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from tenon.core.entries import CompactionEntry
from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, Image, ToolCall, UserMessage
from tenon.session.export import export, to_html, to_markdown

MARKUP = [
    '</pre></title><script>document.title="ran"</script><img src=x onerror="document.title=1">',
    "```\nan open fence",
    "`````\n</details>\n## User\n<!-- open comment",
    "[link](javascript:void(0))",
    "[name]: missing.html",
    "\x1b[2Jescape",
]


def edit(path, old, new):
    diff = f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"
    return {"path": path, "action": "update", "diff": diff}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def say_everywhere(talk, text):
    talk.session.set_label(talk.user(text), text)
    talk.session.set_name(text)
    talk.tool(text, text, {"edits": [edit(text, text, text)]}, command=text)
    talk.reply(text, model=text, stop_reason="error", error=text)
    talk.session.append(CompactionEntry(text))
    talk.turn("last question", "last answer")


@pytest.mark.parametrize("text", MARKUP)
def test_text_stays_text(talk, text):
    say_everywhere(talk, text)
    rendered = MarkdownIt("commonmark").render(to_markdown(talk.session))
    assert "<h2>Assistant</h2>\n<blockquote>\n<p>last answer" in rendered
    for page in (Page(to_html(talk.session)), Page(rendered)):
        assert not {"script", "img", "a"} & set(page.tags)
        assert page.attributes <= {"class", "open", "charset", "content", "http-equiv", "name"}
        assert text.replace("\x1b", "\\x1b") in page.text and "\x1b" not in page.text


@pytest.mark.parametrize("render", [to_html, to_markdown])
def test_it_shows_the_whole_branch_and_each_diff_once(talk, render):
    first, _ = talk.turn("fix it", "abandoned")
    talk.session.move_to(first)
    by_tool, by_block = edit("a.py", "old_a", "new_a"), edit("b.py", "old_b", "new_b")
    talk.tool("edit", "Edited", {"edits": [by_tool]}, path="a.py")
    talk.session.append_custom("tenon.request", {"edits": [by_tool, by_block]})
    talk.session.append(CompactionEntry("the gist"))
    talk.session.append_message(AssistantMessage([ToolCall("c", "bash", {"command": "make"})], "aborted"))

    document = render(talk.session)

    assert (document.count("+new_a"), document.count("-old_b")) == (1, 1)
    assert all(text in document for text in ("the gist", "Interrupted", "bash make (no result)"))
    assert "abandoned" not in document


def test_a_reply_cannot_make_a_viewer_load_an_image_or_follow_a_script(talk):
    talk.turn("one", "![pixel](missing.png)")
    talk.turn("two", "[link](javascript:void(0))")
    assert "img" not in Page(to_html(talk.session)).tags
    assert to_markdown(talk.session).count("```markdown") == 2


def test_the_page_renders_replies_and_holds_its_images(talk):
    talk.session.append_message(UserMessage("look", [Image("AAAA", 'image/png" onload="x')]))
    talk.reply("It is **bold** and `code`.")
    page = Page(to_html(talk.session))
    assert {"strong", "code", "img"} <= set(page.tags) and "onload" not in page.attributes


def test_only_an_earlier_export_is_overwritten(talk, root):
    talk.turn("one")
    export(talk.session, root / "out.HTML")
    talk.turn("second thought")
    export(talk.session, root / "out.HTML")
    assert "second thought" in (root / "out.HTML").read_text()

    (root / "README.md").write_text("mine")
    for name, message in [("README.md", "exists"), ("out.pdf", "format"), ("no/out.md", "No such")]:
        with pytest.raises(TenonError, match=message):
            export(talk.session, root / name)
    assert (root / "README.md").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_runs_nothing(talk, root):
    say_everywhere(talk, MARKUP[0])
    talk.session.set_name("Untouched")
    export(talk.session, root / "page.html")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update dump-dom" + " no-sandbox" * (
        hasattr(os, "geteuid") and not os.geteuid()
    )
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={root / 'profile'}"]
    dom = subprocess.run([*command, (root / "page.html").as_uri()], capture_output=True, text=True).stdout
    assert "<title>Untouched</title>" in dom and 'class="added"' in dom
    assert MARKUP[0] in Page(dom).text and "script" not in Page(dom).tags
