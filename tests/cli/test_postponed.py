import subprocess
import sys

PROGRAM = """
import sys
from tenon.cli.postponed import load_libraries

load_libraries()
import asyncio, inspect, logging, uuid

async def connect(**options):
    async with await asyncio.start_server(lambda reader, writer: writer.close(), "127.0.0.1") as server:
        _, writer = await asyncio.open_connection(*server.sockets[0].getsockname(), **options)
        writer.close()

asyncio.run(connect())
assert "ssl" not in sys.modules
assert asyncio.sslproto.SSLProtocol
try:
    asyncio.run(connect(ssl=True), debug=True)
except OSError:  # the handshake began, and the server hung up
    logging.exception("Logged")
assert inspect.getsource(uuid.uuid4).startswith("def uuid4")
import ssl, platform, typing_extensions
assert all(type(each) is type(sys) for each in (ssl, platform, typing_extensions))
"""


def test_what_was_postponed_works_when_it_is_needed():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Logged\nTraceback" in done.stderr
