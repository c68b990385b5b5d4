"""Signing in to a server. The SDK runs the protocol; this gives it a store and the user."""

import asyncio
import time
from contextlib import suppress
from hashlib import blake2b
from typing import Any
from urllib.parse import urlencode, urlsplit

from mcp.client import oauth

from tenon import Credentials, ExtensionContext, LoopbackCallback, TenonError
from tenon.bundled.mcp.config import ServerConfig

_USER = "local"


class TokenStore:
    """The SDK's records for one URL. Its lock on a refresh is a record too, so it holds across processes."""

    def __init__(self, url: str) -> None:
        digest = blake2b(url.encode(), digest_size=12).hexdigest()
        self._credentials = Credentials(f"mcp-{(urlsplit(url).hostname or '')[:60]}-{digest}")
        self.path = self._credentials.path

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        value: str | None = self._records().get(str(key), {}).get("value")
        return value

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        async with self._credentials.locked():
            records = self._records()
            if records.pop(str(key), {}).get("value") != expected:
                return False
            if value is not None:
                records[str(key)] = {"kind": key.kind, "value": value, "expires": ttl and time.time() + ttl}
            self._credentials.write(records)
            return True

    def tokens(self) -> oauth.Tokens | None:
        for record in self._records().values():
            with suppress(ValueError):
                if record.get("kind") == "tokens":
                    return oauth.StoredTokens.model_validate_json(record["value"]).tokens
        return None

    async def clear(self) -> None:
        async with self._credentials.locked():
            self._credentials.delete()

    def _records(self) -> dict[str, Any]:
        with suppress(TenonError, TypeError, KeyError):  # a new sign-in replaces what is damaged
            stored = (self._credentials.read() or {}).items()
            return {key: each for key, each in stored if not each["expires"] or each["expires"] > time.time()}
        return {}


class SignIn:
    """No request ever opens a browser: it fails with `explain`'s advice, and only `log_in` asks the user."""

    def __init__(self, name: str, config: ServerConfig) -> None:
        self._name = name
        self._config = config
        self._store = TokenStore(config.url)
        self._challenge: oauth.Challenge | None = None  # it may ask for more scopes
        self._issuer = ""  # while a sign-in is under way
        app = oauth.OAuthApp("Tenon", store=self._store, server_settings=self._settings)
        self.auth = app.auth(config.url, user_id=_USER)

    async def log_in(self, ctx: ExtensionContext) -> str:
        try:
            await self._authorise(ctx)
        except oauth.OAuthError as error:
            raise TenonError(self.explain(error)) from None
        finally:
            self._issuer = ""
        return f"Signed in. The tokens are in {self._store.path}, which only you can read."

    async def log_out(self) -> str:
        had_tokens = self._store.tokens() is not None
        revoked = False
        with suppress(oauth.OAuthError):
            revoked = await self.auth.delete_tokens()
        await self._store.clear()
        if not had_tokens:
            return f"You were not signed in to {self._name}."
        return f"Signed out of {self._name}." + ("" if revoked else " The server did not revoke the tokens.")

    def explain(self, error: oauth.OAuthError) -> str:
        if isinstance(error, oauth.AuthorizationRequiredError):
            self._challenge = error.challenge
            need = "more permissions" if error.reason == "insufficient_scope" else "a sign-in"
            headers = ', or check its "headers"' if self._config.headers else ""
            return f"it needs {need}: type /mcp login {self._name}{headers}"
        if isinstance(error, oauth.PreRegistrationRequiredError):
            return (
                f"{error.issuer} takes only clients that are registered with it. Register one that redirects "
                'to http://localhost:PORT/callback, and add "oauth": {"clientId": "…", "callbackPort": PORT} '
                "to the server's entry"
            )
        # The SDK's later sentences tell programmers which of its arguments to pass.
        reason = str(error).partition(". ")[0]
        return " ".join(f"{reason}: {error.description}".split())[:500] if error.description else reason

    def secrets(self) -> list[str]:
        tokens = self._store.tokens()
        return [tokens.access_token, tokens.refresh_token or ""] if tokens else []

    async def _authorise(self, ctx: ExtensionContext) -> None:
        given = self._config.oauth
        issuer = (await self.auth.discover()).authorization_server.issuer
        if given.client_secret and not self._known_issuer():
            await self._confirm(ctx, issuer)
        self._issuer = issuer
        # A path for each issuer keeps one from passing itself off as another. A given client has only one.
        tag = oauth.issuer_hash(issuer)
        path = "/callback" if given.client_id else f"/{tag}/callback"
        async with LoopbackCallback(path, given.callback_port) as callback:
            address = callback.redirect_uri
            redirect = address.replace("127.0.0.1", "localhost") if given.client_id else address
            request = await self.auth.start_authorization(
                self._challenge, session_id=_USER, redirect_uri=redirect.replace(tag, "{issuer_hash}")
            )
            answer = await callback.authorize(request.url, _SignInDialogs(ctx))
        await self.auth.finish_authorization(f"{redirect}?{urlencode(answer)}", session_id=_USER)

    async def _confirm(self, ctx: ExtensionContext, issuer: str) -> None:
        """The server names the issuer, and could name one that collects secrets."""
        if urlsplit(issuer).hostname == urlsplit(self._config.url).hostname:
            return
        question = f"The MCP server {self._name} signs in through {issuer}. Is your client registered there?"
        if not await ctx.ui.confirm("Send the client's secret?", question):
            raise TenonError(
                f'the secret was not sent to {issuer}. If that is right, set "oauth.issuer" to it'
            )

    def _known_issuer(self) -> str:
        """A given client stays with the issuer of its first sign-in."""
        given = self._config.oauth
        tokens = self._store.tokens() if given.client_id else None
        return given.issuer or self._issuer or (tokens.authorization_server.issuer if tokens else "")

    async def _settings(self, _: oauth.AuthContext) -> oauth.ServerSettings:
        given = self._config.oauth
        issuer = self._known_issuer()
        client = None
        if given.client_id and issuer:
            secret = given.client_secret or None
            client = oauth.RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=secret)
        return oauth.ServerSettings(
            client=client,
            issuer=given.issuer or None,
            scopes=given.scopes.split() if isinstance(given.scopes, str) else given.scopes,
            allow_fixed_redirect_uri=client is not None,
        )


class _SignInDialogs:
    """Where nobody can paste an address, the sign-in waits for the browser alone."""

    def __init__(self, ctx: ExtensionContext) -> None:
        self._ctx = ctx

    def notify(self, message: str) -> None:
        self._ctx.ui.notify(message)

    def write_escape(self, sequence: str) -> None:
        self._ctx.ui.write_escape(sequence)

    async def input(self, title: str) -> str | None:
        pasted = await self._ctx.ui.input(title) if self._ctx.has_ui else None
        if pasted is None and (not self._ctx.has_ui or self._ctx.ui.mode == "acp"):  # it may have no forms
            await asyncio.Event().wait()
        return pasted


def can_sign_in(config: ServerConfig) -> bool:
    """Credentials in the entry itself come first."""
    has_header = any(name.lower() == "authorization" for name in config.headers)
    return config.type != "stdio" and not has_header and "@" not in urlsplit(config.url).netloc
