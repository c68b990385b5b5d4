"""Sign in with ChatGPT, as OpenAI offers it to open-source programs: OAuth with PKCE, and no secret."""

import os
import time
from base64 import urlsafe_b64encode
from contextlib import closing
from hashlib import sha256
from secrets import token_urlsafe
from urllib.parse import urlencode
from uuid import uuid4

import msgspec

from tenon.core.credentials import Credentials
from tenon.core.errors import TenonError
from tenon.core.threads import uninterrupted
from tenon.llm.codec import Json, decode_object
from tenon.llm.model_errors import ModelError, Transient, failure
from tenon.llm.signin.loopback import LoopbackCallback, SignInUI
from tenon.llm.transport.http import HttpClient

_ISSUER = "https://auth.openai.com"
_RESOURCE = "https://api.openai.com/v1"
_PLAN_SCOPE = "chatgpt.tokens.use.direct"
_SCOPE = f"openid profile email offline_access resource.invoke {_PLAN_SCOPE}"
_NEW_CLIENT = "dynamic_agent_client"  # asks for a client id to be issued
_RENEW_EARLY_SECONDS = 180
_CLOCK_SKEW_SECONDS = 300
_ANSWER_SECONDS = 30
_MAX_BYTES = 1 << 20
_SIGN_IN_AGAIN = "Sign in again with /login chatgpt"


class _Grant(msgspec.Struct):
    """The token endpoint's answer."""

    access_token: str
    expires_in: float
    refresh_token: str = ""
    id_token: str = ""
    scope: str | None = None  # left out when it is what was asked for


class _SignedIn(msgspec.Struct):
    """What is stored."""

    issuer: str  # the refresh token goes to no other
    client_id: str
    access_token: str
    refresh_token: str
    renew_at: float


async def log_in(ui: SignInUI) -> Json:
    issuer = os.environ.get("TENON_CHATGPT_ISSUER", "").rstrip("/") or _ISSUER
    installation = Credentials("chatgpt-installation")  # it outlasts /logout, so Tenon is registered once
    known = {"host_id": uuid4().urn} | (installation.read() or {})
    installation.write(known)
    verifier = token_urlsafe(48)
    nonce = token_urlsafe()
    async with LoopbackCallback() as callback:
        query = {
            "response_type": "code",
            "client_id": known.get("client_id", _NEW_CLIENT),
            "redirect_uri": callback.redirect_uri,
            "scope": _SCOPE,
            "resource": _RESOURCE,
            "state": token_urlsafe(),
            "nonce": nonce,
            "code_challenge": urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("="),
            "code_challenge_method": "S256",
            "ext_agent_host_id": known["host_id"],
        }
        if "client_id" not in known:
            query["agent_name_hint"] = "Tenon"
        answer = await callback.authorize(f"{issuer}/api/accounts/authorize?{urlencode(query)}", ui)
    client_id = answer.get("client_id") or known.get("client_id")
    if not client_id:
        raise TenonError("ChatGPT's answer names no client id. If you pasted the address, paste all of it")
    installation.write(known | {"client_id": client_id})
    proof = {"code": answer["code"], "code_verifier": verifier, "redirect_uri": callback.redirect_uri}
    grant = await _grant(issuer, client_id, grant_type="authorization_code", **proof)
    if grant.scope is not None and _PLAN_SCOPE not in grant.scope.split():
        raise TenonError(
            "You signed in, but did not let Tenon use your ChatGPT plan, or the plan does not allow it"
        )
    await _verify_identity(grant.id_token, issuer, client_id, nonce)
    return _stored(grant, issuer, client_id)


async def access_token(credentials: Credentials) -> str:
    signed_in = _read(credentials)
    if _is_usable(signed_in, credentials):
        return signed_in.access_token
    async with credentials.locked():
        signed_in = _read(credentials)
        if not _is_usable(signed_in, credentials):
            await uninterrupted(_refresh(signed_in, credentials))  # or the only valid token could be lost
        return _read(credentials).access_token


def _is_usable(signed_in: _SignedIn, credentials: Credentials) -> bool:
    return time.time() < signed_in.renew_at and signed_in.access_token != credentials.refused_key


def _read(credentials: Credentials) -> _SignedIn:
    try:
        return msgspec.convert(credentials.read(), _SignedIn)
    except msgspec.ValidationError:
        raise TenonError(f"You are not signed in to ChatGPT. {_SIGN_IN_AGAIN}") from None


async def _refresh(old: _SignedIn, credentials: Credentials) -> None:
    try:
        grant = await _grant(
            old.issuer, old.client_id, grant_type="refresh_token", refresh_token=old.refresh_token
        )
    except Transient:
        raise
    except ModelError as error:
        reason = str(error).replace(old.refresh_token, "[redacted key]")
        raise TenonError(f"The ChatGPT sign-in could not be renewed ({reason}). {_SIGN_IN_AGAIN}") from None
    grant.refresh_token = grant.refresh_token or old.refresh_token
    credentials.write(_stored(grant, old.issuer, old.client_id))


def _stored(grant: _Grant, issuer: str, client_id: str) -> Json:
    renew_at = time.time() + grant.expires_in - min(_RENEW_EARLY_SECONDS, grant.expires_in / 2)
    return msgspec.structs.asdict(
        _SignedIn(issuer, client_id, grant.access_token, grant.refresh_token, renew_at)
    )


async def _grant(issuer: str, client_id: str, **proof: str) -> _Grant:
    form = {"client_id": client_id, "resource": _RESOURCE, **proof}
    try:
        return msgspec.convert(await _fetch(f"{issuer}/api/accounts/oauth/token", form), _Grant)
    except msgspec.ValidationError as error:
        raise ModelError(f"the answer of {issuer} is not a token: {error}") from None


async def _verify_identity(id_token: str, issuer: str, client_id: str, nonce: str) -> None:
    import jwt

    configuration = await _fetch(f"{issuer}/.well-known/openid-configuration")
    published = await _fetch(str(configuration.get("jwks_uri")))
    try:
        keys = jwt.PyJWKSet.from_dict(published)
        name = jwt.get_unverified_header(id_token).get("kid")
        claims = jwt.decode(
            id_token,
            keys[name] if name else keys.keys[0],
            algorithms=["RS256"],
            audience=client_id,
            issuer=[issuer, f"{issuer}/"],
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "nonce"]},
        )
    except (jwt.PyJWTError, KeyError, TypeError) as error:
        raise TenonError(f"ChatGPT's identity token is not valid: {error}") from None
    if claims["nonce"] != nonce:
        raise TenonError("ChatGPT's identity token is not valid: it is for another sign-in")


async def _fetch(url: str, form: dict[str, str] | None = None) -> Json:
    headers = {"accept": "application/json"}
    body = None
    if form:
        headers["content-type"] = "application/x-www-form-urlencoded"
        body = urlencode(form).encode()
    with closing(HttpClient()) as http:
        async with http.request(url, headers, body, _ANSWER_SECONDS) as response:
            data = await response.read_all(_MAX_BYTES)
            if response.status != 200:
                raise failure(data, response.status, response.headers)
    return decode_object(data) or {}
