"""Addresses, and what the environment says about proxies and certificates."""

import os
import socket
import sys
from binascii import b2a_base64
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct

from tenon.llm.model_errors import ModelError

if TYPE_CHECKING:
    from ssl import SSLContext

_PORTS = {"http": 80, "https": 443}
_PROXY_PORTS = _PORTS | dict.fromkeys(["socks", "socks4", "socks4a", "socks5", "socks5h"], 1080)
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Address(Struct, frozen=True):
    scheme: str
    host: str
    port: int
    target: str
    user: str
    password: str

    @classmethod
    def parse(cls, url: str, ports: dict[str, int] = _PORTS) -> "Address":
        try:
            parts = urlsplit(url.strip())
            host = parts.hostname or ""
            host = host if host.isascii() else host.encode("idna").decode()
            if parts.scheme not in ports or not all(
                0 < len(label) < 64 for label in host.rstrip(".").split(".")
            ):
                raise ValueError
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            return cls(
                parts.scheme,
                host,
                parts.port or ports[parts.scheme],
                quote(target, safe="/?&=:@%+,;"),
                unquote(parts.username or ""),
                unquote(parts.password or ""),
            )
        except ValueError:
            shown = url.rpartition("@")[2]
            raise ModelError(f"{shown!r} is not a URL such as http://localhost:8080/v1") from None

    @property
    def bracketed_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def authority(self) -> str:
        return self.bracketed_host + ("" if self.port == _PORTS.get(self.scheme) else f":{self.port}")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def ip(self) -> IPv4Address | IPv6Address | None:
        try:
            return ip_address(self.host)
        except ValueError:
            return None

    @property
    def is_loopback(self) -> bool:
        ip = self.ip
        return (ip.is_loopback or ip.is_unspecified) if ip else self.host == "localhost"

    @property
    def is_local(self) -> bool:
        """On this machine or its own network."""
        if ip := self.ip:
            return not ip.is_global
        return "." not in self.host or self.host.endswith((".local", ".lan", ".internal"))

    def credentials(self, header: str) -> dict[str, str]:
        token = b2a_base64(f"{self.user}:{self.password}".encode(), newline=False).decode()
        return {header: f"Basic {token}"} if self.user else {}


def proxy_for(address: Address) -> Address | None:
    if address.is_loopback or _bypasses_proxy(address):
        return None
    url = _variable(f"{address.scheme}_proxy") or _variable("all_proxy") or _system_proxy(address)
    if not url:
        return None
    return Address.parse(url if "://" in url else f"http://{url}", _PROXY_PORTS)


def _system_proxy(address: Address) -> str | None:
    """The one in the settings of macOS or Windows."""
    if sys.platform not in ("darwin", "win32"):
        return None
    from urllib.request import getproxies, proxy_bypass

    url = getproxies().get(address.scheme)
    return url if url and not proxy_bypass(address.host) else None


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper()) or ""


def _bypasses_proxy(address: Address) -> bool:
    for entry in _variable("no_proxy").lower().replace(",", " ").split():
        name = entry.removesuffix(f":{address.port}").lstrip("*.").strip("[]")
        if entry == "*" or f".{address.host}".endswith(f".{name}"):
            return True
        try:
            if (ip := address.ip) and ip in ip_network(entry, strict=False):
                return True
        except ValueError:
            continue
    return False


async def socks_tunnel(proxy: Address, address: Address) -> socket.socket:
    from python_socks import ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy

    kind = ProxyType.SOCKS4 if proxy.scheme.startswith("socks4") else ProxyType.SOCKS5
    client = Proxy(kind, proxy.host, proxy.port, proxy.user or None, proxy.password or None, rdns=True)
    try:
        return await client.connect(address.host, address.port)
    except ProxyError as error:
        raise OSError(str(error)) from None


def tls_context() -> "SSLContext":
    """Trusts the system's authorities, and those in any bundle that the environment names."""
    bundles = {os.environ.get(name, ""): name for name in reversed(_BUNDLE_VARIABLES)}
    return _tls_context(tuple(bundles.items()), os.environ.get("SSL_CERT_DIR"))


@cache
def _tls_context(bundles: tuple[tuple[str, str], ...], folders: str | None) -> "SSLContext":
    import ssl  # in a thread, while the socket connects; a local server never needs it

    loaded = ssl.get_default_verify_paths().cafile if sys.platform == "linux" else None
    if loaded:  # truststore would load this file again for every connection
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_default_verify_paths()
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path, variable in bundles:
        try:
            if path and path != loaded:
                context.load_verify_locations(path)
        except OSError as error:
            raise ModelError(f"cannot load certificates from {variable}={path}: {error.strerror}") from None
    if folders:
        context.load_verify_locations(capath=folders)
    return context


def explain(error: OSError) -> tuple[str, bool]:
    """Why a connection failed, and whether waiting is pointless."""
    import ssl

    if isinstance(error, ssl.SSLCertVerificationError):
        reason = getattr(error, "verify_message", error)
        return f"its certificate is not trusted ({reason}); SSL_CERT_FILE can name your authority's", True
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})", error.reason in (
            "WRONG_VERSION_NUMBER",
            "RECORD_LAYER_FAILURE",
        )
    if isinstance(error, socket.gaierror):
        return "the host name was not found", False
    if isinstance(error, TimeoutError):
        return "timed out", False
    if isinstance(error, ConnectionRefusedError) or "Connect call failed" in str(error):
        return "connection refused; is the server running, and the URL right?", False
    return error.strerror or str(error) or type(error).__name__, False
