"""The two reference MCP servers, from npm.

python -m tests.e2e.parts.mcp_servers   # fetches them; the tests do so too when they are missing
"""

import contextlib
import shutil
import socket
import subprocess
from dataclasses import dataclass

from tests.e2e.parts.fetching import cached, run_fetcher
from tests.e2e.parts.processes import require, running, scratch_env, wait_for

PACKAGES = [f"@modelcontextprotocol/server-{name}@2026.8.31" for name in ("everything", "filesystem")]


@dataclass(frozen=True)
class Servers:
    everything: str
    filesystem: str


def prepare():
    def fetch(_, into):
        require("npm", "npm")
        run_fetcher(
            shutil.which("npm"), "install", "--ignore-scripts", "--no-audit", "--prefix", into, *PACKAGES
        )

    require("node", "nodejs")
    programs = cached("mcp", PACKAGES, fetch) / "node_modules/.bin"
    return Servers(*(str(programs / f"mcp-server-{name}") for name in ("everything", "filesystem")))


@contextlib.contextmanager
def start(home):
    yield prepare()


@contextlib.contextmanager
def over_http(servers, home, port, is_sse=False):
    """The "everything" server has no setting for its host, so a preloaded script keeps it on loopback."""
    script = home / "loopback.cjs"
    script.write_text(
        'const server = require("net").Server.prototype, listen = server.listen;\n'
        'server.listen = function (port, ...rest) { return listen.call(this, port, "127.0.0.1", ...rest) };\n'
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = ["node", "--require", script, servers.everything, "sse" if is_sse else "streamableHttp"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running(command, env=scratch_env(home) | {"PORT": str(port)}, **quiet):
        wait_for(listens, "the MCP server to listen")
        yield f"http://127.0.0.1:{port}/{'sse' if is_sse else 'mcp'}"


if __name__ == "__main__":
    print(prepare())
