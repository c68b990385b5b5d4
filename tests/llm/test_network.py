"""HTTP, proxies and certificates, against small servers of our own on loopback."""

import asyncio
import datetime
import gzip
import ssl
from contextlib import AsyncExitStack, closing, suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tenon.llm.model_errors import ModelError, Transient
from tenon.llm.transport.http import HttpClient
from tenon.llm.transport.network import Address, proxy_for

HOST = "models.test"  # only our proxies are asked for it
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@pytest.fixture(autouse=True)
def no_ambient_proxy(monkeypatch):
    for name in "http_proxy", "https_proxy", "all_proxy", "no_proxy":
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def certificate(tmp_path):
    """A self-signed certificate's file, and a server's context that presents it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Company"), datetime.timedelta(1)
    names = x509.SubjectAlternativeName([x509.DNSName(HOST), x509.DNSName("localhost")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(names, False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path / "company.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return str(path), context


@pytest.fixture
async def serve():
    """`await serve(talk)`: the port of a server that runs `talk(reader, writer)` for each connection."""
    async with AsyncExitStack() as stack:

        async def start(talk, context=None):
            async def handle(reader, writer):
                with suppress(OSError, asyncio.IncompleteReadError), closing(writer):
                    await talk(reader, writer)

            server = await asyncio.start_server(handle, "127.0.0.1", 0, ssl=context)
            stack.callback(server.close)
            return server.sockets[0].getsockname()[1]

        yield start


def answering(response, heads=None):
    async def talk(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if heads is not None:
            heads.append(head.decode())
        writer.write(response)
        await writer.drain()

    return talk


@pytest.fixture
async def get():
    client = HttpClient()

    async def fetch(url):
        async with client.request(url, {"authorization": "Bearer key"}, None, 5) as response:
            return await response.read_all(1 << 30)

    yield fetch
    client.close()


@pytest.mark.parametrize(
    "response", [b"HTTP/1.0 200 OK\r\n\r\nok", b"HTTP/1.1 103 Hints\r\nLink: a\r\n\r\n" + OK]
)
async def test_bodies_without_a_length_and_interim_responses(serve, get, response):
    assert await get(f"http://127.0.0.1:{await serve(answering(response))}") == b"ok"


@pytest.mark.parametrize(
    "response, message",
    [
        (b"SSH-2.0\r\n", "not valid HTTP"),
        (OK[:-1], "closed"),
        (b"HTTP/1.1 200 OK\r\nA: " + b"a" * 2**21, "headers"),
    ],
    ids=["not HTTP", "cut short", "endless header"],
)
async def test_a_broken_response_is_a_failure(serve, get, response, message):
    with pytest.raises(Transient, match=message):
        await get(f"http://127.0.0.1:{await serve(answering(response))}")


@pytest.mark.parametrize(
    "rest",
    [
        b"A: folded\r\n over\r\nContent-Length: 2\r\n\r\nok",
        b"Content-Length: 2\r\ncontent-length: 2\r\n\r\nok",
        b"Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n",
        b"A: b\nContent-Length: 2\n\nok",
        b"Transfer-Encoding: chunked\r\n\r\n2  \r\nok\r\n0\r\n\r\n",
        b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"ok", mtime=0),
    ],
)
async def test_a_sloppy_response_is_read(serve, get, rest):
    port = await serve(answering(b"HTTP/1.1 200 OK\r\n" + rest))
    assert await get(f"http://127.0.0.1:{port}") == b"ok"


async def test_an_unknown_compression_is_named(serve, get):
    port = await serve(answering(b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n\x0b"))
    with pytest.raises(ModelError, match="compressed with 'br'"):
        await get(f"http://127.0.0.1:{port}")


def test_the_systems_proxy_is_used_on_a_mac(monkeypatch):
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"https": "http://proxy.test:3128"})
    monkeypatch.setattr("urllib.request.proxy_bypass", lambda host: host == "direct.test")
    monkeypatch.setattr("sys.platform", "darwin")
    assert proxy_for(Address.parse(f"https://{HOST}")).port == 3128
    assert proxy_for(Address.parse("https://direct.test")) is None


async def test_a_kept_connection_that_the_server_drops_is_replaced_unnoticed(serve, get):
    async def talk(reader, writer):
        await answering(OK)(reader, writer)
        await reader.read(1)

    url = f"http://127.0.0.1:{await serve(talk)}"
    assert [await get(url), await get(url)] == [b"ok", b"ok"]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
async def test_a_company_certificate_is_trusted_once_it_is_named(
    serve, get, certificate, monkeypatch, variable
):
    path, context = certificate
    port = await serve(answering(OK), context)
    with pytest.raises(ModelError, match=r"not trusted.*SSL_CERT_FILE") as caught:
        await get(f"https://localhost:{port}")
    assert not isinstance(caught.value, Transient)
    monkeypatch.setenv(variable, path)
    assert await get(f"https://localhost:{port}") == b"ok"
    with pytest.raises(ModelError, match="mismatch"):
        await get(f"https://127.0.0.1:{port}")


async def test_plain_http_goes_to_the_proxy_with_its_whole_url(serve, get, monkeypatch):
    heads = []
    monkeypatch.setenv("HTTP_PROXY", f"me:p%40ss@127.0.0.1:{await serve(answering(OK, heads))}")
    assert await get(f"http://{HOST}/v1") == b"ok"
    assert (
        heads[0].startswith(f"GET http://{HOST}/v1 ")
        and "Proxy-Authorization: Basic bWU6cEBzcw==" in heads[0]
    )


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_https_is_tunnelled_so_the_proxy_never_sees_the_key(
    serve, get, certificate, monkeypatch, scheme
):
    path, context = certificate
    seen, inside = [], []

    async def tunnel(reader, writer):
        if scheme == "http":
            await answering(b"HTTP/1.1 200 Established\r\nContent-Length: 0\r\n\r\n", seen)(reader, writer)
        else:
            for answer in b"\5\0", b"\5\0\0\1" + bytes(6):
                seen.append((await reader.read(999)).decode("latin-1"))
                writer.write(answer)
        await writer.start_tls(context)
        await answering(OK, inside)(reader, writer)

    monkeypatch.setenv("SSL_CERT_FILE", path)
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{await serve(tunnel)}")
    assert await get(f"https://{HOST}/v1") == b"ok"
    assert HOST in seen[-1] and "Bearer" not in str(seen) and "Bearer key" in inside[0]


async def test_a_proxy_that_refuses_is_named(serve, get, monkeypatch):
    port = await serve(answering(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n"))
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@127.0.0.1:{port}")
    with pytest.raises(ModelError, match=f"^the proxy http://127.0.0.1:{port} answered 407"):
        await get(f"https://{HOST}")


@pytest.mark.parametrize(
    "host, proxied",
    [
        ("a.corp.test", False),
        ("corp.test", False),
        ("notcorp.test", True),
        ("10.1.2.3", False),
        ("localhost", False),
    ],
)
def test_no_proxy_and_loopback_go_direct(monkeypatch, host, proxied):
    monkeypatch.setenv("https_proxy", "http://proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", ".corp.test, 10.0.0.0/8")
    assert bool(proxy_for(Address.parse(f"https://{host}"))) == proxied
