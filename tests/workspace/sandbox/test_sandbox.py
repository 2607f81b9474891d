"""Each denial has a control: the same command succeeds outside the sandbox."""

import importlib.metadata
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.workspace.conftest import GIT, PYTHON, denied, works
from tuppence.workspace.sandbox import scanner

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="The messages are those of Linux."),
]


async def test_it_writes_the_project_and_a_temp_folder_that_lasts_for_the_chat(desk):
    name = desk.home.name
    await works(desk, f"echo one >made; echo two >$TMPDIR/{name}")
    assert (await works(desk, f"cat made /tmp/{name}")).startswith("one\ntwo\n")
    assert not Path("/tmp", name).exists()


async def test_a_project_in_the_temp_folder_or_below_tuppences_own_works(desk, tmp_path):
    desk.add("../tuppence/chats.db")
    for project in (tmp_path, desk.add("../tuppence/work/a").parent):
        await desk.shell.close()
        desk.open(project)
        (project / ".env").write_text("hush")
        assert "hush" not in await works(desk, "echo x >made; ! cat .env && ! cat ../chats.db")
        assert (project / "made").exists()


@pytest.mark.parametrize("target", ["../outside", "link/outside"])
async def test_a_write_outside_is_blocked_and_says_how_to_ask(desk, target):
    (desk.project / "link").symlink_to(desk.home)
    result = await denied(desk, f"echo x >{target}", "Read-only file system")
    assert "unsandboxed=true" in result.text
    assert "blocked" in result.summary


@pytest.mark.parametrize(
    "name", [".git/config", "lib/x/.git/config", "tree/.git", ".tuppence/a", ".mcp.json"]
)
async def test_git_and_agent_settings_are_read_only(desk, name):
    desk.add(name)
    assert "hush" in await works(desk, f"cat {name}")
    await denied(desk, f"echo x >>{name}", "Read-only file system")


async def test_the_folder_that_a_git_file_names_is_read_only(desk):
    desk.add(".git", "gitdir: .bare/worktrees/a\n")
    desk.add(".bare/worktrees/a/commondir", "../..\n")
    await denied(desk, "touch .bare/config", "Read-only file system")


@pytest.mark.parametrize(
    "name",
    [
        ".env", "api/deep/.env.local", "certs/a b.pem", "ops/.aws/credentials", "state/tuppence/chats.db",
        "../.ssh/id_ed25519", "../.netrc", "../.config/gh/hosts.yml", "../.zshrc", "../tuppence/config.toml",
    ],
)  # fmt: skip
async def test_secrets_are_unreadable(desk, name):
    desk.add(name)
    await denied(desk, f"cat '{name}'", "No such file" if name.startswith("../") else "Permission denied")


async def test_a_secret_is_unreadable_through_a_link(desk):
    (desk.project / ".env").symlink_to(desk.add("../shared/values"))
    await denied(desk, "cat .env", "No such file")


async def test_a_secret_that_appears_in_a_known_folder_is_hidden(desk, monkeypatch):
    monkeypatch.setattr(scanner, "_TICK_NS", 0)
    desk.add("api/deep/.env.example")
    await works(desk, "cat api/deep/.env.example; sleep 0.05")
    desk.add("api/deep/.env")
    await denied(desk, "cat api/deep/.env", "Permission denied")


@pytest.mark.parametrize("name", ["api", ".git"])
async def test_what_is_guarded_cannot_be_moved_away(desk, name):
    desk.add("api/.env")
    desk.add(".git/config")
    await denied(desk, f"mv {name} node_modules", "Device or resource busy")


