"""Downloading a URL within bounds, with each host on the way judged before anything is sent to it."""

import asyncio
import socket
import ssl
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx2
import truststore

from tenon import ExtensionContext, TenonError, __version__, in_thread
from tenon.bundled.fetch.conversion import as_markdown

MAX_BYTES = 20_000_000
MAX_REDIRECTS = 10
SECONDS = 30  # for each download, and again for making sense of it
_HEADERS = {
    "User-Agent": f"Tenon/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}
_NAT64 = ip_network("64:ff9b::/96")
_ERROR_CHARS = 500


async def document_at(ctx: ExtensionContext, typed: str) -> str:
    seconds = float(ctx.config.get("timeout", SECONDS))
    url = first = _parse(typed if "://" in typed else f"https://{typed.strip()}")
    try:
        for _ in range(MAX_REDIRECTS + 1):
            addresses = await _approved_addresses(ctx, url)
            async with asyncio.timeout(seconds):
                response, body = await _get(url, addresses)
            if not response.has_redirect_location:
                break
            url = _parse(response.headers["location"], url)
        else:
            raise TenonError(f"{first} redirects more than {MAX_REDIRECTS} times.")
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        async with asyncio.timeout(seconds):
            text = await in_thread(lambda: as_markdown(body, kind, response.charset_encoding, str(url)))
    except TimeoutError:
        raise TenonError(f"{url} took more than {seconds:g} s.") from None
    except (httpx2.HTTPError, OSError) as error:
        raise TenonError(f"Cannot fetch {url}: {error or type(error).__name__}") from None
    if not response.is_success:
        raise TenonError(
            f"{url} answered {response.status_code} {response.reason_phrase}. {text[:_ERROR_CHARS]}".strip()
        )
    return text if url == first else f"[Redirected to {url}]\n\n{text}"


def _parse(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        url = base.join(text) if base else httpx2.URL(text.strip())
    except (httpx2.InvalidURL, ValueError) as error:
        raise TenonError(f"{text[:200]!r} is not a valid URL: {error}") from None
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
        raise TenonError(f"Only http and https URLs can be fetched, not {text[:200]!r}.")
    return url


async def _approved_addresses(ctx: ExtensionContext, url: httpx2.URL) -> list[str]:
    """Where to connect. Nowhere, if a proxy is to decide. A look-up tells a stranger, so it waits too."""
    host = url.raw_host.decode().rstrip(".")
    port = url.port or (443 if url.scheme == "https" else 80)
    rules = [f"fetch:{host}", f"private:{host}:{port}"]
    private_title = f"{host} is on this machine or a private network. Fetch from it?"
    is_plainly_private = host == "localhost" or (_is_address(host) and not _is_public(ip_address(host)))
    if is_plainly_private:
        await ctx.require_approval(rules, private_title, str(url))
    else:
        await ctx.require_approval(rules[0], f"Fetch from {host}?", str(url))
    proxied = bool({url.scheme, "all"} & getproxies().keys()) and not proxy_bypass(host)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        if proxied:
            return []
        raise TenonError(f"Cannot fetch {url}: the host {host} was not found.") from None
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    private = [each for each in addresses if not _is_public(ip_address(each))]
    if private and not is_plainly_private:
        await ctx.require_approval(rules[1], private_title, f"{url}\nIts address is {private[0]}.")
    return addresses if private or not proxied else []


def _is_address(host: str) -> bool:
    try:
        return ip_address(host) is not None
    except ValueError:
        return False


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not address.is_multicast


async def _get(url: httpx2.URL, addresses: list[str]) -> tuple[httpx2.Response, bytes]:
    """Connects to the addresses that were judged, since a second look-up could give others."""
    tls = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.scheme == "https" or not addresses else False
    headers = _HEADERS | {"Host": url.netloc.decode()}
    *others, last = [url.copy_with(host=address) for address in addresses] or [url]
    async with httpx2.AsyncClient(verify=tls, trust_env=not addresses, timeout=None) as client:

        async def attempt(target: httpx2.URL) -> tuple[httpx2.Response, bytes]:
            name = {"sni_hostname": url.raw_host.decode()} if addresses else {}
            async with client.stream("GET", target, headers=headers, extensions=name) as response:
                return response, b"" if response.has_redirect_location else await _body(response, url)

        for target in others:
            try:
                return await attempt(target)
            except httpx2.ConnectError:
                continue
        return await attempt(last)


async def _body(response: httpx2.Response, url: httpx2.URL) -> bytes:
    coding = response.headers.get("content-encoding", "identity").lower()
    if coding not in ("", "identity", "gzip", "deflate"):  # these grow by a bounded factor
        raise TenonError(f"{url} is compressed as {coding!r}, which was not asked for.")
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > MAX_BYTES:
            raise TenonError(f"{url} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return bytes(body)
