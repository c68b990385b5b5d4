import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tenon.testing import ScriptedUI, call

PAGE = """<html><head><title>Café</title><script>track()</script></head><body><nav>Menu</nav><h1>Use</h1>
<p>See <a href="../api">the_api</a>.</p><pre><code class="language-python">x = 1</code></pre></body></html>"""
PDF = b"""%PDF-1.1
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 33>>stream
BT /F 9 Tf 9 9 Td (In a PDF)Tj ET
endstream endobj
trailer<</Root 1 0 R>>
startxref
0
%%EOF"""


@pytest.fixture
def serve():
    """`serve(path=(status, headers, body))` starts a server. A body of None never comes."""
    servers = []
    done = threading.Event()

    def start(**routes):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.asked.append(self.path)
                status, headers, body = routes[self.path.rpartition("/")[2]]
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                done.wait(30) if body is None else self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.asked = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    done.set()
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def fetch(start_agent, model):
    async def run(*calls, **options):
        agent = await start_agent(*(call("fetch", **each) for each in calls), "ok", **options)
        await agent.prompt("go")
        return [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]

    return run


async def test_a_page_becomes_markdown_and_a_pdf_text(serve, fetch):
    html = (200, {"Content-Type": "text/html; charset=latin-1"}, PAGE.encode("latin-1"))
    site = serve(page=html, paper=(200, {"Content-Type": "application/pdf"}, PDF))
    page, paper = await fetch({"url": f"{site.url}/docs/v1/page"}, {"url": f"{site.url}/paper"}, yes=True)
    assert page == f"Title: Café\n\n# Use\n\nSee [the_api]({site.url}/docs/api).\n\n```python\nx = 1\n```"
    assert "In a PDF" in paper


async def test_a_long_text_comes_in_pages_from_one_download(serve, fetch):
    text = "".join(f"line {number}\n" for number in range(5_000))
    site = serve(long=(200, {"Content-Type": "text/plain"}, text.encode()))
    first, second, third = await fetch(*({"url": f"{site.url}/long", "page": n} for n in (1, 2, 3)), yes=True)
    assert first.partition("\n\n[Part 1 of 2")[0] + second.partition("\n\n[Part 2")[0] == text
    assert "the last is 2" in third and site.asked == ["/long"]


async def test_an_allowed_host_on_a_private_address_still_needs_approval(serve, fetch):
    site = serve(a=(200, {}, b"text"))
    [refusal] = await fetch({"url": f"{site.url}/a"}, allow=["fetch:*"])
    assert f"private:127.0.0.1:{site.server_port}" in refusal and site.asked == []


async def test_a_redirect_is_judged_again(serve, fetch):
    other = serve(b=(200, {}, b"text"))
    site = serve(a=(302, {"Location": f"http://localhost:{other.server_port}/b"}, b""))
    ui = ScriptedUI(True, False)
    await fetch({"url": f"{site.url}/a"}, ui=ui)
    assert (site.asked, other.asked) == (["/a"], []) and "localhost" in ui.questions[1]
    [refusal] = await fetch({"url": f"{site.url}/a"}, yes=True, permissions={"deny": ["fetch:localhost"]})
    assert "fetch:localhost" in refusal and other.asked == []


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 21_000_000, 1)), "larger than the limit"),
        ((200, {"Content-Encoding": "gzip, gzip"}, b""), "not asked for"),
        ((200, {"Content-Type": "image/png"}, b"\x89PNG\0"), "is image/png"),
        ((302, {"Location": "a"}, b""), "redirects more than 10 times"),
        ((302, {"Location": "file:///etc/hostname"}, b""), "Only http and https"),
        ((404, {}, b"No such page"), "404 Not Found. No such page"),
        ((200, {}, None), "took more than"),
    ],
    ids=range(7),
)
async def test_bounds_and_failures(serve, fetch, home, route, message):
    (home / "settings.toml").write_text(f"[extensions.fetch]\ntimeout = {0.2 if route[2] is None else 60}")
    [result] = await fetch({"url": f"{serve(a=route).url}/a"}, yes=True)
    assert message in result
