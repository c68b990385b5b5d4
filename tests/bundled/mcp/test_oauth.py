"""Sign-in against the SDK's own authorisation server, which checks PKCE, redirects and clients."""

import asyncio
import json
import re
import socket
import stat
import time
from secrets import token_urlsafe

import httpx2
import pytest
import uvicorn
from mcp.server.auth import provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

from tenon.testing import ScriptedUI, call


class Issuer:
    """It approves at once. A code or refresh token works once."""

    def __init__(self):
        self.clients = {}
        self.codes = {}
        self.access = {}
        self.refresh = {}
        self.refreshes = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = token_urlsafe()
        fields = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = provider.AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **fields
        )
        return provider.construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, grant):
        fields = {"client_id": client.client_id, "scopes": [], "resource": grant.resource}
        access = provider.AccessToken(token=token_urlsafe(), **fields)
        refresh = provider.RefreshToken(token=token_urlsafe(), **fields)
        self.access[access.token] = access
        self.refresh[refresh.token] = refresh
        return OAuthToken(access_token=access.token, refresh_token=refresh.token, expires_in=3600)

    async def exchange_refresh_token(self, client, grant, scopes):
        self.refreshes += 1
        await asyncio.sleep(0.2)  # long enough for a second client to want one too
        return await self.exchange_authorization_code(client, grant)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()


class User(ScriptedUI):
    """Follows the address that is shown, in a browser here or on another machine."""

    def __init__(self, *answers, pastes=False):
        super().__init__(*answers)
        self.pastes = pastes

    async def input(self, title, default):
        async with httpx2.AsyncClient(follow_redirects=not self.pastes, trust_env=False) as browser:
            page = await browser.get(re.search(r"http\S+", self.notices[-1])[0])
        return page.headers["location"] if self.pastes else await asyncio.Event().wait()


@pytest.fixture
async def serve(home, monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "so that no browser opens")
    running = []

    async def start(registers=True, sse=False, issuer_host="127.0.0.1"):
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        issuer = Issuer()
        issuer.url = f"http://127.0.0.1:{port}/{'sse' if sse else 'mcp'}"
        settings = AuthSettings(
            issuer_url=f"http://{issuer_host}:{port}",
            resource_server_url=issuer.url,
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("sums", log_level="CRITICAL", auth=settings, auth_server_provider=issuer)
        server.add_tool(lambda: "pong", name="ping")
        app = server.sse_app() if sse else server.streamable_http_app()
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1))
        running.append((web, asyncio.create_task(web.serve([listener]))))
        configure(home, url=issuer.url)
        return issuer

    yield start
    for web, serving in running:
        web.should_exit = True
        await serving


def configure(home, **entry):
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"sums": entry}}))


async def ping(agent, model):
    model.add(call("mcp__sums__ping"), "ok")
    await agent.prompt("go")
    return model.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("pastes", "sse"), [(False, False), (True, True)], ids=["browser", "pasted, over SSE"]
)
async def test_signing_in_and_out(serve, start_agent, model, home, pastes, sse):
    issuer = await serve(sse=sse)
    user = User(pastes=pastes)
    agent = await start_agent(ui=user, yes=True)
    assert "type /mcp login sums" in (await agent.prompt("/mcp sums")).text
    assert not issuer.clients and not any("http://" in notice for notice in user.notices)
    assert "sums: connected" in (await agent.prompt("/mcp login sums")).text
    assert await ping(agent, model) == "pong"
    (stored,) = home.glob("keys/mcp-*.json")
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert (await agent.prompt("/mcp logout sums")).text == "Signed out of sums."
    assert not stored.exists() and not issuer.access and "mcp__sums__ping" not in agent.tools


async def test_two_clients_share_one_refresh_and_a_lost_grant_says_what_to_type(serve, start_agent, model):
    issuer = await serve()
    first = await start_agent(ui=User(), yes=True)
    await first.prompt("/mcp login sums")
    second = await start_agent()
    await second.prompt("/mcp sums")
    issuer.access.clear()
    both = await asyncio.gather(*(agent.prompt("/mcp restart sums") for agent in (first, second)))
    assert all("connected" in each.text for each in both) and issuer.refreshes == 1
    await issuer.revoke_token(None)
    assert "type /mcp login sums" in await ping(first, model)
    await first.prompt("/mcp login sums")
    assert await ping(first, model) == "pong"


async def test_tokens_belong_to_the_url_and_a_damaged_store_is_replaced(serve, start_agent, home):
    issuer = await serve()
    agent = await start_agent(ui=User())
    await agent.prompt("/mcp login sums")
    configure(home, url=f"{issuer.url}?team=other")
    await agent.prompt("/reload")
    assert "needs a sign-in" in (await agent.prompt("/mcp sums")).text
    configure(home, url=issuer.url)
    next(home.glob("keys/mcp-*.json")).write_text('{"a": 1}')
    await agent.prompt("/reload")
    assert "sums: connected" in (await agent.prompt("/mcp login sums")).text


async def test_a_registered_client_gives_its_secret_only_to_a_confirmed_issuer(
    serve, start_agent, model, home
):
    issuer = await serve(registers=False, issuer_host="localhost")
    agent = await start_agent(ui=User(False, True), yes=True)
    assert '"clientId"' in (await agent.prompt("/mcp login sums")).error
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    issuer.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret="open sesame",
        redirect_uris=[f"http://localhost:{port}/callback"],
        token_endpoint_auth_method="client_secret_post",
    )
    configure(
        home, url=issuer.url, oauth={"clientId": "ours", "clientSecret": "open sesame", "callbackPort": port}
    )
    await agent.prompt("/reload")
    assert "the secret was not sent" in (await agent.prompt("/mcp login sums")).error
    assert "sums: connected" in (await agent.prompt("/mcp login sums")).text
    issuer.access.clear()
    assert await ping(await start_agent(yes=True), model) == "pong" and issuer.refreshes == 1
    assert "open sesame" not in next(home.glob("keys/mcp-*.json")).read_text()


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"command": "true"}, "it is a program"),
        ({"url": "http://[broken/mcp"}, '"url" is not valid'),
    ],
)
async def test_what_cannot_be_signed_in_to(start_agent, home, entry, complaint):
    configure(home, **entry)
    assert complaint in (await (await start_agent()).prompt("/mcp login sums")).error
