"""From a downloaded body to text that a model can read."""

import re
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag, UnicodeDammit
from markdownify import MarkdownConverter

from tenon import TenonError, pdf_text

MAX_HTML_BYTES = 5_000_000
_NOT_CONTENT = ["script", "style", "noscript", "template", "svg", "iframe", "nav", "head"]
_TEXT_KINDS = r"text/.*|.*[/+](json|xml|yaml|toml|javascript|x-sh|x-ndjson)"


def as_markdown(body: bytes, kind: str, charset: str | None, url: str) -> str:
    if body.startswith(b"%PDF-"):
        return pdf_text(body, url)
    if kind in ("text/html", "application/xhtml+xml") or (
        not kind and re.match(rb"(?i)\s*<(!doctype|html)", body)
    ):
        return _from_html(body, charset, url)
    if not re.fullmatch(_TEXT_KINDS, kind) and b"\0" in body[:8192]:
        raise TenonError(f"{url} is {kind or 'binary'}, which is not text, a web page or a PDF.")
    return UnicodeDammit(body, [charset or "utf-8"]).unicode_markup or ""


def _from_html(body: bytes, charset: str | None, url: str) -> str:
    if len(body) > MAX_HTML_BYTES:
        raise TenonError(f"{url} is larger than the limit of {MAX_HTML_BYTES // 10**6} MB for a web page.")
    page = BeautifulSoup(body, "html.parser", from_encoding=charset)
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for element in page.find_all(_NOT_CONTENT):
        element.extract()
    for element in page.find_all(["a", "img"]):
        _make_absolute(element, url)
    converter = MarkdownConverter(
        heading_style="ATX",
        escape_underscores=False,
        escape_asterisks=False,
        code_language_callback=_language,
    )
    try:
        text = re.sub(r"\n{3,}", "\n\n", converter.convert_soup(page)).strip()
    except RecursionError:
        text = page.get_text("\n", strip=True)
    return text if not title or title in text[:500] else f"Title: {title}\n\n{text}"


def _make_absolute(element: Tag, url: str) -> None:
    attribute = "href" if element.name == "a" else "src"
    target = str(element.get(attribute, ""))
    try:
        element[attribute] = "" if target.startswith(("#", "data:", "javascript:")) else urljoin(url, target)
    except ValueError:
        element[attribute] = ""


def _language(block: Tag) -> str:
    classes = " ".join(str(each.get("class", "")) for each in (block, block.code, block.parent) if each)
    found = re.search(r"(?:language|lang|highlight)-([\w+#]+)", classes)
    return found[1] if found else ""
