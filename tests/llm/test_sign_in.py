"""Sign in with ChatGPT, against a strict authorisation server of our own on loopback."""

import asyncio
import base64
import hashlib
import json
import re
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tenon import Credentials, LoopbackCallback, TenonError
from tenon.cli.first_run import ensure_model
from tenon.core.messages import ToolSpec
from tenon.core.provider import Provider
from tenon.core.settings import Settings
from tenon.llm.directory.api_keys import sign_in
from tenon.llm.directory.providers import BUILT_IN
from tenon.testing import Harness, Reply

SCOPE = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct"
RESOURCE = "https://api.openai.com/v1"


@cache
def signing_key(name):
    return jwt.PyJWK(jwt.algorithms.RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 2048), as_dict=True))


class Authority(ThreadingHTTPServer):
    """Codes and refresh tokens work once. A request that breaks a rule gets status 400."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.clients, self.codes, self.refresh_tokens = {}, {}, {}
        self.access_tokens, self.refreshes = [], 0
        self.claims, self.signer, self.scope, self.refusal = {}, "own", SCOPE, None
        self.before_refresh = lambda: None

    def authorize(self, query):
        assert (query["response_type"], query["code_challenge_method"]) == ("code", "S256")
        assert (query["scope"], query["resource"]) == (SCOPE, RESOURCE)
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/auth/callback", query["redirect_uri"])
        assert len(query["state"]) > 20 and query["ext_agent_host_id"].startswith("urn:uuid:")
        answer = {"state": query["state"]}
        if query["client_id"] == "dynamic_agent_client":
            assert query["agent_name_hint"] == "Tenon"
            query["client_id"] = answer["client_id"] = f"client-{len(self.clients)}"
            self.clients[query["client_id"]] = query["ext_agent_host_id"]
        assert self.clients[query["client_id"]] == query["ext_agent_host_id"]
        code = secrets.token_hex()
        self.codes[code] = query
        return f"{query['redirect_uri']}?{urlencode(answer | (self.refusal or {'code': code}))}"

    def token(self, form):
        assert form["resource"] == RESOURCE and "scope" not in form and "client_secret" not in form
        grant = {"access_token": secrets.token_hex(), "refresh_token": secrets.token_hex()}
        if form["grant_type"] == "refresh_token":
            assert self.refresh_tokens.pop(form["refresh_token"]) == form["client_id"]
            self.refreshes += 1
            self.before_refresh()
        else:
            asked = self.codes.pop(form["code"])
            digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            assert digest.decode().rstrip("=") == asked["code_challenge"] and len(form["code_verifier"]) >= 43
            assert (form["client_id"], form["redirect_uri"]) == (asked["client_id"], asked["redirect_uri"])
            claims = {
                "iss": self.url,
                "aud": form["client_id"],
                "nonce": asked["nonce"],
                "exp": time.time() + 60,
            }
            key = signing_key(self.signer)
            grant["id_token"] = jwt.encode(claims | self.claims, key, "RS256", {"kid": "one"})
        self.refresh_tokens[grant["refresh_token"]] = form["client_id"]
        self.access_tokens.append(grant["access_token"])
        return grant | {"expires_in": 3600, "scope": self.scope}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == "/api/accounts/authorize":
            return self.answer(302, {}, self.server.authorize(dict(parse_qsl(query))))
        public = jwt.algorithms.RSAAlgorithm.to_jwk(signing_key("own").key.public_key(), as_dict=True) | {
            "kid": "one"
        }
        pages = {
            "/.well-known/openid-configuration": {"jwks_uri": f"{self.server.url}/keys"},
            "/keys": {"keys": [public]},
        }
        return self.answer(200, pages[path])

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        try:
            assert self.path == "/api/accounts/oauth/token"
            assert self.headers["Content-Type"] == "application/x-www-form-urlencoded"
            self.answer(200, self.server.token(form))
        except (AssertionError, KeyError):
            self.answer(400, {"error": "invalid_grant"})

    def answer(self, status, body, location=""):
        self.send_response(status)
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def authority(monkeypatch):
    for name in "BROWSER", "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "a test opens no browser")
    with Authority() as server:
        monkeypatch.setenv("TENON_CHATGPT_ISSUER", server.url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def visit(url):
    """The status and the redirect."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request("GET", f"{parts.path}?{parts.query}")
    with connection.getresponse() as response:
        return response.status, response.headers["Location"]


class User:
    """Opens the address. A browser on this machine follows the redirect; over SSH the user pastes it."""

    def __init__(self, over_ssh=False):
        self.over_ssh, self.notices, self.pastes = over_ssh, [], None

    def notify(self, message):
        self.notices.append(message)

    def write_escape(self, sequence):
        self.copied = base64.b64decode(sequence.removeprefix("\x1b]52;c;")).decode()

    async def input(self, title):
        assert self.notices[0].endswith(self.copied)
        if self.pastes is None:
            _, redirect = await asyncio.to_thread(visit, self.notices[0].split()[-1])
            stale = redirect.replace("state=", "state=old")
            self.pastes = [stale, "nonsense", f" {redirect[:60]}\n{redirect[60:]} "]
            if not self.over_ssh:
                assert [(await asyncio.to_thread(visit, url))[0] for url in (stale, redirect)] == [400, 200]
                await asyncio.Future()
        return self.pastes.pop(0)


async def log_in(**user):
    return await sign_in("chatgpt", BUILT_IN["chatgpt"], User(**user))


def expire():
    credentials = Credentials("chatgpt")
    credentials.write(credentials.read() | {"renew_at": 0})


