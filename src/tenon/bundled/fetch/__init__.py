"""The `fetch` tool: a web page or PDF as Markdown, a page at a time."""

from tenon import ExtensionContext, TenonError

PAGE_CHARS = 30_000
_KEPT = 8  # documents, so that reading on does not download again


def setup(ctx: ExtensionContext) -> None:
    documents: dict[str, str] = {}
    ctx.register_rule_kind("fetch")
    ctx.register_rule_kind("private")

    @ctx.register_tool(read_only=True)
    async def fetch(url: str, page: int = 1) -> str:
        """Read a web page or PDF as Markdown."""
        if page <= 1 or url not in documents:
            from tenon.bundled.fetch.download import document_at

            documents[url] = await document_at(ctx, url)
            if len(documents) > _KEPT:
                del documents[next(iter(documents))]
        pages = _pages(documents[url], min(PAGE_CHARS, ctx.model.context_window if ctx.model else PAGE_CHARS))
        if page > len(pages):
            raise TenonError(f"There is no page {page}: the last is {len(pages)}.")
        page = max(page, 1)
        more = f" Pass page={page + 1} for the next." if page < len(pages) else ""
        return pages[page - 1] + (f"\n\n[Part {page} of {len(pages)}.{more}]" if len(pages) > 1 else "")


def _pages(text: str, size: int) -> list[str]:
    """Cut at a line's end where there is one."""
    pages = []
    start = 0
    while len(text) - start > size:
        end = text.rfind("\n", start + size // 2, start + size) + 1 or start + size
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:] or "(The page has no text.)"]
