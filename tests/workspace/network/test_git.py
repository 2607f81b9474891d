"""Git in the sandbox, against a remote that git's own server program serves."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.workspace.conftest import GIT, works

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets git write in the sandbox.")


class Backend(BaseHTTPRequestHandler):
    """It takes whole addresses too, and so can pass for the user's proxy."""

    def do_GET(self):
        self.server.seen.append(self.path)
        url = urlsplit(self.path)
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ada",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
        }
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = subprocess.check_output(["git", "http-backend"], input=body, env=env)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    do_POST = do_GET


@pytest.fixture
def remote(desk, user, site, serve):
    remote = serve(ThreadingHTTPServer(("127.0.0.1", 0), Backend))
    remote.folder, remote.host = desk.home, f"git.test:{remote.port}"
    desk.add("a.txt")
    make = (
        f"git init -q --bare -b main ~/r && git init -qb main && git add . && {GIT} commit -qm First "
        f"&& git remote add origin http://{remote.host}/r"
    )
    subprocess.run(make, shell=True, cwd=desk.project, check=True)
    return remote


async def test_a_push_arrives_and_the_real_repository_knows_of_it(desk, user, remote):
    await works(desk, f"echo more >>a.txt && {GIT} commit -qam Second && git push origin main")
    assert user.cards() == [[remote.host]]
    known = await desk.outside("git -C ~/r log --format=%s; git log --format=%s origin/main")
    assert known.text == "Second\nFirst\n" * 2 + "[Exit 0.]"


@pytest.mark.parametrize("scope", ["--global", "--local"])
async def test_the_proxy_in_its_settings_is_gone_through(desk, user, site, remote, scope):
    await desk.outside(f"git config {scope} http.proxy http://ada:plum@127.0.0.1:{remote.port}")
    assert "plum" not in await works(desk, "git push origin main && git config --list")
    assert remote.seen[0].startswith(f"http://{remote.host}/r/")
    assert (user.cards(), site.looked_up) == ([[remote.host]], [])


async def test_an_empty_proxy_setting_means_no_proxy_of_the_users(desk, remote):
    await desk.outside("git config http.proxy ''")
    await works(desk, "git push origin main")
    assert remote.seen[0].startswith("/r/")