async def test_it_has_no_capabilities_and_no_desktop_variables(desk, monkeypatch):
    for name in ("DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, "made-up")
        await denied(desk, f"echo ${{{name}?}}", "parameter not set")
    assert "0000000000000000" in await works(desk, "grep CapEff /proc/self/status")


def reach(family, kind, address):
    code = f"import socket; it = socket.socket({int(family)}, {int(kind)}); it.connect({address!r})"
    return f'{PYTHON} -c "{code}; it.send(bytes(1))"'


async def test_a_port_of_the_host_is_out_of_reach(desk):
    with socket.create_server(("127.0.0.1", 0)) as server:
        await denied(desk, reach(server.family, server.type, server.getsockname()), "Connection refused")


async def test_a_datagram_does_not_leave(desk):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        command = reach(server.family, server.type, server.getsockname())
        await works(desk, command)
        with pytest.raises(BlockingIOError):
            server.recv(1)
        await desk.outside(command)
        assert server.recv(1) == b"\0"


@pytest.mark.parametrize("place", ["home", "project", "temp", "abstract"])
async def test_a_socket_of_the_host_is_out_of_reach(desk, place):
    with tempfile.TemporaryDirectory(dir="/tmp") as temp, socket.socket(socket.AF_UNIX) as server:
        folder = {"home": desk.home, "project": desk.project, "temp": temp, "abstract": f"\0{temp}"}[place]
        server.bind(address := f"{folder}/agent")
        server.listen()
        message = "No such file" if place in ("temp", "home") else "Connection refused"
        await denied(desk, reach(server.family, server.type, address), message)


async def test_a_session_bus_is_out_of_reach(desk):
    if not (shutil.which("dbus-daemon") and shutil.which("dbus-send")):
        pytest.skip("D-Bus is not installed.")
    address = f"unix:path={desk.home}/bus"
    daemon = ["dbus-daemon", "--session", "--print-address", f"--address={address}"]
    with subprocess.Popen(daemon, stdout=subprocess.PIPE) as bus:
        try:
            bus.stdout.readline()
            ask = "--print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames"
            await denied(desk, f"dbus-send --bus={address} {ask}", "Failed to connect")
        finally:
            bus.terminate()


@pytest.mark.parametrize("index_version", [2, 4])
async def test_git_reads_though_it_tracks_a_secret_file(desk, index_version):
    desk.add("a.txt", "one\n")
    desk.add("tests/server.crt")
    desk.add("deploy/server.key")
    await desk.outside(f"touch -d '1 hour ago' tests/*; git init -q && git add . && {GIT} commit -qm First")
    await desk.outside(f"git update-index --index-version {index_version}")
    desk.add("a.txt", "second\n")
    desk.add(".env")
    text = await works(desk, "git status --short && git diff && git log --oneline")
    assert all(part in text for part in (" M a.txt", "+second", "First"))
    assert "server.key" not in text
    await denied(desk, "cat deploy/server.key", "Permission denied")
    await works(desk, f"{GIT} commit -qam Second")


async def test_pytest_works(desk, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(desk.home / "lib"))
    desk.add(".env")
    desk.add(
        "test_it.py",
        "import multiprocessing, socket\n"
        "def test_it(tmp_path):\n"
        "    (tmp_path / 'a').touch()\n"
        "    server = socket.create_server(('127.0.0.1', 0))\n"
        "    socket.create_connection(server.getsockname())\n"
        "    with multiprocessing.Manager() as manager:\n"
        "        manager.list()\n",
    )
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        for file in (
            it for it in importlib.metadata.files(name) if it.suffix != ".pyc" and ".." not in it.parts
        ):
            (desk.home / "lib" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), desk.home / "lib" / file)
    assert "1 passed" in await works(desk, f"{PYTHON} -S -m pytest")


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed.")
async def test_npm_test_works(desk):
    desk.add(".npmrc", "fund=false\n")
    desk.add("../.npmrc", "fund=false\n")
    desk.add("package.json", '{"scripts": {"test": "node it.js"}}')
    desk.add("it.js", "console.log('sum', 1 + 1)")
    assert "sum 2" in await works(desk, "npm test")


@pytest.mark.skipif(not shutil.which("cargo"), reason="Rust is not installed.")
async def test_cargo_test_works(desk):
    desk.add("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n')
    desk.add("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n")
    assert "1 passed" in await works(desk, "cargo test")


async def test_a_private_key_with_a_name_of_the_users_choosing_is_unreadable(desk):
    (desk.project / "deploy").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nhush\n")
    (desk.project / "Makefile").write_text("all:\n")
    await denied(desk, "cat deploy", "Permission denied")
    await works(desk, "cat Makefile")