@pytest.fixture
def chatgpt(connect, model):
    providers = {"chatgpt": Provider(base_url=model.url)}
    return lambda *replies: connect(*replies, name="chatgpt/m", base_url=None, providers=providers)


@pytest.mark.parametrize("over_ssh", [False, True])
async def test_signing_in_stores_a_token_that_reaches_the_api(authority, chatgpt, model, ok, over_ssh):
    with pytest.raises(TenonError, match="/login chatgpt"):
        await chatgpt()
    path = await log_in(over_ssh=over_ssh)
    client = await chatgpt(ok("responses"))
    await client.ask(tools=[ToolSpec("read", "", {})], max_tokens=100)
    (body,) = model.requests
    assert model.headers[0]["authorization"] == f"Bearer {authority.access_tokens[0]}"
    assert body["tools"][0]["tools"][0]["name"] == "read" and "max_output_tokens" not in body
    assert path.stat().st_mode & 0o077 == 0
    assert {client.models.redact(token) for token in authority.refresh_tokens} == {"[redacted key]"}


async def test_a_second_sign_in_uses_the_client_id_that_was_issued(authority):
    await log_in()
    await log_in()
    assert (len(authority.clients), len(authority.access_tokens)) == (1, 2)


@pytest.mark.parametrize(
    "fault, message",
    [
        ({"claims": {"nonce": "other"}}, "another sign-in"),
        ({"claims": {"aud": "other"}}, "Audience"),
        ({"claims": {"iss": "other"}}, "issuer"),
        ({"claims": {"exp": 1}}, "expired"),
        ({"signer": "other"}, "Signature"),
        ({"scope": "openid"}, "did not let Tenon use"),
        ({"refusal": {"error": "access_denied"}}, "refused: access_denied"),
    ],
)
async def test_a_faulty_sign_in_stores_nothing(authority, fault, message):
    vars(authority).update(fault)
    with pytest.raises(TenonError, match=message):
        await log_in()
    assert Credentials("chatgpt").read() is None


async def test_a_token_is_renewed_when_it_expires_or_is_refused(authority, chatgpt, model, ok):
    await log_in()
    client = await chatgpt(ok("responses"), Reply(status=401), ok("responses"))
    expire()
    await client.ask()
    await client.ask()
    _, second, third = (f"Bearer {token}" for token in authority.access_tokens)
    assert [headers["authorization"] for headers in model.headers] == [second, second, third]
    expire()
    authority.refresh_tokens.clear()
    with pytest.raises(TenonError, match=r"invalid_grant.*/login chatgpt"):
        await client.ask()


async def test_an_interrupt_does_not_lose_the_rotated_token(authority, chatgpt):
    await log_in()
    client = await chatgpt()
    expire()
    loop = asyncio.get_running_loop()
    asking = asyncio.create_task(client.ask())
    authority.before_refresh = lambda: loop.call_soon_threadsafe(asking.cancel)
    await asyncio.wait([asking])
    assert asking.cancelled() and Credentials("chatgpt").read()["refresh_token"] in authority.refresh_tokens


def test_two_processes_refresh_once_between_them(authority, run_tenon, model, ok, home):
    asyncio.run(log_in())
    expire()
    (home / "settings.toml").write_text(f'[providers.chatgpt]\nbase_url = "{model.url}"')
    model.add(ok("responses"), ok("responses"))
    authority.before_refresh = lambda: time.sleep(1)  # so that the other finds the token expired too
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: run_tenon("--model", "chatgpt/m", "-p", "Hi", bare=True), range(2)))
    assert [(result.stdout, result.stderr) for result in results] == [("ok\n", "")] * 2
    assert authority.refreshes == 1


def test_the_first_run_offers_it(authority, model, monkeypatch, capsys):
    def answer(prompt=""):
        return (
            "Continue with ChatGPT" if prompt else visit(re.search(r"http\S+", capsys.readouterr().out)[0])[1]
        )

    monkeypatch.setattr("builtins.input", answer)
    model.pages["/v1/models"] = {"models": [{"slug": "in-the-plan", "visibility": "list"}]}
    assert (
        ensure_model(Settings(providers={"chatgpt": Provider(base_url=model.url)})).model
        == "chatgpt/in-the-plan"
    )


async def test_cancelling_frees_the_port(authority):
    class Unwilling(User):
        async def input(self, title):
            return None

    async with LoopbackCallback() as callback:
        with pytest.raises(TenonError, match="cancelled"):
            await callback.authorize(f"{authority.url}/?state=s", Unwilling())
    async with LoopbackCallback(port=urlsplit(callback.redirect_uri).port) as again:
        assert again.redirect_uri == callback.redirect_uri


async def test_a_damaged_store_is_named(chatgpt):
    credentials = Credentials("chatgpt")
    credentials.write({})
    credentials.path.write_text("{")
    with pytest.raises(TenonError, match=r"chatgpt.json is damaged. Sign in again"):
        await (await chatgpt()).ask()


def test_an_extensions_provider_has_its_own_login_and_key(model):
    async def login(ui):
        return {"account_token": await ui.input("Token?")}

    def setup(ctx):
        def get_key(credentials):
            return credentials.read()["account_token"].upper()

        ctx.register_provider("mine", base_url=model.url, login=login, get_key=get_key, default_model="m")

    model.add("Hi")
    with Harness(setup, answers=["secret"]) as tenon:
        assert "/login mine" in tenon.prompt("/model mine").error
        for text in "/login mine", "/model mine", "Hello", "/logout mine":
            assert not tenon.prompt(text).error
        assert Credentials("mine").read() is None
    assert model.headers[0]["authorization"] == "Bearer SECRET"
